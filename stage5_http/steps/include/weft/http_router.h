/* Routes: which handler answers which request. Build a router, on any thread, and then give it to
 * a server. It does not change after that. The mini never frees a router, even if no server could
 * be made from it. */
#pragma once

#include <weft/http.h>

/* ---- Step 5.2: one route, whose pattern is "/" and a star. It gets every request. ---- */

typedef struct weft_http_router weft_http_router;

/* Errors: ENOMEM. */
weft_http_router *weft_http_router_create(void);

/* Adds a route, and returns 0. The pattern is copied. Errors: EINVAL (the router is NULL, or the
 * pattern has no path that begins with "/"), ENOMEM. A server may refuse the router after that. */
int weft_http_route(weft_http_router *router, const char *pattern, weft_http_handler *handler,
                    void *arg);

/* ---- Step 5.4: any number of routes ----
 *
 * A pattern is a path, after a method and a space unless it is for every method: "GET /about". GET
 * routes answer HEAD too. The path of a request is its target up to the "?". It must equal the
 * pattern's path, unless that ends with a slash and a star: then it must begin with all that stands
 * before the star.
 *
 * If several routes match, one without a star wins, or else the longest. The order of adding does
 * not matter. A path that no route matches gets 404, and one that only routes for other methods
 * match gets 405.
 *
 * Not asked for: paths with "%", ":", "//", or "." and ".." as segments; whether "/files" matches
 * "/files/" and a star; two routes that differ only in that one has no method; a GET and a HEAD
 * route for one path; the same pattern twice; an Allow field in the 405.
 */
