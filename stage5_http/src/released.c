/* For programs built against Weft 0.1.0, whose headers did not pass the size of a struct. Each
 * function here passes the size that its struct had then. These numbers never change. */
#include <weft/config.h>
#include <weft/http.h>
#include <weft/http_client.h>
#include <weft/http_router.h>
#include <weft/http_server.h>
#include <weft/internal/sized.h>
#include <weft/log.h>
#include <weft/proxy.h>
#include <weft/rpc.h>
#include <weft/tcp_server.h>
#include <weft/websocket.h>

/* These two are returned by value, so the caller has made room for exactly this much. */
struct released_tcp_stats {
    uint64_t accepted, open, idle, dozing;
};

struct released_http_stats {
    struct released_tcp_stats connections;
    uint64_t requests, responses[6];
};

RELEASED(weft_config *, weft_config_create, const struct weft_config_options *options)
{
    return weft_config_create_sized(options, 48);
}

RELEASED(char *, weft_config_print, const void *settings,
         const struct weft_config_print_options *options)
{
    return weft_config_print_sized(settings, options, 2);
}

RELEASED(int, weft_http_send_event, weft_http_request *request, const struct weft_http_event *event)
{
    return weft_http_send_event_sized(request, event, 32);
}

RELEASED(weft_http_client *, weft_http_client_create,
         const struct weft_http_client_options *options)
{
    return weft_http_client_create_sized(options, 40);
}

RELEASED(weft_http_response *, weft_http_fetch, weft_http_client *client, const char *url,
         const struct weft_http_fetch_options *options)
{
    return weft_http_fetch_sized(client, url, options, 56);
}

RELEASED(int, weft_http_route_with, weft_http_router *router, const char *pattern,
         weft_http_handler *handler, void *arg, const struct weft_http_route_options *options)
{
    return weft_http_route_with_sized(router, pattern, handler, arg, options, 16);
}

RELEASED(weft_http_server *, weft_http_server_create, weft_http_router *router,
         const struct weft_http_options *options)
{
    return weft_http_server_create_sized(router, options, 64);
}

RELEASED(int, weft_http_server_update, weft_http_server *server, weft_http_router *router,
         const struct weft_http_options *options)
{
    return weft_http_server_update_sized(server, router, options, 64);
}

RELEASED(struct released_http_stats, weft_http_server_stats, const weft_http_server *server)
{
    struct released_http_stats stats;
    weft_http_server_stats_sized(server, (void *)&stats, sizeof stats, sizeof stats.connections);
    return stats;
}

RELEASED(void, weft_log_access, const struct weft_log_request *request)
{
    weft_log_access_sized(request, 64);
}

RELEASED(int, weft_http_route_proxy, weft_http_router *router, const char *prefix,
         const char *upstreams, const struct weft_proxy_options *options)
{
    return weft_http_route_proxy_sized(router, prefix, upstreams, options, 32);
}

RELEASED(weft_rpc_server *, weft_rpc_server_create, const struct weft_rpc_server_options *options)
{
    return weft_rpc_server_create_sized(options, 24);
}

RELEASED(weft_rpc_client *, weft_rpc_client_create, const char *const *addresses, int count,
         const struct weft_rpc_client_options *options)
{
    return weft_rpc_client_create_sized(addresses, count, options, 32);
}

RELEASED(weft_tcp_server *, weft_tcp_server_create, weft_tcp_handler *handler, void *arg,
         const struct weft_tcp_options *options)
{
    return weft_tcp_server_create_sized(handler, arg, options, 16);
}

RELEASED(struct released_tcp_stats, weft_tcp_server_stats, const weft_tcp_server *server)
{
    struct released_tcp_stats stats;
    weft_tcp_server_stats_sized(server, (void *)&stats, sizeof stats);
    return stats;
}

RELEASED(weft_ws *, weft_ws_accept, weft_http_request *request,
         const struct weft_ws_options *options)
{
    return weft_ws_accept_sized(request, options, 56);
}

RELEASED(weft_ws *, weft_ws_connect, const char *url, const struct weft_ws_options *options)
{
    return weft_ws_connect_sized(url, options, 56);
}
