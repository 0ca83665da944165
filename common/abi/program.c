/* Makes each call whose struct can grow, as a program built against the released headers does.
 * Every struct ends where a page that cannot be touched begins, so a library that takes it for
 * larger crashes. Where it can, a call depends on the struct's last field, so a library that takes
 * it for smaller fails too.
 *
 * With -DNEWER it is built against headers in which each of these structs has a field `future`. */
#ifdef NEWER
#include <weft/weft.h>
#else
#include "released.h"
#endif

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define AT_EDGE(tag, ...) (struct tag *)at_edge(&(struct tag){__VA_ARGS__}, sizeof(struct tag))

static void check(bool holds, const char *text, int line)
{
    if (!holds)
        err(1, "line %d: %s is false; errno", line, text);
}

static void *at_edge(const void *value, size_t size)
{
    size_t page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - size, value, size);
}

static void count(void *counter)
{
    ++*(int *)counter;
}

static void use_fibers(void)
{
    int runs = 0;
    weft_fiber *fiber = weft_spawn_with(count, &runs, AT_EDGE(weft_fiber_options, .name = "old"));
    CHECK(fiber && strcmp(weft_fiber_name(fiber), "old") == 0 && weft_join(fiber) == 0);
    weft_group *group = weft_group_open();
    CHECK(weft_group_spawn(group, count, &runs, AT_EDGE(weft_fiber_options, .migratable = 1)) == 0);
    CHECK(weft_group_spawn(group, count, &runs, NULL) == 0);
    CHECK(weft_group_close(group) == 0 && runs == 3);

    struct weft_stats *stats = AT_EDGE(weft_stats, .parked = 99);
    struct weft_worker_stats *worker = AT_EDGE(weft_worker_stats, .parked = 99);
    CHECK(weft_snapshot(stats, worker, 1) == 0 && stats->workers == 1);
    CHECK(stats->parked == 0 && worker->parked == 0);

    CHECK(
        !weft_framer_create(AT_EDGE(weft_framing, .kind = WEFT_FRAMING_DELIMITER, .delimiter = "\n",
                                    .delimiter_size = WEFT_DELIMITER_MAX + 1)));
}

struct settings {
    const char *token;
};

static int prepare(void *next, const void *old, void *arg)
{
    (void)next, (void)old;
    count(arg);
    return 0;
}

static void use_settings(void)
{
    static const struct weft_setting table[] = {
        WEFT_SETTING(struct settings, token, WEFT_CONFIG_STRING, .initial = "x9", .secret = true),
        {0}};
    int loads = 0;
    weft_config *config = weft_config_create(AT_EDGE(weft_config_options, .table = table,
                                                     .size = sizeof(struct settings),
                                                     .prepare = prepare, .arg = &loads));
    CHECK(config && weft_config_load(config, NULL, NULL) == 0 && loads == 1);
    const void *settings = weft_config_acquire(config);
    char *text = weft_config_print(settings, AT_EDGE(weft_config_print_options, .hide_secrets = 1));
    CHECK(text && !strstr(text, "x9"));
    free(text);
    weft_config_release(settings);
    weft_config_destroy(config);
    weft_log_access(AT_EDGE(weft_log_request, .status = 200));
}

static int send_event(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_http_begin_events(request);
    return weft_http_send_event(request, AT_EDGE(weft_http_event, .retry = 7 * WEFT_MS));
}

static int accept_websocket(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_ws_destroy(weft_ws_accept(request, AT_EDGE(weft_ws_options, .any_origin = true)));
    return 0;
}

static void use_http(void)
{
    int destroyed = 0;
    weft_http_server *server = weft_http_server_create(weft_http_router_create(),
                                                       AT_EDGE(weft_http_options, .max_body = 9));
    weft_http_router *router = weft_http_router_create();
    CHECK(weft_http_route_with(router, "GET /", send_event, &destroyed,
                               AT_EDGE(weft_http_route_options, .destroy = count)) == 0);
    CHECK(weft_http_route(router, "GET /ws", accept_websocket, NULL) == 0);
    CHECK(weft_http_route_proxy(router, "/unused", "127.0.0.1:1",
                                AT_EDGE(weft_proxy_options, .max_body = 1)) == 0);
    CHECK(weft_http_server_update(server, router, AT_EDGE(weft_http_options, .max_body = 1)) == 0);
    weft_address address;
    CHECK(weft_http_server_listen(server, "127.0.0.1:0", &address) == 0);

    char url[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d/", weft_address_port(&address));
    weft_http_client *client =
        weft_http_client_create(AT_EDGE(weft_http_client_options, .max_body = 20));
    weft_http_response *response = weft_http_fetch(client, url, NULL);
    const char *body = response ? weft_http_response_body(response, NULL) : NULL;
    CHECK(body && strcmp(body, "retry: 7\n\n") == 0);
    weft_http_response_close(response);
    response = weft_http_fetch(client, url,
                               AT_EDGE(weft_http_fetch_options, .body = "ab", .body_size = 2));
    CHECK(response && weft_http_response_status(response) == 413);
    CHECK(!weft_http_response_body(response, NULL) && errno == EMSGSIZE);
    weft_http_response_close(response);
    weft_http_client_destroy(client);

    snprintf(url, sizeof url, "ws://127.0.0.1:%d/ws", weft_address_port(&address));
    weft_ws *ws = weft_ws_connect(url, AT_EDGE(weft_ws_options, .max_message = 1));
    CHECK(ws != NULL);
    weft_ws_destroy(ws);

    CHECK(weft_http_server_shutdown(server, WEFT_FOREVER) == 0);
    struct weft_http_stats stats = weft_http_server_stats(server);
    CHECK(stats.connections.accepted >= 2 && stats.requests == 3 && stats.responses[4] == 1);
    weft_http_server_destroy(server);
    CHECK(destroyed == 1);
}

static enum weft_tcp_next hang_up(weft_tcp_connection *connection, weft_stream *stream, void *arg)
{
    (void)connection, (void)stream, (void)arg;
    return WEFT_TCP_CLOSE;
}

static void use_other_servers(void)
{
    weft_tcp_server *tcp =
        weft_tcp_server_create(hang_up, NULL, AT_EDGE(weft_tcp_options, .name = "a"));
    CHECK(tcp && weft_tcp_server_stats(tcp).dozing == 0);
    weft_tcp_server_destroy(tcp);
    CHECK(!weft_rpc_server_create(AT_EDGE(weft_rpc_server_options, .silence = -1)));
    CHECK(!weft_rpc_client_create((const char *[]){"127.0.0.1:1"}, 1,
                                  AT_EDGE(weft_rpc_client_options, .backoff_max = -1)));
}

static void use_everything(void *unused)
{
    (void)unused;
    use_fibers();
    use_settings();
    use_http();
    use_other_servers();
#ifdef NEWER
    weft_framer *(*create)(const struct weft_framing *) = weft_framer_create;
    CHECK(!create(AT_EDGE(weft_framing, .future = 1)) && errno == ENOTSUP);
    struct weft_stats *stats = AT_EDGE(weft_stats, .future = 1);
    CHECK(weft_snapshot(stats, NULL, 0) == 0 && stats->future == 0);
#endif
}

int main(void)
{
    return weft_run(1, use_everything, NULL) != 0;
}
