/* A gateway: a route that forwards its requests to other servers, which are called upstreams. */
#pragma once

#include <weft/http_router.h>

WEFT_API_BEGIN

#define WEFT_PROXY_UPSTREAMS_MAX 64

/* Zero is the default for every field. */
struct weft_proxy_options {
    weft_time connect_timeout; /* for each upstream that is tried: 5 s */
    weft_time timeout;         /* for a response's head, or for more of a body: 60 s */
    weft_time rest;            /* how long an upstream that failed is tried last: 5 s */
    uint64_t max_body;         /* of a request: WEFT_HTTP_UNLIMITED */
};

/* Forwards requests for the path `prefix` and all below it, without removing the prefix.
 * `upstreams` is a list of addresses such as "10.0.0.1:80,app:8080,unix:/run/app.sock", which are
 * used in turn. The gateway and its connections are freed with the router. `options` may be NULL.
 * Errors: those of weft_http_route; and, with the router still usable, EINVAL (bad upstreams or
 * options), E2BIG (too many upstreams) and ENOMEM. */
WEFT_SIZED int weft_http_route_proxy(weft_http_router *router, const char *prefix,
                                     const char *upstreams,
                                     const struct weft_proxy_options *options);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

int weft_http_route_proxy_sized(weft_http_router *router, const char *prefix, const char *upstreams,
                                const struct weft_proxy_options *options, size_t size);
WEFT_SIZED int weft_http_route_proxy(weft_http_router *router, const char *prefix,
                                     const char *upstreams,
                                     const struct weft_proxy_options *options)
{
    return weft_http_route_proxy_sized(router, prefix, upstreams, options, sizeof *options);
}

WEFT_API_END
