#include <weft/weft.h>

static int hello(weft_http_request *request, void *arg)
{
    (void)arg;
    const char *name = weft_http_query(request, "name");
    return weft_http_text(request, 200, "Hello, %s!\n", name ? name : "World");
}

int main(int argc, char **argv)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "GET /*", hello, NULL);
    return weft_http_main(argc > 1 ? argv[1] : "127.0.0.1:8080", router);
}
