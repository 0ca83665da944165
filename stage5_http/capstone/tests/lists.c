/* Lists, and clients that wait for an element. */
#include "client.h"

TEST(list_is_a_queue)
{
    int fd = connect_to_kv();
    ask(fd, "LPOP q", "$-1\r\n");
    ask(fd, "RPUSH q a b", ":2\r\n");
    ask(fd, "RPUSH q c", ":3\r\n");
    ask(fd, "LPOP q", "$1\r\na\r\n");
    ask(fd, "BLPOP q 0", "*2\r\n$1\r\nq\r\n$1\r\nb\r\n");
    ask(fd, "LPOP q", "$1\r\nc\r\n");
    ask(fd, "DBSIZE", ":0\r\n");
}

TEST(types_are_kept_apart)
{
    int fd = connect_to_kv();
    ask(fd, "SET s 1", "+OK\r\n");
    ask(fd, "RPUSH q 1", ":1\r\n");
    const char *wrong[] = {"GET q", "INCR q", "RPUSH s 1", "LPOP s", "BLPOP s 0"};
    for (int i = 0; i < COUNT(wrong); i++)
        ask(fd, wrong[i], "-WRONGTYPE ");
    ask(fd, "SET q 2", "+OK\r\n");
    ask(fd, "GET q", "$1\r\n2\r\n");
}

TEST(waiters_are_served_in_order)
{
    int fd = connect_to_kv(), waiters[4];
    for (int i = 0; i < COUNT(waiters); i++) {
        waiters[i] = connect_to_kv();
        send_request(waiters[i], i == 1 ? "BLPOP other 0" : "BLPOP q 0");
        await_blocked(fd, i + 1);
    }
    ask(fd, "RPUSH q a", ":1\r\n");
    expect(waiters[0], "*2\r\n$1\r\nq\r\n$1\r\na\r\n");
    ask(fd, "RPUSH q b c d", ":3\r\n");
    expect(waiters[2], "*2\r\n$1\r\nq\r\n$1\r\nb\r\n");
    expect(waiters[3], "*2\r\n$1\r\nq\r\n$1\r\nc\r\n");
    ask(fd, "LPOP q", "$1\r\nd\r\n");
    await_blocked(fd, 1);
}

TEST(replies_keep_their_order_around_a_wait)
{
    int fd = connect_to_kv(), waiter = connect_to_kv();
    send_text(waiter, "PING\r\nBLPOP q 0\r\nPING\r\n");
    expect(waiter, "+PONG\r\n");
    await_blocked(fd, 1);
    ask(fd, "RPUSH q a", ":1\r\n");
    expect(waiter, "*2\r\n$1\r\nq\r\n$1\r\na\r\n+PONG\r\n");
}

TEST(waiter_that_timed_out_takes_nothing)
{
    int fd = connect_to_kv();
    const char *wrong[] = {"BLPOP q -1", "BLPOP q soon", "BLPOP q 1x", "BLPOP q nan",
                           "BLPOP q 86401"};
    for (int i = 0; i < COUNT(wrong); i++)
        ask(fd, wrong[i], "-ERR ");
    double start = seconds_now();
    ask(fd, "BLPOP q 0.25", "*-1\r\n");
    ck_assert_msg(seconds_now() - start >= 0.25, "BLPOP gave up before its time was over");
    ask(fd, "RPUSH q a", ":1\r\n");
    ask(fd, "LPOP q", "$1\r\na\r\n");
}

TEST(waiter_that_left_takes_nothing)
{
    int fd = connect_to_kv(), waiter = connect_to_kv(), forgotten = connect_to_kv();
    send_request(waiter, "BLPOP q 0");
    send_request(forgotten, "BLPOP other 0");
    await_blocked(fd, 2);
    close(waiter);
    close(forgotten);
    usleep(50000); /* the close reaches the server's socket */
    ask(fd, "RPUSH q a", ":1\r\n");
    ask(fd, "LPOP q", "$1\r\na\r\n");
    await_blocked(fd, 0);
}

TEST_WITH_LIMIT(push_against_a_timeout_loses_nothing, 60)
{
    int fd = connect_to_kv(), waiter = connect_to_kv();
    for (int round = 0; round < 200; round++) {
        send_request(waiter, "BLPOP q 0.001");
        usleep(round * 10);
        ask(fd, "RPUSH q a", ":1\r\n");
        bool taken = strcmp(read_line(waiter), "*-1\r\n") != 0;
        if (taken)
            expect(waiter, "$1\r\nq\r\n$1\r\na\r\n");
        ask(fd, "LPOP q", taken ? "$-1\r\n" : "$1\r\na\r\n");
    }
}
