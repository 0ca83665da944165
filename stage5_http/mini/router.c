/* The router: a list of routes, of which the closest match answers. */
#include "server.h"

struct route {
    struct route *next;
    weft_http_handler *handler;
    void *arg;
    char pattern[];
};

struct weft_http_router {
    struct route *routes;
};

weft_http_router *weft_http_router_create(void)
{
    return calloc(1, sizeof(weft_http_router));
}

int weft_http_route(weft_http_router *router, const char *pattern, weft_http_handler *handler,
                    void *arg)
{
    if (!router || (pattern[0] != '/' && !strstr(pattern, " /")))
        return result_of(EINVAL);
    struct route *route = malloc(sizeof *route + strlen(pattern) + 1);
    if (!route)
        return -1;
    *route = (struct route){router->routes, handler, arg};
    memcpy(route->pattern, pattern, strlen(pattern) + 1);
    router->routes = route;
    return 0;
}

/* 0 if the path does not match. A longer prefix scores more, and the whole path scores most. */
static size_t score_path(const char *path, const char *target)
{
    size_t fixed = strcspn(path, "*");
    if (strncmp(path, target, fixed))
        return 0;
    return path[fixed] == '*' ? fixed : fixed == strcspn(target, "?") ? SIZE_MAX : 0;
}

static bool allows(const char *pattern, const char *method)
{
    size_t size = strlen(method);
    return pattern[0] == '/' || (!strncmp(pattern, method, size) && pattern[size] == ' ') ||
           (!strcmp(method, "HEAD") && allows(pattern, "GET"));
}

int router_dispatch(const weft_http_router *router, weft_http_request *request)
{
    const struct route *best = NULL;
    size_t best_score = 0;
    int status = 404;
    for (const struct route *route = router->routes; route; route = route->next) {
        size_t score = score_path(strchr(route->pattern, '/'), request->target);
        status = score > 0 ? 405 : status;
        if (score > best_score && allows(route->pattern, request->method)) {
            best = route;
            best_score = score;
        }
    }
    if (best)
        best->handler(request, best->arg);
    return best ? 500 : status;
}
