#include <peers.h>
#include <weft/websocket.h>

enum { MESSAGE_LIMIT = 70000, SENDERS = 4, MESSAGES_EACH = 50 };

static struct site site;
static const char *url;
static struct weft_ws_message message;
static atomic_int server_error;

static int echo(weft_http_request *request, void *ping_interval)
{
    struct weft_ws_options options = {.max_message = MESSAGE_LIMIT,
                                      .protocols = "v2, v1",
                                      .ping_interval = (intptr_t)ping_interval};
    weft_ws *ws = weft_ws_accept(request, &options);
    if (!ws)
        return 0;
    struct weft_ws_message heard;
    int got;
    while ((got = weft_ws_receive(ws, &heard)) > 0)
        weft_ws_send(ws, heard.type, heard.data, heard.size);
    server_error = got < 0 ? errno : 0;
    weft_ws_destroy(ws);
    return 0;
}

static weft_ws *begin(intptr_t ping_interval)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/", echo, (void *)ping_interval);
    site = site_start(router);
    url = url_of("ws", site.address, "/");
    weft_ws *ws = weft_ws_connect(url, &(struct weft_ws_options){.protocols = "v1, v2"});
    ck_assert_ptr_nonnull(ws);
    return ws;
}

static void end(weft_ws *ws)
{
    weft_ws_destroy(ws);
    weft_http_server_destroy(site.server);
}

static void assert_closed_with(weft_ws *ws, int code)
{
    ck_assert_int_eq(weft_ws_receive(ws, &message), 0);
    ck_assert_int_eq(weft_ws_close_code(ws, NULL), code);
    assert_fails(weft_ws_send(ws, WEFT_WS_TEXT, "", 0), EPIPE);
}

FIBER_TEST(websocket_echoes_every_length_up_to_the_limit, 2)
{
    weft_ws *ws = begin(0);
    ck_assert_pstr_eq(weft_ws_protocol(ws), "v2");
    static char data[MESSAGE_LIMIT + 1];
    unsigned seed = 1;
    for (int i = 0; i < COUNT(data); i++)
        data[i] = test_random(&seed, 256);
    size_t sizes[] = {0, 125, 126, 65535, 65536, MESSAGE_LIMIT};
    for (int i = 0; i < COUNT(sizes); i++) {
        ck_assert_int_eq(weft_ws_ping(ws, "?", 1), 0);
        ck_assert_int_eq(weft_ws_send(ws, WEFT_WS_BINARY, data, sizes[i]), 0);
        ck_assert_int_eq(weft_ws_receive(ws, &message), 1);
        ck_assert(message.size == sizes[i] && !memcmp(message.data, data, sizes[i]));
    }
    ck_assert_int_eq(weft_ws_send(ws, WEFT_WS_BINARY, data, sizeof data), 0);
    assert_closed_with(ws, WEFT_WS_TOO_BIG);
    end(ws);
}

FIBER_TEST(websocket_outlives_bad_calls_and_a_deadline, 1)
{
    weft_ws *ws = begin(0);
    assert_fails(weft_ws_send(ws, WEFT_WS_TEXT, "\xFF", 1), EILSEQ);
    assert_fails(weft_ws_close(ws, WEFT_WS_ABNORMAL, NULL), EINVAL);
    weft_scope scope = weft_timeout(WEFT_MS);
    assert_fails(weft_ws_receive(ws, &message), ETIMEDOUT);
    weft_scope_end(scope);
    ck_assert_int_eq(weft_ws_send(ws, WEFT_WS_TEXT, "last", 4), 0);
    ck_assert_int_eq(weft_ws_close(ws, 4000, "done"), 0);
    ck_assert_int_eq(weft_ws_receive(ws, &message), 1);
    ck_assert_str_eq(message.data, "last");
    assert_closed_with(ws, 4000);
    end(ws);
}

static void send_many(void *ws)
{
    char data[20000];
    for (int i = 0; i < MESSAGES_EACH; i++) {
        memset(data, i, sizeof data);
        ck_assert_int_eq(weft_ws_send(ws, WEFT_WS_BINARY, data, sizeof data), 0);
    }
}

FIBER_TEST(websocket_takes_senders_on_any_worker_beside_a_reader, 2)
{
    weft_ws *ws = begin(0);
    weft_fiber *senders[SENDERS];
    for (int i = 0; i < SENDERS; i++)
        senders[i] = spawn_on(i % 2, send_many, ws);
    for (int i = 0; i < SENDERS * MESSAGES_EACH; i++) {
        ck_assert_int_eq(weft_ws_receive(ws, &message), 1);
        ck_assert(message.size == 20000 && !memcmp(message.data, message.data + 1, 19999));
    }
    for (int i = 0; i < SENDERS; i++)
        join(senders[i]);
    end(ws);
}

static void shut_down(void *arg)
{
    (void)arg;
    ck_assert_int_eq(weft_http_server_shutdown(site.server, WEFT_FOREVER), 0);
}

FIBER_TEST(websocket_says_1001_at_a_shutdown, 2)
{
    weft_ws *ws = begin(0);
    weft_fiber *stopper = spawn(shut_down, NULL);
    assert_closed_with(ws, WEFT_WS_GOING_AWAY);
    weft_ws_destroy(ws);
    join(stopper);
    end(NULL);
}

FIBER_TEST(websocket_drops_a_peer_that_ignores_pings, 1)
{
    weft_ws *ws = begin(10 * WEFT_MS);
    while (!server_error)
        weft_sleep(WEFT_MS);
    ck_assert_int_eq(server_error, ECONNABORTED);
    end(ws);
}

FIBER_TEST(websocket_refuses_bad_handshakes, 1)
{
    weft_ws *ws = begin(0);
    weft_http_client *client = weft_http_client_create(NULL);
    const char *page = url_of("http", site.address, "");
    struct weft_http_field fields[] = {{"Upgrade", "websocket"},
                                       {"Connection", "Upgrade"},
                                       {"Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA=="},
                                       {"Sec-WebSocket-Version", "13"},
                                       {"Origin", "http://elsewhere.invalid"}};
    static const struct {
        size_t fields;
        int status;
    } cases[] = {{0, 426}, {2, 400}, {3, 426}, {5, 403}};
    for (int i = 0; i < COUNT(cases); i++) {
        struct weft_http_fetch_options options = {.fields = fields, .field_count = cases[i].fields};
        assert_fetches(client, page, &options, cases[i].status, NULL);
    }
    weft_http_response *refusal = weft_http_fetch(client, page, NULL);
    ck_assert_pstr_eq(weft_http_response_header(refusal, "Upgrade"), "websocket");
    ck_assert_pstr_eq(weft_http_response_header(refusal, "Connection"), "Upgrade");
    weft_http_response_close(refusal);
    weft_http_client_destroy(client);

    struct actor liar;
    actor_start(&liar, (const char *[]){"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\n"
                                        "Connection: Upgrade\r\nSec-WebSocket-Accept: x\r\n\r\n"});
    assert_fails(weft_ws_connect(url_of("ws", liar.address, "/"), NULL) ? 0 : -1, EPROTO);
    weft_tcp_server_destroy(liar.server);
    end(ws);
}
