/* For the lab: the life of an HTTP connection.
 *
 * They need neither routing nor shutdown. Middleware gives the answers, and each test ends its
 * process with the server still running. */
#include <lab_client.h>
#include <weft/http_server.h>

#define KEEP_ALIVE_TEST(name)                                                                      \
    static void with_server_##name(void);                                                          \
    CLOCKED_LAB_TEST(name)                                                                         \
    {                                                                                              \
        start_server();                                                                            \
        with_server_##name();                                                                      \
        pass_test();                                                                               \
    }                                                                                              \
    static void with_server_##name(void)

#define GET(path) "GET " path " HTTP/1.1\r\nHost: x\r\n\r\n"

static const struct weft_http_options options = {.header_timeout = 10 * WEFT_SECOND,
                                                 .send_timeout = 20 * WEFT_SECOND,
                                                 .idle_timeout = 60 * WEFT_SECOND};
static weft_http_server *server;
static int routers_freed;

/* Answers with the path and the body, between < and >. */
static int echo(weft_http_request *request, void *arg)
{
    (void)arg;
    static const char large[4 << 20];
    if (strcmp(weft_http_path(request), "/large") == 0)
        return weft_http_respond(request, 200, NULL, large, sizeof large);
    const char *body = weft_http_body(request, NULL);
    return body ? weft_http_text(request, 200, "<%s%s>", weft_http_path(request), body) : -1;
}

static void start_server(void)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_use(router, "/", echo, NULL);
    server = weft_http_server_create(router, &options);
    ck_assert_ptr_nonnull(server);
    ck_assert_int_eq(weft_http_server_listen(server, lab_address(), NULL), 0);
}

/* Compares the statuses and echoes in `text` with a summary such as "200</a> 400". */
static void assert_answers(const char *what, const char *text, const char *expected)
{
    char got[512] = "";
    for (size_t size = 0; *text && size < sizeof got - 64; text++) {
        if (strncmp(text, "HTTP/1.1 ", 9) == 0)
            size += snprintf(got + size, 64, "%s%.3s", size ? " " : "", text + 9);
        else if (*text == '<')
            size += snprintf(got + size, 64, "%.*s", (int)strcspn(text, ">") % 60 + 1, text);
    }
    ck_assert_msg(strcmp(got, expected) == 0, "%s: expected the answers \"%s\", got \"%s\"", what,
                  expected, got);
}

KEEP_ALIVE_TEST(lab_connection_serves_request_after_request)
{
    int fd = lab_dial(GET("/a"));
    assert_answers("the first request", lab_take(fd), "200</a>");
    weft_sleep(30 * WEFT_SECOND);
    for (const char *next = GET("/b"); *next; next++) {
        assert_answers("a part of a request", lab_take(fd), "");
        lab_send(fd, (char[]){*next, '\0'});
    }
    assert_answers("a request sent byte by byte, 30 s later", lab_take(fd), "200</b>");

    struct weft_http_stats stats = weft_http_server_stats(server);
    ck_assert_msg(stats.requests == 2 && stats.responses[2] == 2,
                  "expected counts of 2 requests and 2 responses of class 2, got %d and %d",
                  (int)stats.requests, (int)stats.responses[2]);
}

KEEP_ALIVE_TEST(lab_pipelined_requests_are_all_answered)
{
    int fd = lab_dial(GET("/a") "POST /b HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n+1"
                                "GET /c HT");
    assert_answers("two requests and a half in one write", lab_take(fd), "200</a> 200</b+1>");
    lab_send(fd, "TP/1.1\r\nHost: x\r\n\r\n");
    assert_answers("the other half", lab_take(fd), "200</c>");
}

KEEP_ALIVE_TEST(lab_head_outlives_the_input_buffer)
{
    int fd = lab_dial("POST /a HTTP/1.1\r\nHost: x\r\nContent-Length: 30\r\n\r\n");
    assert_answers("a head without its body", lab_take(fd), "");
    lab_send(fd, "+12345678901234567890123456789");
    assert_answers("a body that came after its head", lab_take(fd),
                   "200</a+12345678901234567890123456789>");
}

KEEP_ALIVE_TEST(lab_nothing_is_served_after_the_last_request)
{
    int fd = lab_dial("GET /a HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n" GET("/b"));
    assert_answers("a request after \"Connection: close\"", lab_take_all(fd), "200</a>");
    fd = lab_dial("GET /no-host HTTP/1.1\r\n\r\n" GET("/b"));
    assert_answers("a request after a bad one", lab_take_all(fd), "400");
    assert_answers("a bare LF", lab_take_all(lab_dial("GET / HTTP/1.1\n")), "400");
}

static void send_a_letter(int fd)
{
    lab_send(fd, "a");
}

KEEP_ALIVE_TEST(lab_one_deadline_covers_the_whole_head)
{
    int fd = lab_dial("GET /");
    for (int second = 3; second < 30; second += 3)
        act_after(second * 1000, send_a_letter, fd);
    assert_answers("a head that gains a byte every 3 s", lab_take_all(fd), "408");
    assert_clock("with a header_timeout of 10 s, the server gave up", 10000, 10100);
}

KEEP_ALIVE_TEST(lab_silent_clients_time_out)
{
    lab_take_all(lab_dial(""));
    assert_clock("a new, silent client (header_timeout is 10 s) was closed", 10000, 10100);

    int fd = lab_dial("GET /a HT");
    lab_take(fd);
    lab_send(fd, "TP/1.1\r\nHost: x\r\n\r\n\r\n");
    assert_answers("a request with an empty line after it", lab_take_all(fd), "200</a>");
    assert_clock("a client idle since 10 s (idle_timeout is 60 s) was closed", 70000, 70200);

    lab_dial(GET("/large"));
    weft_sleep(45 * WEFT_SECOND);
    ck_assert_msg(weft_http_server_stats(server).connections.open == 0,
                  "a client that takes nothing is still open long after the send_timeout");
}

static void note_freed(void *arg)
{
    (void)arg;
    routers_freed++;
}

KEEP_ALIVE_TEST(lab_requests_let_go_of_the_set_up)
{
    int fd = lab_dial(GET("/a"));
    assert_answers("the first request", lab_take(fd), "200</a>");

    /* The answer to "OPTIONS *" needs no routing. */
    weft_http_router *router = weft_http_router_create();
    weft_http_route_with(router, "/", echo, NULL,
                         &(struct weft_http_route_options){.destroy = note_freed});
    ck_assert_int_eq(weft_http_server_update(server, router, &options), 0);
    lab_send(fd, "OPTIONS * HTTP/1.1\r\nHost: x\r\n\r\n");
    assert_answers("a request after an update", lab_take(fd), "200");

    ck_assert_msg(routers_freed == 0, "the router in use was freed");
    ck_assert_int_eq(weft_http_server_update(server, weft_http_router_create(), &options), 0);
    ck_assert_msg(routers_freed == 1, "a router that was replaced, and is unused, was not freed");
}

KEEP_ALIVE_TEST(lab_closed_connections_leave_nothing_behind)
{
    int before = lab_open_descriptors();
    for (int i = 0; i < 10; i++) {
        int fd = lab_dial(i % 2 ? GET("/a") : "GET /half");
        lab_take(fd);
        close(fd);
    }
    weft_sleep(WEFT_SECOND / 2);
    int leaked = lab_open_descriptors() - before;
    ck_assert_msg(leaked == 0, "10 clients came and went, and left %d descriptors open", leaked);
    struct weft_tcp_stats stats = weft_http_server_stats(server).connections;
    ck_assert_msg(stats.open == 0 && stats.idle == 0,
                  "every client has gone, yet the server counts %d open and %d idle",
                  (int)stats.open, (int)stats.idle);
}
