/* A connection's life: keep-alive, pipelining, bodies, timeouts, updates and shutdown. */
#include <dirent.h>
#include <stdatomic.h>
#include <talk.h>
#include <weft/sync.h>

#define GET(path) "GET " path " HTTP/1.1\r\nHost: h\r\n\r\n"
#define POST(path, fields) "POST " path " HTTP/1.1\r\nHost: h\r\n" fields "\r\n"
#define OK(text, length) "HTTP/1.1 200 OK\r\nContent-Length: " #length "\r\n\r\n" text

static weft_semaphore *entered, *released;
static weft_http_server *server;

static int say(weft_http_request *request, void *text)
{
    return weft_http_respond(request, 200, NULL, text, strlen(text));
}

static int echo(weft_http_request *request, void *arg)
{
    (void)arg;
    size_t size;
    const char *body = weft_http_body(request, &size);
    return body ? weft_http_respond(request, 200, NULL, body, size) : -1;
}

static int hold(weft_http_request *request, void *text)
{
    weft_semaphore_post(entered);
    return weft_semaphore_wait(released) < 0 ? -1 : say(request, text);
}

static int flood(weft_http_request *request, void *arg)
{
    (void)arg;
    static const char block[65536];
    weft_http_begin(request, 200, NULL, WEFT_HTTP_UNKNOWN_LENGTH);
    while (weft_http_write(request, block, sizeof block) == 0)
        continue;
    weft_semaphore_post(entered);
    return -1;
}

static int one_event(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_http_begin_events(request);
    weft_http_send_event(request, &(struct weft_http_event){.data = "x"});
    return weft_sleep(WEFT_FOREVER);
}

static void start(struct weft_http_options options)
{
    entered = weft_semaphore_create(0);
    released = weft_semaphore_create(0);
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "GET /hi", say, "hi");
    weft_http_route(router, "GET /hold", hold, "held");
    weft_http_route(router, "GET /flood", flood, NULL);
    weft_http_route(router, "GET /events", one_event, NULL);
    weft_http_route(router, "POST /echo", echo, NULL);
    weft_http_route_with(router, "POST /small", echo, NULL,
                         &(struct weft_http_route_options){.max_body = 2});
    server = talk_serve(router, &options);
}

static void stop(void)
{
    weft_http_server_destroy(server);
    weft_semaphore_destroy(entered);
    weft_semaphore_destroy(released);
}

#define SERVER_TEST(name, ...)                                                                     \
    static void with_server_##name(void);                                                          \
    FIBER_TEST(name, 2)                                                                            \
    {                                                                                              \
        start((struct weft_http_options){__VA_ARGS__});                                            \
        with_server_##name();                                                                      \
        stop();                                                                                    \
    }                                                                                              \
    static void with_server_##name(void)

#define UNTIL(condition)                                                                           \
    while (!(condition))                                                                           \
    weft_sleep(WEFT_MS)

static struct weft_tcp_stats connections(void)
{
    return weft_http_server_stats(server).connections;
}

SERVER_TEST(pipelined_requests_are_answered_in_order, 0)
{
    ck_assert_str_eq(
        talk(GET("/hi") POST("/echo", "Content-Length: 3\r\n") "one\r\n" POST(
            "/echo", "Transfer-Encoding: chunked\r\n") "3\r\ntwo\r\n0\r\n\r\n" GET("/hi")),
        OK("hi", 2) OK("one", 3) OK("two", 3) OK("hi", 2));
    struct weft_http_stats stats = weft_http_server_stats(server);
    ck_assert_uint_eq(stats.requests, 4);
    ck_assert_uint_eq(stats.responses[2], 4);
}

SERVER_TEST(a_request_may_arrive_a_byte_at_a_time, 0)
{
    weft_stream *client = talk_open("");
    for (const char *next = POST("/echo", "Content-Length: 2\r\n") "ab"; *next; next++) {
        talk_send(client, (char[]){*next, '\0'});
        weft_sleep(200 * WEFT_US);
    }
    ck_assert_str_eq(talk_until(client, "ab"), OK("ab", 2));
    weft_stream_close(client);
}

SERVER_TEST(a_slow_handler_holds_back_no_earlier_response, 0)
{
    weft_stream *client = talk_open(GET("/hi") GET("/hold"));
    ck_assert_str_eq(talk_until(client, "hi"), OK("hi", 2));
    weft_semaphore_post(released);
    ck_assert_str_eq(talk_until(client, "held"), OK("held", 4));
    weft_stream_close(client);
}

SERVER_TEST(the_client_chooses_whether_a_connection_stays, 0)
{
    assert_contains(talk_until_closed(talk_open("GET /hi HTTP/1.0\r\n\r\n")), "Connection: close");
    weft_stream *client = talk_open("GET /hi HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
    assert_contains(talk_until(client, "hi"), "Connection: keep-alive");
    talk_send(client, "GET /hi HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n" GET("/hi"));
    assert_response(talk_until_closed(client), 200, "hi");
}

SERVER_TEST(an_unread_body_is_not_taken_for_a_request, 0)
{
    const char *all = talk(POST("/none", "Content-Length: 29\r\n") GET("/no") GET("/hi"));
    assert_response(all, 404, "404 Not Found\n" OK("hi", 2));
}

SERVER_TEST(continue_is_sent_only_for_a_body_that_is_wanted, 0)
{
#define EXPECT "Expect: 100-continue\r\nContent-Length: 2\r\n"
    weft_stream *client = talk_open(POST("/echo", EXPECT));
    assert_response(talk_until(client, "\r\n\r\n"), 100, "");
    talk_send(client, "ab" POST("/none", EXPECT));
    assert_response(talk_until(client, "ab"), 200, "ab");
    assert_response(talk_until_closed(client), 404, NULL);
}

SERVER_TEST(nothing_is_answered_after_a_refusal, .max_body = 4)
{
    static const struct {
        const char *request;
        int status;
    } cases[] = {
        {"GET hi HTTP/1.1\r\nHost: h\r\n\r\n" GET("/hi"), 400},
        {GET("/%00") GET("/hi"), 400},
        {POST("/echo", "Content-Length: 5\r\n") GET("/hi"), 413},
        {POST("/small", "Content-Length: 3\r\n") GET("/hi"), 413},
        {POST("/echo", "Transfer-Encoding: chunked\r\n") "3\r\nabc\r\n2\r\n" GET("/hi"), 413},
        {POST("/echo", "Transfer-Encoding: chunked\r\n") "z\r\n" GET("/hi"), 400},
        {POST("/echo", "Content-Length: 4\r\n") "ab", 400},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        const char *all = talk(cases[i].request);
        assert_response(all, cases[i].status, NULL);
        assert_contains(all, "Connection: close");
        ck_assert_ptr_null(strstr(all + 1, "HTTP/1.1"));
    }
}

/* Sends `piece` again and again until the server answers. */
static const char *trickle(const char *start_of_request, const char *piece)
{
    weft_stream *client = talk_open(start_of_request);
    for (ssize_t got = -1; got < 0;) {
        talk_send(client, piece);
        weft_scope scope = weft_timeout(10 * WEFT_MS);
        got = weft_stream_fill(client);
        weft_scope_end(scope);
    }
    return talk_until_closed(client);
}

SERVER_TEST(a_trickle_times_out, .header_timeout = 300 * WEFT_MS, .body_timeout = 50 * WEFT_MS)
{
    assert_response(trickle("GET /hi HTTP/1.1\r\nA: ", "a"), 408, NULL);
    assert_response(trickle("\r\n", "\r\n"), 408, NULL);
    assert_response(trickle(POST("/echo", "Content-Length: 9999\r\n"), "a"), 408, NULL);
}

SERVER_TEST(a_silent_new_client_gets_only_the_header_timeout, .header_timeout = 20 * WEFT_MS)
{
    ck_assert_str_eq(talk_until_closed(talk_open("")), "");
}

SERVER_TEST(timeouts_end_idle_connections_and_not_handlers, .idle_timeout = 300 * WEFT_MS,
            .header_timeout = 300 * WEFT_MS)
{
    weft_stream *client = talk_open(GET("/hold"));
    weft_sleep(350 * WEFT_MS);
    weft_semaphore_post(released);
    ck_assert_str_eq(talk_until_closed(client), OK("held", 4));
}

SERVER_TEST(a_client_that_does_not_read_times_out, .send_timeout = 30 * WEFT_MS)
{
    weft_stream *client = talk_open(GET("/flood"));
    assert_response(talk(GET("/hi")), 200, "hi");
    ck_assert_int_eq(weft_semaphore_wait(entered), 0);
    weft_stream_close(client);
}

SERVER_TEST(an_idle_connection_gives_back_its_fiber_and_is_still_served, 0)
{
    weft_stream *client = talk_open(GET("/hi")), *asleep = talk_open("");
    talk_until(client, "hi");
    UNTIL(connections().dozing == 2);
    talk_send(client, GET("/hi"));
    ck_assert_str_eq(talk_until(client, "hi"), OK("hi", 2));
    weft_stream_close(client);
    ck_assert_int_eq(weft_http_server_shutdown(server, WEFT_FOREVER), 0);
    ck_assert_str_eq(talk_until_closed(asleep), "");
}

static int open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

SERVER_TEST(a_client_that_vanishes_at_any_byte_leaks_nothing, 0)
{
    static const char whole[] = POST("/echo", "Content-Length: 2\r\n") "ab" GET("/flood");
    int before = open_descriptors();
    for (int cut = 0; cut < (int)sizeof whole; cut++) {
        char part[sizeof whole];
        snprintf(part, sizeof part, "%.*s", cut, whole);
        weft_stream *client = talk_open(part);
        struct linger reset = {.l_onoff = cut % 2};
        setsockopt(weft_io_fd(weft_stream_io(client)), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        weft_stream_close(client);
    }
    assert_response(talk(GET("/hi")), 200, "hi");
    UNTIL(connections().open == 0 && open_descriptors() == before);
}

static atomic_int routers_freed;

static void note_freed(void *arg)
{
    (void)arg;
    routers_freed++;
}

static int update(weft_http_handler *handler, char *text, struct weft_http_options options)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route_with(router, "/v", handler, text,
                         &(struct weft_http_route_options){.destroy = note_freed});
    return weft_http_server_update(server, router, &options);
}

SERVER_TEST(an_old_router_lasts_until_its_last_request_ends, 0)
{
    ck_assert_int_eq(update(hold, "old", (struct weft_http_options){0}), 0);
    weft_stream *client = talk_open(GET("/v"));
    weft_semaphore_wait(entered);
    ck_assert_int_eq(update(say, "new", (struct weft_http_options){.max_header_fields = 1}), 0);
    assert_response(talk_ask("GET /v", "One: more\r\n"), 431, NULL);
    ck_assert_int_eq(routers_freed, 0);

    weft_semaphore_post(released);
    talk_until(client, "old");
    UNTIL(routers_freed == 1);
    assert_fails(update(say, "bad", (struct weft_http_options){.idle_timeout = -1}), EINVAL);
    talk_send(client, GET("/v"));
    ck_assert_str_eq(talk_until(client, "new"), OK("new", 3));
    weft_stream_close(client);
}

static void shut_down(void *arg)
{
    (void)arg;
    ck_assert_int_eq(weft_http_server_shutdown(server, WEFT_FOREVER), 0);
}

SERVER_TEST(shutdown_closes_the_idle_and_finishes_the_busy, 0)
{
    weft_stream *idle = talk_open(GET("/hi")), *busy = talk_open(GET("/hold"));
    weft_stream *uploading = talk_open(POST("/echo", "Content-Length: 2\r\n") "a");
    weft_stream *listening = talk_open(GET("/events"));
    talk_until(idle, "hi");
    talk_until(listening, "data: x\n");
    weft_semaphore_wait(entered);

    weft_fiber *stopper = spawn(shut_down, NULL);
    ck_assert_str_eq(talk_until_closed(idle), "");
    assert_contains(talk_until_closed(listening), "\r\n0\r\n\r\n");
    talk_send(uploading, "b");
    assert_response(talk_until_closed(uploading), 200, "ab");
    weft_semaphore_post(released);
    assert_contains(talk_until_closed(busy), "Connection: close\r\n\r\nheld");
    join(stopper);
    ck_assert_uint_eq(connections().open, 0);
    assert_fails(weft_http_server_listen(server, "127.0.0.1:0", NULL), ESHUTDOWN);
}

SERVER_TEST(shutdown_cuts_off_what_outlasts_the_grace, 0)
{
    weft_stream *busy = talk_open(GET("/hold")), *deaf = talk_open(GET("/flood"));
    weft_semaphore_wait(entered);
    assert_fails(weft_http_server_shutdown(server, 0), ETIMEDOUT);
    ck_assert_uint_eq(connections().open, 0);
    weft_stream_close(busy);
    weft_stream_close(deaf);
}
