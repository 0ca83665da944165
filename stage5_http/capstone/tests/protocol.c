/* The program, and the forms of requests and replies. */
#include "client.h"

#include <sys/socket.h>

TEST(both_forms_are_answered)
{
    int fd = connect_to_kv();
    ask(fd, "PING", "+PONG\r\n");
    ask(fd, "eChO Hello", "$5\r\nHello\r\n");
    send_text(fd, "PING\r\n\r\n*0\r\n   \n  ECHO   two \n");
    expect(fd, "+PONG\r\n$3\r\ntwo\r\n");
}

TEST(wrong_start_is_reported)
{
    connect_to_kv();
    const char *wrong[] = {"", "127.0.0.1", "127.0.0.1:65536", "127.0.0.1:0 many"};
    for (int i = 0; i < COUNT(wrong); i++) {
        struct outcome run = run_command("\"$TEST_BUILD\"/capstone/kv %s >/dev/null", wrong[i]);
        ck_assert_msg(run.status == 2 && *run.output, "\"kv %s\" should complain and exit with 2",
                      wrong[i]);
    }
    struct outcome run = run_command("\"$TEST_BUILD\"/capstone/kv 127.0.0.1:%d", kv.port);
    ck_assert_msg(run.status == 1 && *run.output, "a port in use should give a message and 1");
}

TEST(argument_may_hold_any_bytes)
{
    int fd = connect_to_kv();
    const char bytes[] = "a\0b\r\n$3\r\n\xff";
    for (size_t size = 0; size < sizeof bytes; size++) {
        send_request_with(fd, "ECHO", bytes, size);
        expect_bulk(fd, bytes, size);
    }
}

TEST(requests_can_be_split_anywhere)
{
    int fd = connect_to_kv();
    const char *requests = "*2\r\n$4\r\nECHO\r\n$11\r\nhello world\r\nPING\r\n";
    for (size_t cut = 1; requests[cut]; cut++) {
        send_bytes(fd, requests, cut);
        usleep(3000); /* the server most likely reads the first part alone */
        send_text(fd, requests + cut);
        expect(fd, "$11\r\nhello world\r\n+PONG\r\n");
    }
}

TEST(reply_is_sent_before_the_next_request_is_whole)
{
    int fd = connect_to_kv();
    send_text(fd, "PING\r\n*2\r\n$4\r\nECHO\r\n$2\r\nh");
    expect(fd, "+PONG\r\n");
    send_text(fd, "i\r\n");
    expect(fd, "$2\r\nhi\r\n");
}

TEST(pipelined_requests_are_answered_in_order)
{
    static char requests[2000 * 16], replies[2000 * 16];
    char *request = requests, *reply = replies;
    for (int i = 1000; i < 3000; i++) {
        request += sprintf(request, "ECHO %d\r\n", i);
        reply += sprintf(reply, "$4\r\n%d\r\n", i);
    }
    int fd = connect_to_kv();
    send_text(fd, requests);
    expect(fd, replies);
}

TEST(wrong_command_keeps_the_connection)
{
    int fd = connect_to_kv();
    const char *wrong[] = {"NOSUCH", "PIN",     "PINGS", "ECHO", "ECHO a b", "GET",    "GET a b",
                           "SET a",  "RPUSH a", "DEL",   "INCR", "LPOP",     "BLPOP a"};
    for (int i = 0; i < COUNT(wrong); i++)
        ask(fd, wrong[i], "-ERR ");
    ask(fd, "BAD\r\n+OK", "-ERR "); /* a name that is repeated must not become a second reply */
    send_bytes(fd, "*1\r\n$6\r\nPING\0x\r\n", 16);
    expect(fd, "-ERR ");
    ask(fd, "PING", "+PONG\r\n");
}

TEST(broken_request_ends_the_connection)
{
    const char *broken[] = {
        "*x\r\n",
        "*\r\n",
        "*1x\r\n",
        "*1\r\n+PING\r\n",
        "*1\r\n$-1\r\n",
        "*1\r\n$+4\r\nPING\r\n",
        "*1\r\n$3\r\nPING\r\n",
        "*1\r\n$18446744073709551620\r\nPING\r\n", /* 2 to the 64th, plus 4 */
    };
    for (int i = 0; i < COUNT(broken); i++) {
        int fd = connect_to_kv();
        ask(fd, "PING", "+PONG\r\n");
        send_text(fd, broken[i]);
        expect(fd, "-ERR Protocol error");
        expect_end(fd);
    }
}

TEST(error_arrives_although_more_was_sent)
{
    static char request[40000] = "*x\r\n";
    int fd = connect_to_kv();
    send_bytes(fd, request, sizeof request);
    expect(fd, "-ERR Protocol error");
    expect_end(fd);
}

TEST(quit_is_the_last_request)
{
    int fd = connect_to_kv();
    send_text(fd, "PING\r\nQUIT\r\nSET a 1\r\n");
    expect(fd, "+PONG\r\n+OK\r\n");
    expect_end(fd);
    ask(connect_to_kv(), "GET a", "$-1\r\n");
}

TEST(request_that_is_cut_off_is_not_run)
{
    const char *cut[] = {"SET a 1\r\nSET a 2", "SET a 1\r\n*3\r\n$3\r\nSET\r\n$1\r\na\r\n$2\r\n2"};
    for (int i = 0; i < COUNT(cut); i++) {
        int fd = connect_to_kv();
        send_text(fd, cut[i]);
        shutdown(fd, SHUT_WR);
        expect(fd, "+OK\r\n");
        expect_end(fd);
        ask(connect_to_kv(), "GET a", "$1\r\n1\r\n");
    }
}
