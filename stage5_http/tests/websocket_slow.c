/* WebSocket peers that read late, or not at all. The client is played byte by byte. */
#include <stdatomic.h>
#include <talk.h>
#include <weft/websocket.h>

#define PING_INTERVAL (150 * WEFT_MS)
#define NO_MASK "\0\0\0\0"

static weft_http_server *server;
static struct weft_ws_options options;
static char content[12 << 20];
static size_t push_size;
static weft_time push_delay;
static atomic_int server_error = -1;

static void push(void *ws)
{
    if (push_delay)
        weft_sleep(push_delay);
    weft_ws_send(ws, WEFT_WS_BINARY, content, push_size);
}

static int push_and_listen(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_ws *ws = weft_ws_accept(request, &options);
    weft_fiber *pusher = spawn(push, ws);
    struct weft_ws_message message;
    int got = weft_ws_receive(ws, &message), error = errno;
    join(pusher);
    server_error = got < 0 ? error : 0;
    weft_ws_destroy(ws);
    return 0;
}

/* Returns once the head of the pushed frame has been read. */
static weft_stream *begin(size_t size, size_t max_buffered)
{
    push_size = size;
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/", push_and_listen, NULL);
    server = talk_serve(router, &(struct weft_http_options){.max_buffered = max_buffered});
    weft_stream *stream = talk_open("GET / HTTP/1.1\r\nHost: h\r\nUpgrade: websocket\r\n"
                                    "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                                    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
    talk_until(stream, "\r\n\r\n");
    if (push_delay) /* a ping comes first */
        ck_assert_int_eq(weft_stream_read_exact(stream, (char[2]){0}, 2), 0);
    ck_assert_int_eq(weft_stream_read_exact(stream, (char[10]){0}, size ? 10 : 2), 0);
    return stream;
}

static void assert_next(weft_stream *stream, const char *expected, size_t size)
{
    char got[16];
    ck_assert_int_eq(weft_stream_read_exact(stream, got, size), 0);
    ck_assert_mem_eq(got, expected, size);
}

static void take_content(weft_stream *stream)
{
    static char taken[sizeof content];
    ck_assert_int_eq(weft_stream_read_exact(stream, taken, push_size), 0);
}

static void end(weft_stream *stream, int expected_error)
{
    while (server_error < 0)
        weft_sleep(WEFT_MS);
    ck_assert_int_eq(server_error, expected_error);
    weft_stream_close(stream);
    weft_http_server_destroy(server);
}

static void pause_before_reading(size_t size)
{
    options.ping_interval = PING_INTERVAL;
    weft_stream *stream = begin(size, 0);
    weft_sleep(5 * PING_INTERVAL);
    ck_assert_int_eq(server_error, -1);
    take_content(stream);
    assert_next(stream, "\x89\0", 2);
    end(stream, ECONNABORTED); /* now that it has had the ping, and has not answered */
}

FIBER_TEST(websocket_waits_for_a_ping_that_is_behind_a_sender, 1)
{
    pause_before_reading(sizeof content);
}

FIBER_TEST(websocket_waits_for_a_ping_that_is_in_the_kernels_queue, 1)
{
    pause_before_reading(1 << 20);
}

/* The server cannot tell whether the peer has read as far as that first ping. */
FIBER_TEST(websocket_pings_again_if_the_peer_has_fallen_behind_since_a_ping, 1)
{
    push_delay = PING_INTERVAL * 3 / 2;
    pause_before_reading(1 << 20);
}

FIBER_TEST(websocket_drops_a_peer_that_never_reads_up_to_the_ping, 1)
{
    options = (struct weft_ws_options){.ping_interval = WEFT_MS, .send_timeout = PING_INTERVAL};
    end(begin(1 << 20, 0), ECONNABORTED);
}

FIBER_TEST(websocket_answers_pings_after_a_long_send, 1)
{
    weft_stream *stream = begin(sizeof content, 0);
    weft_stream_write(stream, "\x89\x81" NO_MASK "1\x89\x81" NO_MASK "2", 14);
    weft_stream_flush(stream);
    weft_sleep(2200 * WEFT_MS); /* longer than a close may wait for its turn */
    take_content(stream);
    assert_next(stream, "\x8A\0011\x8A\0012", 6);
    weft_stream_write(stream, "\x81\x80" NO_MASK, 6);
    weft_stream_flush(stream);
    end(stream, 0);
}

FIBER_TEST(websocket_message_beyond_the_budget_closes_with_1013, 1)
{
    weft_stream *stream = begin(0, 10000);
    weft_stream_write(stream, "\x82\xFE\xF0\x00" NO_MASK, 8);
    weft_stream_write(stream, content, 0xF000);
    assert_next(stream, "\x88\x02\x03\xF5", 4);
    end(stream, ENOBUFS);
}

static int speak_when_woken(weft_http_request *request, void *fiber)
{
    *(weft_fiber **)fiber = weft_self();
    weft_ws *ws = weft_ws_accept(request, NULL);
    struct weft_ws_message message;
    if (weft_park() == 0 && weft_ws_send(ws, WEFT_WS_TEXT, "late", 4) == 0)
        weft_ws_receive(ws, &message);
    weft_ws_destroy(ws);
    return 0;
}

FIBER_TEST(websocket_reads_what_came_while_nobody_was_receiving, 1)
{
    weft_fiber *handler = NULL;
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/", speak_when_woken, &handler);
    server = talk_serve(router, NULL);
    weft_address address;
    ck_assert_int_eq(weft_http_server_listen(server, "127.0.0.1:0", &address), 0);
    char url[64];
    snprintf(url, sizeof url, "ws://127.0.0.1:%d/", weft_address_port(&address));
    options.ping_interval = 2 * PING_INTERVAL;
    weft_ws *ws = weft_ws_connect(url, &options);

    /* The first receive sends a ping. The second begins after the time for an answer is over. */
    struct weft_ws_message message;
    weft_scope scope = weft_timeout(3 * PING_INTERVAL);
    assert_fails(weft_ws_receive(ws, &message), ETIMEDOUT);
    weft_scope_end(scope);
    weft_wake(handler);
    weft_sleep(2 * PING_INTERVAL);
    ck_assert_int_eq(weft_ws_receive(ws, &message), 1);
    ck_assert_str_eq(message.data, "late");
    weft_ws_destroy(ws);
    weft_http_server_destroy(server);
}
