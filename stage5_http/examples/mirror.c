/* An HTTP server that tells each client what it has asked:  mirror [ADDRESS] */
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <weft/weft.h>

static int mirror(weft_http_request *request, void *arg)
{
    (void)arg;
    size_t size;
    const char *agent = weft_http_header(request, "User-Agent");
    if (!weft_http_body(request, &size))
        return -1;
    return weft_http_text(request, 200, "%s from %s, with %zu bytes\n", weft_http_method(request),
                          agent ? agent : "nobody", size);
}

static void start(void *address)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/*", mirror, NULL);
    weft_http_server *server = weft_http_server_create(router, NULL);
    weft_address bound;
    if (!server || weft_http_server_listen(server, address, &bound) < 0)
        err(1, "cannot listen on %s", (char *)address);
    printf("listening on http://127.0.0.1:%d/\n",
           ntohs(((struct sockaddr_in *)&bound.any)->sin_port));
    fflush(stdout);
    weft_sleep(WEFT_FOREVER);
}

int main(int argc, char **argv)
{
    if (weft_run(2, start, argc > 1 ? argv[1] : "127.0.0.1:0") < 0)
        err(1, "weft_run");
    return 0;
}
