/* weft-httpd's routes and the lesson's examples, run as a user runs them. */
#include <signal.h>
#include <talk.h>

static int send_request(const struct server *server, const char *request)
{
    int fd = tcp_connect(server->port);
    ck_assert_int_eq(write(fd, request, strlen(request)), strlen(request));
    return fd;
}

static const char *read_response(int fd)
{
    static char text[4096];
    FILE *in = fdopen(fd, "r");
    text[fread(text, 1, sizeof text - 1, in)] = '\0';
    fclose(in);
    return text;
}

static const char *get(const struct server *server, const char *target)
{
    char request[128];
    snprintf(request, sizeof request, "GET %s HTTP/1.0\r\n\r\n", target);
    return read_response(send_request(server, request));
}

TEST(the_raw_responder_answers)
{
    struct server server = server_start("$TEST_BUILD/stage5/raw_responder 0");
    assert_response(get(&server, "/hello"), 200, "Hello, World!\n");
    assert_response(get(&server, "/other"), 404, NULL);
    server_stop(&server, SIGTERM);
}

TEST(the_hello_example_answers_and_stops_on_sigint)
{
    struct server server = server_start("$TEST_BUILD/stage5/hello 127.0.0.1:0");
    assert_response(get(&server, "/?name=Ada+L"), 200, "Hello, Ada L!\n");
    struct outcome second = run_command("$TEST_BUILD/stage5/hello 127.0.0.1:%d", server.port);
    ck_assert_int_eq(second.status, 1);
    assert_contains(second.output, "in use");
    ck_assert_int_eq(server_stop(&server, SIGINT).status, 0);
}

TEST(the_hello_example_survives_sigpipe)
{
    signal(SIGPIPE, SIG_DFL);
    struct server server = server_start("$TEST_BUILD/stage5/hello 127.0.0.1:0");
    ck_assert_int_eq(kill(server.pid, SIGPIPE), 0);
    assert_response(get(&server, "/"), 200, NULL);
    ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
}

TEST(httpd_serves_its_routes)
{
    struct server server =
        server_start("$TEST_BUILD/bin/weft-httpd --listen 127.0.0.1:0 --root stage5_http");
    assert_response(get(&server, "/hello"), 200, "Hello, World!");
    assert_response(get(&server, "/stream?n=2"), 200, "chunk 0\nchunk 1\n");
    assert_response(get(&server, "/sleep?ms=-1"), 400, NULL);
    assert_contains(get(&server, "/static/examples/hello.c"), "weft_http_main");
    int fd = send_request(&server, "PUT /echo HTTP/1.0\r\nContent-Length: 2\r\n\r\nab");
    assert_response(read_response(fd), 200, "ab");
    ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
}

TEST(httpd_takes_its_limits_from_flags)
{
    int silent_port, silent = tcp_listen(&silent_port);
    struct server server = server_start(
        "$TEST_BUILD/bin/weft-httpd --listen 127.0.0.1:0 --max-buffered 8KiB --max-connections 1 "
        "--proxy-timeout 20ms --proxy-connect-timeout 9 --proxy /up=127.0.0.1:%d",
        silent_port);
    assert_response(get(&server, "/up"), 504, NULL);
    int upload = send_request(&server, "PUT /echo HTTP/1.0\r\nContent-Length: 20000\r\n\r\n");
    int waiting = send_request(&server, "GET /hello HTTP/1.0\r\n\r\n");
    ck_assert_int_eq(poll(&(struct pollfd){waiting, POLLIN, 0}, 1, 100), 0);
    dprintf(upload, "%20000s", "");
    assert_response(read_response(upload), 503, NULL);
    assert_response(read_response(waiting), 200, NULL);
    ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
    close(silent);
}

/* A shutdown waits for handlers. If this one slept on, that would outlast the test's time limit. */
TEST(httpd_ends_a_sleep_whose_client_has_left)
{
    struct server server = server_start("$TEST_BUILD/bin/weft-httpd --listen 127.0.0.1:0");
    close(send_request(&server, "GET /sleep?ms=60000 HTTP/1.1\r\nHost: x\r\n\r\n"));
    assert_response(get(&server, "/hello"), 200, NULL);
    ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
}

/* So would a sleep on a WebSocket, and the chat's pauses after all these lines. */
TEST(httpd_ends_the_work_of_a_websocket_whose_client_has_left)
{
    struct server server = server_start("$TEST_BUILD/bin/weft-httpd --listen 127.0.0.1:0");
    const char *targets[] = {"/sleep?ms=60000", "/chat"};
    for (int i = 0; i < COUNT(targets); i++) {
        char text[32768];
        char *end = text + sprintf(text,
                                   "GET %s HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\n"
                                   "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                                   "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
                                   targets[i]);
        for (int line = 0; line < 4000; line++)
            end = stpcpy(end, "\x81\x80mask");
        int fd = send_request(&server, text);
        ck_assert_int_eq(read(fd, text, strlen("HTTP/1.1 101")), strlen("HTTP/1.1 101"));
        ck_assert_mem_eq(text, "HTTP/1.1 101", strlen("HTTP/1.1 101"));
        close(fd);
    }
    ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
}

/* One after another, the sleeps would outlast the test's time limit. */
TEST(httpd_sleeps_side_by_side_on_one_worker_and_finishes_after_sigterm)
{
    struct server server =
        server_start("$TEST_BUILD/bin/weft-httpd --listen 127.0.0.1:0 --workers 1");
    int sleepers[200];
    for (int i = 0; i < COUNT(sleepers); i++)
        sleepers[i] = send_request(&server, "GET /sleep?ms=300 HTTP/1.0\r\n\r\n");
    assert_response(get(&server, "/hello"), 200, NULL);
    ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
    for (int i = 0; i < COUNT(sleepers); i++)
        assert_response(read_response(sleepers[i]), 200, NULL);
}
