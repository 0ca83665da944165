/* Routes: which handler answers which request. Build a router, on any thread, and then give it to
 * a server. It does not change after that. */
#pragma once

#include <weft/http.h>

/* ---- Step 5.2: a router has one route, whose pattern is "/" and a star. It gets all. ---- */

typedef struct weft_http_router weft_http_router;

/* Errors: ENOMEM. */
weft_http_router *weft_http_router_create(void);

/* Adds a route, and returns 0. The pattern is copied. Errors: EINVAL (the router is NULL, or the
 * pattern has no path that begins with "/"), ENOMEM. */
int weft_http_route(weft_http_router *router, const char *pattern, weft_http_handler *handler,
                    void *arg);

/* ---- Step 5.4: any number of routes ----
 *
 * A pattern is a path, after a method and a space unless it is for every method: "GET /users/:id".
 * GET routes answer HEAD too. The path of a request is its target up to the "?", and its segments
 * are the parts between the slashes. A segment of a pattern is one of these:
 *
 *   users   a literal: matches exactly that segment
 *   :name   matches any one segment that is not empty
 *   *name   only as the last, and the name may be left out: matches the rest, which may be empty
 *
 * If several routes match, the first segment in which their kinds differ decides: a literal beats
 * ":name", which beats "*name". The order of adding does not matter. A path that no route matches
 * gets 404, and one that only routes for other methods match gets 405.
 *
 * Not asked for: paths with "//", "." or ".." segments, escapes in literal segments, and two
 * routes that differ only in that one has no method.
 */
