/* Routes: which handler answers which request. Build a router on any thread, then give it to a
 * server, after which it must not change.
 *
 * If a call fails to add something, the router remembers the error, and no server will accept that
 * router. So it is enough to check the call that makes the server. A NULL router fails with EINVAL.
 */
#pragma once

#include <weft/http.h>

WEFT_API_BEGIN

#define WEFT_HTTP_PATTERN_SEGMENTS_MAX 32
#define WEFT_HTTP_UNLIMITED UINT64_MAX

typedef struct weft_http_router weft_http_router;

/* Errors: ENOMEM. */
weft_http_router *weft_http_router_create(void);

/* The router's error as one line of text, or NULL if it has none. */
const char *weft_http_router_error(const weft_http_router *router);

/* Frees a router that was not given to a server. NULL is ignored. */
void weft_http_router_destroy(weft_http_router *router);

/* Adds a route. A pattern is a method, a space and a path, such as "GET /users/:id". Without the
 * method it is for every method. GET routes answer HEAD too. A segment is a part of the path
 * between slashes. ":name" matches any one segment. A last segment "*name", or "*", matches all the
 * rest of the path, which may be empty.
 *
 * If several patterns match, their segments are compared from left to right: plain text wins over
 * ":name", and that wins over "*name". The order of adding does not matter. A path with no route
 * gets 404, and one with routes for other methods 405.
 * Errors: EINVAL (a bad pattern), EEXIST (another matches the same requests), ENOMEM. */
int weft_http_route(weft_http_router *router, const char *pattern, weft_http_handler *handler,
                    void *arg);

/* Zero is the default for every field. */
struct weft_http_route_options {
    uint64_t max_body;          /* in place of the server's limit */
    void (*destroy)(void *arg); /* called when the router is freed, or now if the call fails */
    /* A deadline for the middleware and the handler, in place of the server's handler_timeout; or
     * WEFT_FOREVER for none. If they fail after it with no response, the client gets 503. */
    weft_time timeout;
    /* Cancel the middleware and the handler when the client leaves. weft_http_set_duplex and
     * weft_http_upgrade end this. With either field they run inside weft_library_timeout, so they
     * may call any library. */
    bool cancel_on_leave;
    char padding_1[7];
};

WEFT_SIZED int weft_http_route_with(weft_http_router *router, const char *pattern,
                                    weft_http_handler *handler, void *arg,
                                    const struct weft_http_route_options *options);

/* Middleware is a handler that runs before the route's own, for example to check a password. This
 * adds some for the path `prefix` and all below it, whether or not a route matches; "/" is every
 * request. Middleware runs in the order of adding. It answers the request itself, or passes it on
 * with weft_http_next.
 * Errors: EINVAL (a bad prefix), ENOMEM. */
int weft_http_use(weft_http_router *router, const char *prefix, weft_http_handler *middleware,
                  void *arg);

/* Runs the remaining middleware and the route's handler, and returns what they return. */
int weft_http_next(weft_http_request *request);

/* Serves the files in `folder` under the path `prefix`, to GET and HEAD, with conditional requests
 * (such as If-None-Match) and byte ranges. A folder serves its index.html. Nothing outside `folder`
 * is sent, even through a link.
 * Errors: those of open and weft_http_route. */
int weft_http_route_files(weft_http_router *router, const char *prefix, const char *folder);

/* The same, but a file or folder whose name begins with a dot gets 404, except ".well-known". */
int weft_http_route_site(weft_http_router *router, const char *prefix, const char *folder);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

int weft_http_route_with_sized(weft_http_router *router, const char *pattern,
                               weft_http_handler *handler, void *arg,
                               const struct weft_http_route_options *options, size_t size);
WEFT_SIZED int weft_http_route_with(weft_http_router *router, const char *pattern,
                                    weft_http_handler *handler, void *arg,
                                    const struct weft_http_route_options *options)
{
    return weft_http_route_with_sized(router, pattern, handler, arg, options, sizeof *options);
}

WEFT_API_END
