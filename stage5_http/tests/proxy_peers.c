/* The gateway between peers that are sloppy, quiet or gone. The upstream is played by the test. */
#include <talk.h>
#include <weft/internal/clock.h>
#include <weft/log.h>
#include <weft/proxy.h>

#define GET(path) "GET " path " HTTP/1.1\r\nHost: h\r\n\r\n"
#define END "\r\n\r\n"
#define ADDED "X-Forwarded-For: 127.0.0.1\r\nVia: 1.1 weft\r\n"
#define EMPTY "HTTP/1.1 200 OK\r\nContent-Length: 0" END
#define CHUNKED "Transfer-Encoding: chunked" END
#define UPGRADE "Connection: Upgrade\r\nUpgrade: websocket" END

static weft_http_server *gateway;
static weft_io listener;
static weft_stream *client, *upstream;
static struct weft_http_options limits;
static char bulk[512 << 10];

/* The one listener stands for two upstreams. */
static void open_gateway(weft_time timeout)
{
    weft_logger_set_level(weft_logger_get("proxy"), WEFT_LOG_OFF);
    listener = weft_listen("127.0.0.1:0");
    weft_address bound;
    char text[WEFT_ADDRESS_TEXT_MAX], list[2 * WEFT_ADDRESS_TEXT_MAX];
    weft_address_local(&bound, listener);
    weft_address_format(&bound, text);
    snprintf(list, sizeof list, "%s,%s", text, text);
    weft_http_router *router = weft_http_router_create();
    weft_http_route_proxy(router, "/", list, &(struct weft_proxy_options){.timeout = timeout});
    gateway = talk_serve(router, &limits);
}

static const char *accept_request(void)
{
    upstream = weft_stream_open(weft_accept(listener, NULL, NULL));
    return talk_until(upstream, END);
}

/* Sends a request on a new connection, and returns the head that the upstream gets on another. */
static const char *pass(const char *request)
{
    client = talk_open(request);
    return accept_request();
}

static void hang_up(void)
{
    weft_stream_close(client);
    weft_stream_close(upstream);
    client = upstream = NULL;
    while (weft_http_server_stats(gateway).connections.open > 0)
        weft_sleep(WEFT_MS);
}

static void close_gateway(void)
{
    hang_up();
    weft_http_server_destroy(gateway);
    weft_close(listener);
}

FIBER_TEST(proxy_keeps_the_escapes_of_the_segments_that_it_keeps, 1)
{
    static const char *const cases[][2] = {
        {"//a%2Bb//c;d=%3D/", "/a%2Bb/c;d=%3D/"},
        {"/x/%2e%2E/%41/./%2e/b%2e?q=//..", "/%41/b%2e?q=//.."},
        {"/a%2f/b/.%2e", "/a%2f/"},
        {"/../...", "/..."},
        {"http://h", "/"},
    };
    open_gateway(0);
    for (int i = 0; i < COUNT(cases); i++) {
        char request[128], expected[128];
        snprintf(request, sizeof request, GET("%s"), cases[i][0]);
        snprintf(expected, sizeof expected, "GET %s HTTP/1.1\r\n", cases[i][1]);
        assert_contains(pass(request), expected);
        talk_send(upstream, "HTTP/1.1 204 No Content\r\nConnection: close" END);
        talk_until(client, END);
        hang_up();
    }
    close_gateway();
}

FIBER_TEST(proxy_forwards_an_empty_body_interim_responses_and_an_upgrade_offer, 1)
{
    open_gateway(0);
    ck_assert_str_eq(pass("DELETE / HTTP/1.1\r\nHost: h\r\nContent-Length: 0" END),
                     "DELETE / HTTP/1.1\r\nHost: h\r\n" ADDED "Content-Length: 0" END);
    talk_send(upstream, "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\nConnection: x\r\nX: 1" END);
    ck_assert_str_eq(talk_until(client, END), "HTTP/1.1 103 Early Hints\r\nLink: </a>" END);
    talk_send(upstream, "HTTP/1.1 426 Not So\r\nContent-Length: 0\r\n" UPGRADE);
    ck_assert_str_eq(talk_until(client, END), "HTTP/1.1 426 Not So\r\nUpgrade: websocket\r\n"
                                              "Via: 1.1 weft\r\nContent-Length: 0\r\n"
                                              "Connection: Upgrade" END);

    talk_send(client, "GET / HTTP/1.0" END); /* which knows no interim responses */
    talk_until(upstream, END);
    talk_send(upstream, "HTTP/1.1 103 Early Hints" END EMPTY);
    assert_response(talk_until(client, END), 200, "");
    close_gateway();
}

/* Returns how many interim responses the client gets before the final one, which has `status`. */
static int count_interim(int padding, int status)
{
    pass(GET("/"));
    for (int count = 0;; count++) {
        weft_stream_printf(upstream, "HTTP/1.1 102 Busy\r\nA: %0*d" END, padding, 0);
        weft_stream_flush(upstream); /* which may fail, once the gateway has given up */
        const char *head = talk_until(client, END);
        if (strncmp(head, "HTTP/1.1 102", strlen("HTTP/1.1 102")) != 0) {
            assert_response(head, status, "");
            return count;
        }
    }
}

FIBER_TEST(proxy_forwards_300_kib_of_interim_responses, 1)
{
    open_gateway(0);
    ck_assert_int_eq(count_interim(1000, 502), 300); /* of 1,026 bytes each */
    close_gateway();
}

FIBER_TEST(proxy_counts_the_heads_of_responses_against_the_budget, 1)
{
    limits.max_buffered = 20000;
    open_gateway(0);
    int count = count_interim(1000, 503);
    ck_assert_int_lt(count, 30);
    hang_up();
    ck_assert_int_eq(count_interim(1000, 503), count); /* so all was given back */
    close_gateway();
}

FIBER_TEST(proxy_forwards_trailers_both_ways, 1)
{
    open_gateway(0);
    assert_contains(pass("PUT / HTTP/1.1\r\nHost: h\r\nTrailer: Sum\r\n" CHUNKED), "Trailer: Sum");
    talk_send(client, "2\r\nab\r\n0\r\nSum: 1");
    talk_until(upstream, "ab\r\n");
    talk_send(client, "2\r\nContent-Length: 5\r\nhost: other\r\nMore: x" END);
    ck_assert_str_eq(talk_until(upstream, END), "0\r\nSum: 12\r\nMore: x" END);
    talk_send(upstream,
              "HTTP/1.1 200 OK\r\n" CHUNKED "1\nc\n0\n odd\nStatus : fine\n now\nA b: c\n d\n\n");
    talk_until(client, END);
    ck_assert_str_eq(talk_until(client, END), "1\r\nc\r\n0\r\nStatus: fine now" END);

    talk_send(client, GET("/")); /* both connections are still in step */
    talk_until(upstream, END);
    talk_send(upstream, EMPTY);
    assert_response(talk_until(client, END), 200, "");
    close_gateway();
}

FIBER_TEST(proxy_mends_sloppy_responses_but_refuses_ambiguous_ones, 1)
{
    static const char *const cases[][2] = {
        {"HTTP/1.1 200 OK\r\nA: one; \r\n\t two\r\n three\r\n\r\n", "A: one;  two three\r\n"},
        {"HTTP/1.0 200 OK\nA: b\nContent-Length: 0\n\n", "A: b\r\n"},
        {"HTTP/1.1 200 OK\r\nA \t: b" END, "\r\nA: b\r\n"},
        {"http/1.1  200\tO\1K" END, "HTTP/1.1 200 O K\r\n"},
        {"HTTP/1.1 200OK\r\nA b: c\r\n: d\r\nE: f\177g" END, "200 OK\r\nE: f g\r\n"},
        {"HTTP/1.1 2000 OK" END, " 502 "},
        {"HTTP/1.1 200 OK\r\nContent-Length\v: 0" END, " 502 "},
        {"HTTP/1.1 200 OK\r\nTransfer-Encoding:\vchunked" END, " 502 "},
        {"HTTP/1.1 999 Denied" END, "HTTP/1.1 999 Denied\r\n"},
        {"HTTP/1.1 200 OK\r\nContent-Length : 0" END, " 502 "},
        {"HTTP/1.1 200 OK\r\nTransfer-Encoding:\r\n chunked" END, " 502 "},
        {"HTTP/1.1 200 OK\r\n Content-Length: 0" END, " 502 "},
        {"HTTP/1.1 200 OK\nContent-Length: 1\nContent-Length: 2\n\n", " 502 "},
        {"HTTP/1.1 200 OK\nContent-Length: 1\n" CHUNKED, " 502 "},
        {"HTTP/1.1 200 OK\r\nA: b\rContent-Length: 0" END, " 502 "},
        {"HTTP/1.1 099 Low" END, " 502 "},
    };
    open_gateway(0);
    for (int i = 0; i < COUNT(cases); i++) {
        pass(GET("/"));
        talk_send(upstream, cases[i][0]);
        shutdown(weft_io_fd(weft_stream_io(upstream)), SHUT_WR);
        assert_contains(talk_until(client, END), cases[i][1]);
        hang_up();
    }
    ck_assert_uint_eq(weft_http_server_stats(gateway).responses[5], 11);
    assert_response(talk("GET / HTTP/1.1\nHost: h\n\n"), 400, NULL);
    assert_response(talk("GET / HTTP/1.1\r\nHost: h\r\nA: b\r\n c" END), 400, NULL);
    close_gateway();
}

#define OK "HTTP/1.1 200 OK\r\n"
#define HI_IN_CHUNKS "2\r\nhi\r\n0" END

/* The client speaks HTTP/1.0, so it gets each body with no chunks. */
FIBER_TEST(proxy_reads_odd_framing_that_has_only_one_meaning, 1)
{
    static const struct {
        const char *response;
        int status;
    } cases[] = {
        {OK "Content-Length: 2, 2" END "hi!", 200},
        {OK "Content-Length: 2\r\nContent-Length: 2 ,2," END "hi!", 200},
        {OK "Transfer-Encoding: identity" END "hi", 200},
        {OK "Transfer-Encoding:" END "hi", 200},
        {OK "Transfer-Encoding: Identity, chunked" END HI_IN_CHUNKS, 200},
        {"HTTP/1.0 200 OK\r\n" CHUNKED HI_IN_CHUNKS, 200},
        {"HTTP/2 200\r\nContent-Length: 2" END "hi!", 200},
        {"HTTP/2.0 200 OK\r\n" CHUNKED HI_IN_CHUNKS, 200},
        {OK "Content-Length: 2, 3" END "hi!", 502},
        {OK "Content-Length: 2, 2\r\nContent-Length: 3, 3" END "hi!", 502},
        {OK "Content-Length: , 2" END "hi", 502},
        {OK "Content-Length: +2" END "hi", 502},
        {OK "Transfer-Encoding: identity\r\nContent-Length: 2" END "hi!", 502},
        {OK "Transfer-Encoding: chunked, identity" END HI_IN_CHUNKS, 502},
        {OK "Transfer-Encoding: chunked\r\n" CHUNKED HI_IN_CHUNKS, 502},
        {OK "Transfer-Encoding: gzip" END "hi", 502},
        {"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n" CHUNKED HI_IN_CHUNKS, 502},
        {"HTTP/3 200 OK" END "hi", 502},
    };
    open_gateway(0);
    for (int i = 0; i < COUNT(cases); i++) {
        pass("GET / HTTP/1.0" END);
        talk_send(upstream, cases[i].response);
        shutdown(weft_io_fd(weft_stream_io(upstream)), SHUT_WR);
        assert_response(talk_until_closed(client), cases[i].status,
                        cases[i].status == 200 ? "hi" : NULL);
        client = NULL;
        hang_up();
    }
    assert_response(talk("PUT / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: identity" END), 400,
                    NULL);
    assert_response(talk("PUT / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: identity, chunked" END),
                    501, NULL);
    close_gateway();
}

FIBER_TEST(proxy_keeps_no_connection_that_sent_chunks_in_http_1_0, 1)
{
    open_gateway(0);
    pass(GET("/"));
    talk_send(upstream, "HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n" CHUNKED HI_IN_CHUNKS);
    talk_until(client, HI_IN_CHUNKS);
    ck_assert_str_eq(talk_until_closed(upstream), "");
    upstream = NULL;
    close_gateway();
}

FIBER_TEST(proxy_sends_a_request_at_most_twice, 1)
{
    open_gateway(0);
    pass(GET("/"));
    talk_send(upstream, EMPTY);
    talk_until(client, END);
    talk_send(client, GET("/"));
    talk_until(upstream, END);
    weft_stream_close(upstream);
    accept_request();
    shutdown(weft_io_fd(weft_stream_io(upstream)), SHUT_WR);
    assert_response(talk_until(client, END), 502, ""); /* a third try would wait for us */
    close_gateway();
}

FIBER_TEST(proxy_sorts_out_many_fields, 1)
{
    open_gateway(0);
    ck_assert_str_eq(pass("GET / HTTP/1.1\r\nHost: h\r\nConnection: zz, B\r\nA: 1\r\nb: 2\r\n"
                          "X-Forwarded-For: a\r\nZZ: 3\r\nZ: 4\r\nconnection: ,a\r\n"
                          "X-Forwarded-For:\r\nx-forwarded-for: b, c" END),
                     "GET / HTTP/1.1\r\nHost: h\r\nZ: 4\r\n"
                     "X-Forwarded-For: a, b, c, 127.0.0.1\r\nVia: 1.1 weft" END);
    close_gateway();
}

/* The gateway's own timeout is a minute, so only the watcher can end these within the test's. */
FIBER_TEST(proxy_frees_all_when_the_client_leaves_a_quiet_upstream, 1)
{
    static const char *const cases[][2] = {
        {GET("/"), ""},
        {GET("/"), "HTTP/1.1 200 OK\r\n" CHUNKED},
        {GET("/"), "HTTP/1.1 200 OK\r\nContent-Length: 9" END},
        {"PUT / HTTP/1.1\r\nHost: h\r\n" CHUNKED "0" END, ""},
        {"GET / HTTP/1.1\r\nHost: h\r\n" UPGRADE, "HTTP/1.1 101 Go\r\n" UPGRADE},
    };
    open_gateway(0);
    for (int i = 0; i < 2 * COUNT(cases); i++) {
        pass(cases[i / 2][0]);
        talk_send(upstream, cases[i / 2][1]);
        if (*cases[i / 2][1])
            talk_until(client, END);
        struct linger reset = {.l_onoff = i % 2};
        setsockopt(weft_io_fd(weft_stream_io(client)), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        weft_stream *quiet = upstream;
        upstream = NULL;
        hang_up();
        talk_until_closed(quiet);
    }
    close_gateway();
}

FIBER_TEST(proxy_answers_a_client_that_has_only_ended_its_sending, 1)
{
    open_gateway(0);
    pass(GET("/"));
    shutdown(weft_io_fd(weft_stream_io(client)), SHUT_WR);
    ck_assert_str_eq(talk_until(client, "H"), "H"); /* the probe */
    talk_send(upstream, EMPTY);
    ck_assert_str_eq(talk_until(client, "\r\n"), "TTP/1.1 200 OK\r\n");
    close_gateway();
}

FIBER_TEST(proxy_frees_all_when_a_client_ends_its_sending_and_closes_later, 1)
{
    static const char *const cases[][2] = {{"", "H"}, {OK CHUNKED, "0"}}; /* with the first probe */
    open_gateway(0);
    for (int i = 0; i < COUNT(cases); i++) {
        pass(GET("/"));
        talk_send(upstream, cases[i][0]);
        if (*cases[i][0])
            talk_until(client, END);
        shutdown(weft_io_fd(weft_stream_io(client)), SHUT_WR);
        talk_until(client, cases[i][1]); /* with nothing unread, the close sends no reset */
        weft_stream *quiet = upstream;
        upstream = NULL;
        hang_up();
        talk_until_closed(quiet);
    }
    close_gateway();
}

/* The clock is virtual, so the minutes take no time. */
FIBER_TEST(proxy_probes_leave_the_response_whole_however_long_it_pauses, 1)
{
    open_gateway(WEFT_FOREVER);
    pass(GET("/"));
    clock_set_virtual(weft_now());
    shutdown(weft_io_fd(weft_stream_io(client)), SHUT_WR);
    talk_until(client, "HTTP/1.1 ");
    weft_sleep(60 * WEFT_SECOND);
    talk_send(upstream, OK CHUNKED);
    ck_assert_str_eq(talk_until(client, "\r\n"), "200 OK\r\n");
    talk_until(client, END);
    for (int i = 0; i < 2; i++) {
        weft_sleep(60 * WEFT_SECOND);
        talk_send(upstream, "2\r\nhi\r\n");
        ck_assert_str_eq(talk_until(client, "hi\r\n"), "00000002\r\nhi\r\n");
    }
    close_gateway();
}

FIBER_TEST(proxy_lets_a_body_pause_for_a_client_that_has_only_ended_its_sending, 1)
{
    open_gateway(0);
    pass("GET / HTTP/1.0" END);
    shutdown(weft_io_fd(weft_stream_io(client)), SHUT_WR);
    talk_send(upstream, "HTTP/1.1 200 OK\r\nContent-Length: 2" END "a");
    talk_until(client, END "a");
    weft_sleep(600 * WEFT_MS); /* longer than the watcher waits for a client that it cannot probe */
    talk_send(upstream, "b");
    ck_assert_str_eq(talk_until(client, "b"), "b");
    close_gateway();
}

FIBER_TEST(proxy_lets_a_client_end_its_sending_while_it_is_behind_in_reading, 1)
{
    open_gateway(0);
    pass(GET("/"));
    weft_stream_printf(upstream, OK "Content-Length: %zu" END, sizeof bulk + 1);
    weft_stream_write(upstream, bulk, sizeof bulk);
    talk_until(client, END);
    weft_sleep(100 * WEFT_MS); /* for the gateway to hand it all to the kernel */
    shutdown(weft_io_fd(weft_stream_io(client)), SHUT_WR);
    weft_sleep(600 * WEFT_MS);
    ck_assert_int_eq(weft_stream_read_exact(client, bulk, sizeof bulk), 0);
    talk_send(upstream, "z");
    ck_assert_str_eq(talk_until(client, "z"), "z");
    close_gateway();
}

static void open_tunnel(void)
{
    pass("GET / HTTP/1.1\r\nHost: h\r\n" UPGRADE);
    talk_send(upstream, "HTTP/1.1 101 Go\r\n" UPGRADE);
    talk_until(client, END);
}

FIBER_TEST(proxy_keeps_a_half_closed_tunnel_until_its_client_has_gone, 1)
{
    open_gateway(0);
    open_tunnel();
    shutdown(weft_io_fd(weft_stream_io(client)), SHUT_WR);
    for (int i = 0; i < 3; i++)
        talk_until(client, "\x8A"); /* a pong */
    talk_send(upstream, "\x81\x04late");
    talk_until(client, "late");
    weft_stream *quiet = upstream;
    upstream = NULL;
    hang_up();
    weft_stream_close(quiet);
    close_gateway();
}

/* On a Unix socket the end of the sending shows at once, even behind unread bytes. */
FIBER_TEST(proxy_keeps_a_half_closed_tunnel_whose_upstream_reads_late, 1)
{
    open_gateway(0);
    client = weft_stream_open(weft_http_server_dial(gateway));
    talk_send(client, "GET / HTTP/1.1\r\nHost: h\r\n" UPGRADE);
    accept_request();
    talk_send(upstream, "HTTP/1.1 101 Go\r\n" UPGRADE);
    talk_until(client, END);

    ssize_t unread = 0;
    for (ssize_t part = 0; part >= 0; unread += part > 0 ? part : 0) {
        weft_scope scope = weft_timeout(200 * WEFT_MS);
        part = weft_write(weft_stream_io(client), bulk, 4096);
        weft_scope_end(scope);
    }
    shutdown(weft_io_fd(weft_stream_io(client)), SHUT_WR);
    talk_until(client, "\x8A");
    for (ssize_t got; (got = weft_stream_read(upstream, bulk, sizeof bulk)) > 0;)
        unread -= got;
    ck_assert_int_eq(unread, 0);
    close_gateway();
}

FIBER_TEST(proxy_ends_a_half_closed_tunnel_though_the_upstream_talks_on, 1)
{
    open_gateway(300 * WEFT_MS);
    open_tunnel();
    shutdown(weft_io_fd(weft_stream_io(client)), SHUT_WR);
    while (weft_stream_write(upstream, "x", 1) == 0 && weft_stream_flush(upstream) == 0)
        weft_sleep(10 * WEFT_MS);
    talk_until(client, "x");
    close_gateway();
}

static void shut_down(void *arg)
{
    (void)arg;
    ck_assert_int_eq(weft_http_server_shutdown(gateway, WEFT_FOREVER), 0);
}

FIBER_TEST(proxy_shutdown_ends_event_streams_and_tunnels_cleanly, 1)
{
    open_gateway(0);
    pass(GET("/"));
    talk_send(upstream, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream; a=b\r\n" CHUNKED);
    talk_until(client, END);
    weft_stream *events[] = {client, upstream};
    pass(GET("/"));
    talk_send(upstream, "HTTP/1.1 200 OK\r\n" CHUNKED);
    talk_until(client, END);
    weft_stream *download[] = {client, upstream};
    open_tunnel();
    talk_send(upstream, "\x81\x02hi");
    talk_until(client, "hi");

    weft_fiber *stopper = spawn(shut_down, NULL);
    ck_assert_str_eq(talk_until_closed(events[0]), "0" END);
    ck_assert_str_eq(talk_until_closed(client), "\x88\x02\x03\xE9");
    client = NULL;
    talk_send(download[1], "1\r\nz\r\n0" END);
    ck_assert_str_eq(talk_until_closed(download[0]), "1\r\nz\r\n0" END);
    join(stopper);
    weft_stream_close(events[1]);
    weft_stream_close(download[1]);
    close_gateway();
}

FIBER_TEST(proxy_shutdown_lets_a_tunnel_finish_its_frame_but_not_for_long, 1)
{
    open_gateway(0);
    open_tunnel();
    talk_send(upstream, "\x81\x04st");
    talk_until(client, "st");
    weft_stream *stuck[] = {client, upstream};
    open_tunnel();
    weft_stream *quiet[] = {client, upstream};
    open_tunnel();
    talk_send(upstream, "\x81\x04la");
    talk_until(client, "la");

    weft_fiber *stopper = spawn(shut_down, NULL);
    talk_until_closed(quiet[0]); /* so the tunnels know of the shutdown */
    talk_send(upstream, "te\x81\x04more");
    ck_assert_str_eq(talk_until_closed(client), "te\x88\x02\x03\xE9");
    client = NULL;
    ck_assert_str_eq(talk_until_closed(stuck[0]), "");
    join(stopper);
    weft_stream_close(stuck[1]);
    weft_stream_close(quiet[1]);
    close_gateway();
}
