/* The router. Routes are kept with the most specific first, so the first that matches is the one.
 */
#include "request.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>

/* A route, or middleware, whose pattern is a prefix. */
struct route {
    char *text;          /* owns the next two */
    const char *method;  /* NULL for all */
    const char *pattern; /* begins with '/' */
    size_t literal;      /* its bytes before the first parameter or wildcard */
    weft_http_handler *handler;
    void *arg;
    struct weft_http_route_options options;
};

struct table {
    struct route *items;
    size_t count;
};

struct weft_http_router {
    struct table routes, middleware;
    int error; /* the first, which spoiled it */
    char problem[256];
};

weft_http_router *weft_http_router_create(void)
{
    return calloc(1, sizeof(weft_http_router));
}

static void free_route(struct route *route)
{
    if (route->options.destroy)
        route->options.destroy(route->arg);
    free(route->text);
}

static void free_table(struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free_route(&table->items[i]);
    free(table->items);
}

void weft_http_router_destroy(weft_http_router *router)
{
    if (!router)
        return;
    free_table(&router->routes);
    free_table(&router->middleware);
    free(router);
}

int router_error(const weft_http_router *router)
{
    return router ? router->error : EINVAL;
}

const char *weft_http_router_error(const weft_http_router *router)
{
    if (!router)
        return "there is no router";
    return router->error ? router->problem : NULL;
}

int router_spoil(weft_http_router *router, const char *what, int error)
{
    if (router && !router->error) {
        router->error = error;
        snprintf(router->problem, sizeof router->problem, "cannot add the route \"%.128s\": %s",
                 what, error == EEXIST ? "another matches the same requests" : strerror(error));
    }
    return errno_result(error);
}

/* `at` is on a slash. Returns the end of the segment after it: the next slash, or the NUL. */
static const char *segment_end(const char *at)
{
    do
        at++;
    while (*at && *at != '/');
    return at;
}

/* Whether the whole of `path` fits `pattern`. Both begin with a slash. */
static bool route_matches(const char *pattern, const char *path)
{
    while (*pattern && *pattern == *path) {
        bool at_slash = *pattern == '/';
        if (at_slash && pattern[1] == '*')
            return true;
        if (at_slash && pattern[1] == ':') {
            if (path[1] == '/' || path[1] == '\0') /* a parameter cannot be empty */
                return false;
            pattern = segment_end(pattern);
            path = segment_end(path);
        } else {
            pattern++;
            path++;
        }
    }
    return !*pattern && !*path;
}

static int segment_rank(const char *at)
{
    return at[1] == '*' ? 2 : at[1] == ':';
}

/* Below zero if `a` is to be tried before `b`; zero if they match the same requests. */
static int compare_routes(const struct route *a, const struct route *b)
{
    const char *left = a->pattern, *right = b->pattern;
    for (; *left && *right; left = segment_end(left), right = segment_end(right)) {
        int order = segment_rank(left) - segment_rank(right);
        if (order == 0 && segment_rank(left) == 0) {
            ptrdiff_t size = segment_end(left) - left;
            order = (int)(size - (segment_end(right) - right));
            order = order ? order : memcmp(left, right, size);
        }
        if (order)
            return order;
    }
    if (*left || *right)
        return *left ? 1 : -1;
    if (!a->method || !b->method)
        return !a->method - !b->method;
    return strcmp(b->method, a->method); /* backwards, so that HEAD comes before GET */
}

static bool is_pattern(const char *pattern)
{
    int segments = 0;
    for (const char *at = pattern; *at; at = segment_end(at), segments++) {
        bool last = !*segment_end(at), nameless = at + 2 == segment_end(at);
        if (*at != '/' || at[1] == '/' || (at[1] == '*' && !last) || (at[1] == ':' && nameless))
            return false;
    }
    return segments > 0 && segments <= WEFT_HTTP_PATTERN_SEGMENTS_MAX;
}

static size_t literal_size(const char *pattern)
{
    const char *at = pattern;
    while (*at && segment_rank(at) == 0)
        at = segment_end(at);
    return at - pattern + (*at == '/');
}

/* Fills in the method and the pattern. Returns 0 or an errno value. */
static int parse_route(struct route *route, const char *text)
{
    route->pattern = route->text = strdup(text);
    if (!route->text)
        return ENOMEM;
    char *space = *text == '/' ? NULL : strchr(route->text, ' ');
    if (space) {
        *space = '\0';
        route->method = route->text;
        route->pattern = space + 1;
    }
    route->literal = literal_size(route->pattern);
    bool valid = route->handler && is_pattern(route->pattern) &&
                 (!route->method || http_is_token(route->method));
    return valid ? 0 : EINVAL;
}

static int insert(struct table *table, size_t place, const struct route *route)
{
    struct route *items = reallocarray(table->items, table->count + 1, sizeof *items);
    if (!items)
        return ENOMEM;
    memmove(items + place + 1, items + place, (table->count++ - place) * sizeof *items);
    items[place] = *route;
    table->items = items;
    return 0;
}

static int insert_in_order(struct table *table, const struct route *route)
{
    size_t place = 0;
    int order = 1;
    while (place < table->count && (order = compare_routes(route, &table->items[place])) > 0)
        place++;
    return order == 0 ? EEXIST : insert(table, place, route);
}

int weft_http_route_with_sized(weft_http_router *router, const char *pattern,
                               weft_http_handler *handler, void *arg,
                               const struct weft_http_route_options *given, size_t given_size)
{
    struct route route = {.handler = handler, .arg = arg};
    int error = ENOTSUP;
    if (sized_read(&route.options, sizeof route.options, given, given_size) == 0)
        error = router ? parse_route(&route, pattern) : EINVAL;
    if (!error && (error = insert_in_order(&router->routes, &route)) == 0)
        return 0;
    free_route(&route);
    return router_spoil(router, pattern, error);
}

int weft_http_route(weft_http_router *router, const char *pattern, weft_http_handler *handler,
                    void *arg)
{
    return weft_http_route_with(router, pattern, handler, arg, NULL);
}

int weft_http_use(weft_http_router *router, const char *prefix, weft_http_handler *middleware,
                  void *arg)
{
    struct route route = {.handler = middleware, .arg = arg};
    bool literal = *prefix == '/' && !strstr(prefix, "/:") && !strstr(prefix, "/*");
    int error = router && literal ? parse_route(&route, prefix) : EINVAL;
    if (!error && (error = insert(&router->middleware, router->middleware.count, &route)) == 0)
        return 0;
    free_route(&route);
    return router_spoil(router, prefix, error);
}

static bool takes_method(const struct route *route, const char *method)
{
    return !route->method || strcmp(route->method, method) == 0 ||
           (strcmp(method, "HEAD") == 0 && strcmp(route->method, "GET") == 0);
}

/* Routes tend to begin alike, so the last literal byte is the one that rules most of them out. */
static bool might_match(const struct route *route, struct span path)
{
    size_t last = route->literal - 1;
    return last < path.size && path.data[last] == route->pattern[last];
}

uint64_t router_choose(weft_http_request *request)
{
    const struct table *routes = &request->router->routes;
    struct span path = span_of(request->path);
    for (size_t i = 0; i < routes->count; i++) {
        const struct route *route = &routes->items[i];
        if (might_match(route, path) && route_matches(route->pattern, path.data) &&
            takes_method(route, request->head.method)) {
            request->route = route;
            return route->options.max_body;
        }
    }
    return 0;
}

bool router_find_param(const weft_http_request *request, const char *name, struct span *value,
                       bool *is_rest)
{
    const char *path = request->path;
    for (const char *at = request->route ? request->route->pattern : ""; *at;) {
        const char *end = segment_end(at);
        if (segment_rank(at) > 0 && strlen(name) == (size_t)(end - at - 2) &&
            strncmp(at + 2, name, end - at - 2) == 0) {
            *is_rest = at[1] == '*';
            *value = *is_rest ? span_of(path + 1)
                              : (struct span){path + 1, segment_end(path) - path - 1};
            return true;
        }
        at = end;
        path = segment_end(path);
    }
    return false;
}

static int answer_without_route(weft_http_request *request)
{
    if (*request->path != '/') /* "OPTIONS *" asks only whether we are there */
        return weft_http_respond(request, 200, NULL, "", 0);

    const struct table *routes = &request->router->routes;
    const char *allowed = "";
    for (size_t i = 0; i < routes->count && allowed; i++) {
        const char *method = routes->items[i].method;
        if (route_matches(routes->items[i].pattern, request->path) &&
            !http_list_has(allowed, method))
            allowed = arena_printf(
                &request->arena, "%s%s%s%s", allowed, *allowed ? ", " : "", method,
                strcmp(method, "GET") || http_list_has(allowed, "HEAD") ? "" : ", HEAD");
    }
    if (!allowed || (*allowed && weft_http_set_header(request, "Allow", allowed) < 0))
        return -1;
    return weft_http_error(request, *allowed ? 405 : 404);
}

static bool is_below(const char *path, const char *prefix)
{
    size_t length = strlen(prefix);
    length -= prefix[length - 1] == '/';
    return length == 0 ||
           (strncmp(path, prefix, length) == 0 && (!path[length] || path[length] == '/'));
}

int weft_http_next(weft_http_request *request)
{
    const struct table *middleware = &request->router->middleware;
    for (size_t first = request->next_middleware, i = first; i < middleware->count; i++) {
        const struct route *step = &middleware->items[i];
        if (is_below(request->path, step->pattern)) {
            request->next_middleware = i + 1;
            int result = step->handler(request, step->arg);
            request->next_middleware = first; /* or a second try would get round this step */
            return result;
        }
    }
    const struct route *route = request->route;
    return route ? route->handler(request, route->arg) : answer_without_route(request);
}
