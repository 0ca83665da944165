/* Strings, counters and expiry. */
#include "client.h"

TEST(value_is_stored_for_every_client)
{
    int one = connect_to_kv(), other = connect_to_kv();
    ask(one, "GET colour", "$-1\r\n");
    ask(one, "SET colour green", "+OK\r\n");
    ask(other, "GET colour", "$5\r\ngreen\r\n");
    ask(other, "GET Colour", "$-1\r\n");
    ask(other, "SET colour red", "+OK\r\n");
    ask(one, "GET colour", "$3\r\nred\r\n");
    ask(one, "SET size 9", "+OK\r\n");
    ask(one, "DBSIZE", ":2\r\n");
    ask(one, "DEL colour nothing size colour", ":2\r\n");
    ask(other, "DBSIZE", ":0\r\n");
}

TEST(key_and_value_may_hold_any_bytes)
{
    int fd = connect_to_kv();
    for (size_t size = 0; size <= 3; size++) {
        send_request_with(fd, "INCR", "\0\0\0", size);
        expect(fd, ":1\r\n");
        send_request_with(fd, "SET a", "\0\r\n", size);
        expect(fd, "+OK\r\n");
        send_request(fd, "GET a");
        expect_bulk(fd, "\0\r\n", size);
    }
}

TEST(many_keys_are_kept_apart)
{
    int fd = connect_to_kv();
    char request[40];
    for (int round = 1; round <= 2; round++) {
        for (int i = 0; i < 2000; i++) {
            snprintf(request, sizeof request, "INCR key%d\r\n", i);
            send_text(fd, request);
        }
        for (int i = 0; i < 2000; i++)
            expect(fd, round == 1 ? ":1\r\n" : ":2\r\n");
    }
    ask(fd, "DBSIZE", ":2000\r\n");
}

TEST(incr_counts_in_64_bits)
{
    int fd = connect_to_kv();
    ask(fd, "SET n -10", "+OK\r\n");
    ask(fd, "INCR n", ":-9\r\n");
    ask(fd, "GET n", "$2\r\n-9\r\n");
    ask(fd, "SET n 9223372036854775806", "+OK\r\n");
    ask(fd, "INCR n", ":9223372036854775807\r\n");
    ask(fd, "INCR n", "-ERR ");
    ask(fd, "GET n", "$19\r\n9223372036854775807\r\n");
}

TEST(incr_refuses_what_is_no_integer)
{
    int fd = connect_to_kv();
    const char *wrong[] = {"", "x", "7x", " 7", "+7", "07", "-0", "1.5", "-9223372036854775809"};
    for (int i = 0; i < COUNT(wrong); i++) {
        send_request_with(fd, "SET n", wrong[i], strlen(wrong[i]));
        expect(fd, "+OK\r\n");
        ask(fd, "INCR n", "-ERR ");
        send_request(fd, "GET n");
        expect_bulk(fd, wrong[i], strlen(wrong[i]));
    }
}

TEST(key_expires_on_time)
{
    int fd = connect_to_kv();
    ask(fd, "SET long 1 px 86400000", "+OK\r\n");
    for (int i = 0; i < 5; i++) {
        ask(fd, "SET short 1 PX 10", "+OK\r\n");
        usleep(12000);
        ask(fd, "GET short", "$-1\r\n");
    }
    ask(fd, "GET long", "$1\r\n1\r\n");
}

TEST(set_replaces_the_expiry_and_incr_keeps_it)
{
    int fd = connect_to_kv();
    send_text(fd, "SET a 1 PX 400\r\nSET a 2\r\nSET b 1 PX 400\r\nDEL b\r\nSET b 2\r\n"
                  "SET c 1 PX 400\r\nSET c 2 PX 60000\r\nSET d 1 PX 400\r\nINCR d\r\n");
    expect(fd, "+OK\r\n+OK\r\n+OK\r\n:1\r\n+OK\r\n+OK\r\n+OK\r\n+OK\r\n:2\r\n");
    usleep(600000);
    ask(fd, "GET d", "$-1\r\n");
    ask(fd, "DEL a b c", ":3\r\n");
}

TEST(wrong_expiry_changes_nothing)
{
    int fd = connect_to_kv();
    ask(fd, "SET a old", "+OK\r\n");
    const char *wrong[] = {"SET a new PX",      "SET a new PX 0", "SET a new PX -5",
                           "SET a new PX soon", "SET a new QX 5", "SET a new PX 86400001"};
    for (int i = 0; i < COUNT(wrong); i++)
        ask(fd, wrong[i], "-ERR ");
    ask(fd, "GET a", "$3\r\nold\r\n");
}

TEST(expired_key_goes_although_nobody_asks_for_it)
{
    int fd = connect_to_kv();
    ask(fd, "SET stays 1 PX 60000", "+OK\r\n");
    ask(fd, "SET goes 1 PX 20", "+OK\r\n");
    long long keys = 2;
    for (int tries = 0; tries < 60 && keys == 2; tries++) {
        usleep(50000);
        send_request(fd, "DBSIZE");
        keys = read_integer(fd);
    }
    ck_assert_msg(keys == 1, "one of two keys has expired, but DBSIZE says %lld", keys);
}
