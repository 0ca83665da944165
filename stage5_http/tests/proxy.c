#include <fcntl.h>
#include <peers.h>
#include <weft/log.h>
#include <weft/proxy.h>
#include <weft/websocket.h>

#define SAYS(letter) "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n" letter

static struct actor first, second;
static struct site gateway;
static weft_http_client *client;
static const char *url;
static const struct weft_http_fetch_options post = {.method = "POST"};

static void open_gateway(const char *one, const char *other, weft_time timeout)
{
    weft_logger_set_level(weft_logger_get("http"), WEFT_LOG_OFF); /* upstreams fail on purpose */
    weft_logger_set_level(weft_logger_get("proxy"), WEFT_LOG_OFF);
    char list[2 * WEFT_ADDRESS_TEXT_MAX];
    snprintf(list, sizeof list, "%s,%s", one, other);
    weft_http_router *router = weft_http_router_create();
    struct weft_proxy_options options = {.timeout = timeout};
    ck_assert_int_eq(weft_http_route_proxy(router, "/api", list, &options), 0);
    gateway = site_start(router);
    client = weft_http_client_create(NULL);
    url = url_of("http", gateway.address, "/api");
}

static void close_all(void)
{
    weft_http_client_destroy(client);
    weft_http_server_destroy(gateway.server);
    weft_tcp_server_destroy(first.server);
    weft_tcp_server_destroy(second.server);
}

FIBER_TEST(proxy_takes_turns_and_keeps_connections, 1)
{
    actor_start(&first, (const char *[]){SAYS("a"), SAYS("a")});
    actor_start(&second, (const char *[]){SAYS("b"), SAYS("b")});
    open_gateway(first.address, second.address, 0);
    for (int i = 0; i < 4; i++)
        assert_fetches(client, url, NULL, 200, i % 2 ? "b" : "a");
    ck_assert_int_eq(weft_tcp_server_stats(first.server).accepted, 1);

    /* Replacing the routes frees the gateway, and so closes its connections. */
    ck_assert_int_eq(weft_http_server_update(gateway.server, weft_http_router_create(), NULL), 0);
    assert_fetches(client, url, NULL, 404, NULL);
    while (weft_tcp_server_stats(first.server).open > 0)
        weft_sleep(WEFT_MS);
    close_all();
}

FIBER_TEST(proxy_rewrites_fields_and_dotted_paths, 1)
{
    actor_start(&first, (const char *[]){"HTTP/1.1 200 OK\r\nConnection: X-Hop\r\nX-Hop: 1\r\n"
                                         "X-End: 2\r\nContent-Length: 0\r\n\r\n",
                                         SAYS("a")});
    open_gateway(first.address, "", 0);
    struct weft_http_field fields[] = {{"Connection", "x-hop"}, {"X-Hop", "1"},
                                       {"TE", "trailers"},      {"X-End", "2"},
                                       {"Host", "shop"},        {"X-Forwarded-For", "192.0.2.1"},
                                       {"Max-Forwards", "3"}};
    struct weft_http_fetch_options options = {
        .method = "OPTIONS", .fields = fields, .field_count = COUNT(fields)};
    weft_http_response *response =
        weft_http_fetch(client, url_of("http", gateway.address, "/api/%41%2f?q=%20"), &options);
    ck_assert_str_eq(first.last_head, "OPTIONS /api/%41%2f?q=%20 HTTP/1.1\r\nHost: shop\r\n"
                                      "X-End: 2\r\nX-Forwarded-For: 192.0.2.1, 127.0.0.1\r\n"
                                      "Via: 1.1 weft\r\nMax-Forwards: 2\r\n\r\n");
    ck_assert_ptr_null(weft_http_response_header(response, "X-Hop"));
    ck_assert_pstr_eq(weft_http_response_header(response, "X-End"), "2");
    ck_assert_pstr_eq(weft_http_response_header(response, "Via"), "1.1 weft");
    weft_http_response_close(response);

    assert_fetches(client, url_of("http", gateway.address, "/x/../api/a%20b"), NULL, 200, "a");
    assert_contains(first.last_head, "GET /api/a%20b HTTP/1.1");
    close_all();
}

FIBER_TEST(proxy_passes_over_a_dead_upstream, 1)
{
    char dead[WEFT_ADDRESS_TEXT_MAX];
    snprintf(dead, sizeof dead, "unix:%s/nobody", test_dir());
    actor_start(&first, (const char *[]){SAYS("a"), SAYS("a")});
    open_gateway(dead, first.address, 0);
    assert_fetches(client, url, &post, 200, "a");
    assert_fetches(client, url, &post, 200, "a");
    weft_tcp_server_shutdown(first.server, WEFT_SECOND);
    assert_fetches(client, url, NULL, 502, NULL);
    close_all();
}

FIBER_TEST(proxy_repeats_only_what_is_safe, 1)
{
    actor_start(&first, (const char *[]){HANG_UP});
    actor_start(&second, (const char *[]){SAYS("b"), HANG_UP});
    open_gateway(first.address, second.address, 0);
    assert_fetches(client, url, NULL, 200, "b");
    assert_fetches(client, url, &post, 502, NULL);
    ck_assert_int_eq(first.requests + second.requests, 3);
    close_all();
}

FIBER_TEST(proxy_gives_504_for_silence_and_logs_why, 1)
{
    actor_start(&first, (const char *[]){""});
    open_gateway(first.address, "", 20 * WEFT_MS);
    weft_logger_set_level(weft_logger_get("proxy"), WEFT_LOG_WARN);
    int log[2], real_stderr = dup(STDERR_FILENO);
    ck_assert_int_eq(pipe2(log, O_NONBLOCK), 0);
    dup2(log[1], STDERR_FILENO);
    assert_fetches(client, url, NULL, 504, NULL);
    dup2(real_stderr, STDERR_FILENO);

    char line[512] = "";
    ck_assert_int_gt(read(log[0], line, sizeof line - 1), 0);
    assert_contains(line, first.address);
    assert_contains(line, strerror(ETIMEDOUT));
    close_all();
}

FIBER_TEST(proxy_breaks_off_what_the_upstream_broke_off, 1)
{
    actor_start(&first,
                (const char *[]){
                    "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n" HANG_UP});
    open_gateway(first.address, "", 0);
    weft_http_response *response = weft_http_fetch(client, url, NULL);
    ck_assert(!response || !weft_http_response_body(response, NULL));
    weft_http_response_close(response);
    close_all();
}

static int echo_once(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_ws *ws = weft_ws_accept(request, NULL);
    struct weft_ws_message message;
    if (ws && weft_ws_receive(ws, &message) > 0)
        weft_ws_send(ws, message.type, message.data, message.size);
    weft_ws_destroy(ws);
    return 0;
}

FIBER_TEST(proxy_streams_both_ways_and_carries_websockets, 2)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/api", stream_back, NULL);
    weft_http_route(router, "/api/ws", echo_once, NULL);
    struct site upstream = site_start(router);
    open_gateway(upstream.address, "", 0);
    assert_fetches(
        client, url,
        &(struct weft_http_fetch_options){.method = "PUT", .body = "abc", .body_size = 3}, 200,
        "abc");
    assert_long_echo(client, url, true);
    assert_long_echo(client, url, false);

    weft_ws *ws = weft_ws_connect(url_of("ws", gateway.address, "/api/ws"), NULL);
    ck_assert_ptr_nonnull(ws);
    ck_assert_int_eq(weft_ws_send(ws, WEFT_WS_TEXT, "hi", 2), 0);
    struct weft_ws_message message;
    ck_assert_int_eq(weft_ws_receive(ws, &message), 1);
    ck_assert_str_eq(message.data, "hi");
    weft_ws_destroy(ws);
    close_all();
    weft_http_server_destroy(upstream.server);
}

TEST(proxy_refuses_bad_upstreams)
{
    const char *bad[] = {"", ",", "host", ":80", "127.0.0.1:0", "a:80,b:99999", "http://a:80"};
    weft_http_router *router = weft_http_router_create();
    for (int i = 0; i < COUNT(bad); i++)
        assert_fails(weft_http_route_proxy(router, "/", bad[i], NULL), EINVAL);
    weft_http_router_destroy(router);
}
