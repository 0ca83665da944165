/* The router: a tree with one level for each segment of a path.
 *
 *     GET /users/all     root --"/users"--> node --"/all"--> node: GET
 *     GET /users/:id                             --"/:"----> node: GET, PUT
 *     PUT /users/:id
 *
 * A node finds its literal children through one hash table for the whole tree, so neither adding a
 * route nor matching a path takes longer when there are more routes. */
#include "request.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>

/* A route, or middleware, whose pattern is a prefix. */
struct route {
    struct route *next;  /* of the same node, or the next middleware */
    struct route *older; /* of the whole router */
    const char *method;  /* NULL for all */
    const char *pattern; /* begins with '/' */
    weft_http_handler *handler;
    void *arg;
    struct weft_http_route_options options;
};

struct node {
    const struct node *parent;
    struct span segment;      /* the literal that leads here from the parent, with its slash */
    struct node *name, *rest; /* the children for ":name" and for "*name" */
    struct route *routes;     /* whose patterns end here, in the order of compare_methods */
};

struct weft_http_router {
    struct arena arena; /* holds the nodes and the routes */
    struct node root;
    struct node **table; /* of the literal nodes; never more than half full */
    size_t table_size, literals;
    struct route *newest, *middleware, *last_middleware;
    int error; /* the first, which spoiled it */
    char problem[256];
};

weft_http_router *weft_http_router_create(void)
{
    return calloc(1, sizeof(weft_http_router));
}

void weft_http_router_destroy(weft_http_router *router)
{
    if (!router)
        return;
    for (const struct route *route = router->newest; route; route = route->older)
        if (route->options.destroy)
            route->options.destroy(route->arg);
    arena_free(&router->arena);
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

/* The table's slot that holds this child of `parent`, or the empty slot where it belongs. */
static struct node **find_slot(const weft_http_router *router, const struct node *parent,
                               struct span segment)
{
    uint64_t hash = (uintptr_t)parent;
    for (size_t i = 0; i < segment.size; i++)
        hash = (hash ^ (uint8_t)segment.data[i]) * 0x9E3779B97F4A7C15; /* 2^64 / the golden ratio */
    for (size_t i = hash >> 32;; i++) {
        struct node **slot = &router->table[i & (router->table_size - 1)], *node = *slot;
        if (!node || (node->parent == parent && node->segment.size == segment.size &&
                      memcmp(node->segment.data, segment.data, segment.size) == 0))
            return slot;
    }
}

static int grow_table(weft_http_router *router)
{
    struct node **old = router->table;
    size_t old_size = router->table_size, size = old_size ? 2 * old_size : 16;
    struct node **table = arena_alloc_zeroed(&router->arena, size * sizeof(struct node *));
    if (!table)
        return -1;
    router->table = table;
    router->table_size = size;
    for (size_t i = 0; i < old_size; i++)
        if (old[i])
            *find_slot(router, old[i]->parent, old[i]->segment) = old[i];
    return 0;
}

/* The child of `parent` for one segment of a pattern, made if it is new. NULL without memory. */
static struct node *make_child(weft_http_router *router, struct node *parent, struct span segment)
{
    if (2 * router->literals >= router->table_size && grow_table(router) < 0)
        return NULL;
    char kind = segment.data[1];
    struct node **place = kind == ':'   ? &parent->name
                          : kind == '*' ? &parent->rest
                                        : find_slot(router, parent, segment);
    if (!*place && (*place = arena_alloc(&router->arena, sizeof **place))) {
        **place = (struct node){.parent = parent, .segment = segment};
        router->literals += kind != ':' && kind != '*';
    }
    return *place;
}

/* Below zero if `a` is to be tried before `b`. NULL, which takes every method, comes last. */
static int compare_methods(const char *a, const char *b)
{
    if (!a || !b)
        return !a - !b;
    return strcmp(b, a); /* backwards, so that HEAD comes before GET */
}

/* Puts a route in the node for its pattern. Returns 0 or an errno value. */
static int insert_route(weft_http_router *router, struct route *route)
{
    struct node *node = &router->root;
    for (const char *at = route->pattern; *at && node; at = segment_end(at))
        node = make_child(router, node, (struct span){at, segment_end(at) - at});
    if (!node)
        return ENOMEM;

    struct route **place = &node->routes;
    while (*place && compare_methods((*place)->method, route->method) < 0)
        place = &(*place)->next;
    if (*place && compare_methods((*place)->method, route->method) == 0)
        return EEXIST;
    route->next = *place;
    *place = route;
    return 0;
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

/* Copies `given` into the router, with the method and pattern of `text`. Errors: EINVAL, ENOMEM. */
static struct route *parse_route(weft_http_router *router, struct route given, const char *text)
{
    char *copy = arena_copy(&router->arena, text, strlen(text));
    struct route *route = arena_alloc(&router->arena, sizeof *route);
    if (!copy || !route)
        return NULL;
    *route = given;
    route->pattern = copy;
    char *space = *text == '/' ? NULL : strchr(copy, ' ');
    if (space) {
        *space = '\0';
        route->method = copy;
        route->pattern = space + 1;
    }
    if (route->handler && is_pattern(route->pattern) && (!space || http_is_token(route->method)))
        return route;
    errno_set(EINVAL);
    return NULL;
}

int weft_http_route_with_sized(weft_http_router *router, const char *pattern,
                               weft_http_handler *handler, void *arg,
                               const struct weft_http_route_options *given, size_t given_size)
{
    struct route wanted = {.handler = handler, .arg = arg}, *route = NULL;
    int error = router ? 0 : EINVAL;
    if (sized_read(&wanted.options, sizeof wanted.options, given, given_size) < 0)
        error = ENOTSUP;
    if (wanted.options.timeout < 0)
        error = EINVAL;
    if (!error)
        error =
            (route = parse_route(router, wanted, pattern)) ? insert_route(router, route) : errno;
    if (!error) {
        route->older = router->newest;
        router->newest = route;
        return 0;
    }
    if (wanted.options.destroy)
        wanted.options.destroy(arg);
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
    if (!router || *prefix != '/' || strstr(prefix, "/:") || strstr(prefix, "/*"))
        return router_spoil(router, prefix, EINVAL);
    struct route *step =
        parse_route(router, (struct route){.handler = middleware, .arg = arg}, prefix);
    if (!step)
        return router_spoil(router, prefix, errno);
    *(router->middleware ? &router->last_middleware->next : &router->middleware) = step;
    router->last_middleware = step;
    return 0;
}

struct search {
    weft_http_request *request;
    const char *allowed; /* unless NULL, gathers the methods of the routes that are passed over */
};

/* The first of a node's routes that takes the request's method. `node` may be NULL. */
static const struct route *choose_method(struct search *search, const struct node *node)
{
    const char *wanted = search->request->head.method;
    for (const struct route *route = node ? node->routes : NULL; route; route = route->next) {
        const char *method = route->method, *allowed = search->allowed;
        if (!method || strcmp(method, wanted) == 0)
            return route;
        bool is_get = strcmp(method, "GET") == 0;
        if (is_get && strcmp(wanted, "HEAD") == 0)
            return route;
        if (allowed && !http_list_has(allowed, method))
            search->allowed =
                arena_printf(&search->request->arena, "%s%s%s%s", allowed, *allowed ? ", " : "",
                             method, is_get && !http_list_has(allowed, "HEAD") ? ", HEAD" : "");
    }
    return NULL;
}

/* The most specific route at or below `node` for what is left of the path. `node` may be NULL. */
static const struct route *find_route(struct search *search, const struct node *node,
                                      const char *path)
{
    if (!node || !*path)
        return choose_method(search, node);
    const char *end = segment_end(path);
    struct span segment = {path, end - path};
    const struct route *route =
        find_route(search, *find_slot(search->request->router, node, segment), end);
    if (!route && segment.size > 1) /* a parameter cannot be empty */
        route = find_route(search, node->name, end);
    return route ? route : choose_method(search, node->rest);
}

static const struct route *search_tree(struct search *search)
{
    const weft_http_router *router = search->request->router;
    const char *path = search->request->path;
    return router->table && *path == '/' ? find_route(search, &router->root, path) : NULL;
}

HOT_PATH const struct weft_http_route_options *router_choose(weft_http_request *request)
{
    static const struct weft_http_route_options none;
    request->route = search_tree(&(struct search){request, NULL});
    return request->route ? &request->route->options : &none;
}

bool router_find_param(const weft_http_request *request, const char *name, struct span *value,
                       bool *is_rest)
{
    const char *path = request->path;
    for (const char *at = request->route ? request->route->pattern : ""; *at;) {
        const char *end = segment_end(at);
        if ((at[1] == ':' || at[1] == '*') && strlen(name) == (size_t)(end - at - 2) &&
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

    struct search search = {request, ""};
    search_tree(&search);
    const char *allowed = search.allowed;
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
    const struct route *caller = request->middleware;
    const struct route *step = caller ? caller->next : request->router->middleware;
    while (step && !is_below(request->path, step->pattern))
        step = step->next;
    if (step) {
        request->middleware = step;
        int result = step->handler(request, step->arg);
        request->middleware = caller; /* or a second try would get round this step */
        return result;
    }
    const struct route *route = request->route;
    return route ? route->handler(request, route->arg) : answer_without_route(request);
}
