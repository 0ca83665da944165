/* One point of the HTTP overload curve: http_overload HANDLER_MS TIMES_CAPACITY
 *
 * The handler computes for that long, and a client that gives up closes its connection. overload.h
 * describes the load and the output. */
#include "overload.h"

#include <sys/resource.h>
#include <weft/http_client.h>
#include <weft/http_server.h>

static weft_http_client *client;
static char url[96];
static long handler_ms;

static int work(weft_http_request *request, void *arg)
{
    (void)arg;
    compute_for(handler_ms * WEFT_MS);
    return weft_http_text(request, 200, "done\n");
}

static int serve(weft_address *bound)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "GET /", work, NULL);
    weft_http_server *server = weft_http_server_create(router, NULL);
    return server ? weft_http_server_listen(server, "127.0.0.1:0", bound) : -1;
}

static int make_client(const char *address)
{
    snprintf(url, sizeof url, "http://%s/", address);
    client = weft_http_client_create(&(struct weft_http_client_options){.max_idle = 4096});
    return client ? 0 : -1;
}

static bool call(void)
{
    weft_http_response *response = weft_http_fetch(client, url, NULL);
    bool succeeded = response && weft_http_response_body(response, NULL) &&
                     weft_http_response_status(response) == 200;
    weft_http_response_close(response);
    return succeeded;
}

static void destroy_client(void)
{
    weft_http_client_destroy(client);
}

int main(int argc, char **argv)
{
    handler_ms = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    double times = argc == 3 ? strtod(argv[2], NULL) : 0;
    if (!(times > 0 && times <= 100 && handler_ms > 0 && handler_ms <= 100))
        errx(2, "usage: http_overload HANDLER_MS TIMES_CAPACITY");
    struct rlimit files; /* each call that is under way has a connection */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return run_experiment(&(struct experiment){.capacity = 1000.0 / handler_ms,
                                               .times = times,
                                               .serve = serve,
                                               .connect = make_client,
                                               .call = call,
                                               .disconnect = destroy_client});
}
