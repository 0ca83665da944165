/* What is exactly at a limit is served, and what is over it is refused. */
#include "client.h"

static void assert_refused(const char *start_of_request)
{
    int fd = connect_to_kv();
    send_text(fd, start_of_request);
    expect(fd, "-ERR Protocol error");
    expect_end(fd);
}

TEST(line_has_an_exact_limit)
{
    static char line[8193];
    int fd = connect_to_kv();
    snprintf(line, sizeof line, "%-8190s\r\n", "PING");
    send_text(fd, line);
    expect(fd, "+PONG\r\n");
    snprintf(line, sizeof line, "%-8191s\r", "PING");
    assert_refused(line);
}

TEST(number_of_arguments_has_an_exact_limit)
{
    static char words[4096] = "RPUSH q";
    char *end = words + strlen(words);
    for (int i = 2; i < 1024; i++)
        end = stpcpy(end, " x");
    int fd = connect_to_kv();
    ask(fd, words, ":1022\r\n");
    stpcpy(end, "\r\n");
    send_text(fd, words);
    expect(fd, ":2044\r\n");
    stpcpy(end, " x\r\n");
    assert_refused(words);
    assert_refused("*1025\r\n");
}

TEST(arguments_have_exact_limits)
{
    const char *value = random_bytes(MIB);
    int fd = connect_to_kv();
    send_request_with(fd, "ECHO", value, MIB);
    expect_bulk(fd, value, MIB);
    assert_refused("*2\r\n$4\r\nECHO\r\n$1048577\r\n");

    send_text(fd, "*3\r\n$3\r\nSET\r\n$1048576\r\n");
    send_bytes(fd, value, MIB);
    send_text(fd, "\r\n$1048573\r\n");
    send_bytes(fd, value, MIB - 3);
    send_text(fd, "\r\n");
    expect(fd, "+OK\r\n");
    send_text(fd, "*3\r\n$3\r\nSET\r\n$1048576\r\n");
    send_bytes(fd, value, MIB);
    send_text(fd, "\r\n$1048574\r\n");
    expect(fd, "-ERR Protocol error");
}

TEST_WITH_LIMIT(data_has_an_exact_limit, 60)
{
    enum { SIZE = MIB - 32 - 3 - 32 }; /* with a key of three bytes, this counts as 1 MiB */
    const char *value = random_bytes(MIB);
    int fd = connect_to_kv();
    for (int i = 10; i < 10 + 64; i++) {
        char words[20];
        snprintf(words, sizeof words, "SET k%d", i);
        send_request_with(fd, words, value, SIZE);
        expect(fd, "+OK\r\n");
    }
    ask(fd, "SET a 1", "-OOM ");
    ask(fd, "INCR a", "-OOM ");
    ask(fd, "RPUSH a 1", "-OOM ");
    send_request_with(fd, "SET k10", value + 1, SIZE);
    expect(fd, "+OK\r\n");
    send_request_with(fd, "SET k10", value, SIZE + 1);
    expect(fd, "-OOM ");
    send_request(fd, "GET k10");
    expect_bulk(fd, value + 1, SIZE);

    /* Each way of removing something gives its room back. */
    ask(fd, "DEL k10", ":1\r\n");
    send_request_with(fd, "RPUSH k10 x", value, SIZE);
    expect(fd, "-OOM ");
    send_request_with(fd, "RPUSH k10", value, SIZE);
    expect(fd, ":1\r\n");
    send_request(fd, "LPOP k10");
    expect_bulk(fd, value, SIZE);
    send_request_with(fd, "SET k10", value, SIZE);
    expect(fd, "+OK\r\n");
    ask(fd, "DBSIZE", ":64\r\n");
}
