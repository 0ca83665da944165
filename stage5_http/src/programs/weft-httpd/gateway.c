/* Gateway routes, from the setting "proxy". */
#include "httpd.h"

#include <errno.h>
#include <string.h>
#include <weft/proxy.h>

static const char *gateway_problem(void)
{
    switch (errno) {
    case EINVAL:
        return "expected a prefix such as /api, and HOST:PORT[,HOST:PORT...]";
    case EEXIST:
        return "that prefix is taken";
    case E2BIG:
        return "too many upstreams";
    default:
        return strerror(errno);
    }
}

int add_gateways(weft_http_router *router, struct settings *settings)
{
    struct weft_proxy_options options = {.connect_timeout = settings->timeouts.proxy_connect,
                                         .timeout = settings->timeouts.proxy};
    for (size_t i = 0; i < settings->proxy.count; i++) {
        const struct gateway *gateway = &settings->proxy.items[i];
        if (weft_http_route_proxy(router, gateway->prefix, gateway->upstreams, &options) < 0)
            return weft_config_refuse(settings, &gateway->upstreams, "cannot forward %s to %s: %s",
                                      gateway->prefix, gateway->upstreams, gateway_problem());
    }
    return 0;
}
