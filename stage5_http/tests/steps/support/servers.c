/* Starting servers in the background. */
#include "clients.h"

int server_workers = 1;

static weft_fiber *helper;
static void (*_Atomic job)(void);
static atomic_int job_done;

static void do_jobs(void *arg)
{
    for (;;) {
        park_once(arg);
        job();
        job_done = true;
    }
}

static void start_helper(void)
{
    helper = spawn(do_jobs, NULL);
}

void on_a_fiber(void (*fn)(void))
{
    if (!helper)
        run_in_background(server_workers, start_helper);
    job = fn;
    job_done = false;
    weft_wake(helper);
    block_until(&job_done, 1, "the calls that set up a server return");
}

/* What the fiber is to start, and the address that it got. */
static struct {
    weft_tcp_handler *handler;
    void *arg;
    weft_http_router *router;
    const struct weft_http_options *options;
    weft_address bound;
} order;

static int bound_port(void)
{
    struct sockaddr_in address;
    memcpy(&address, &order.bound.storage, sizeof address);
    expect(address.sin_family == AF_INET && address.sin_port != 0,
           "after listening on port 0, `bound` does not hold the port that the server got");
    return ntohs(address.sin_port);
}

static void start_tcp(void)
{
    weft_tcp_server *server = weft_tcp_server_create(order.handler, order.arg, NULL);
    expect(server, "weft_tcp_server_create failed with %s", error_name(errno));
    expect_result(weft_tcp_server_listen(server, "127.0.0.1:0", &order.bound), 0);
}

int serve_tcp(weft_tcp_handler *handler, void *arg)
{
    order.handler = handler;
    order.arg = arg;
    on_a_fiber(start_tcp);
    return bound_port();
}

/* The server must copy its options, so they are overwritten as soon as it exists. */
static void start_http(void)
{
    static struct weft_http_options options;
    if (order.options)
        options = *order.options;
    weft_http_server *server =
        weft_http_server_create(order.router, order.options ? &options : NULL);
    expect(server, "weft_http_server_create failed with %s", error_name(errno));
    options = (struct weft_http_options){
        .idle_timeout = 1, .header_timeout = 1, .body_timeout = 1, .send_timeout = 1};
    expect_result(weft_http_server_listen(server, "127.0.0.1:0", &order.bound), 0);
}

int serve_routes(weft_http_router *router, const struct weft_http_options *options)
{
    order.router = router;
    order.options = options;
    on_a_fiber(start_http);
    return bound_port();
}

int serve_http(weft_http_handler *handler, const struct weft_http_options *options)
{
    weft_http_router *router = weft_http_router_create();
    expect(router, "weft_http_router_create failed with %s", error_name(errno));
    expect_result(weft_http_route(router, "/*", handler, NULL), 0);
    return serve_routes(router, options);
}

atomic_int requests_handled;

int describe_request(weft_http_request *request, void *arg)
{
    (void)arg;
    const char *body = weft_http_body(request, NULL), *value = weft_http_header(request, "X-Test");
    if (!body)
        return -1;
    requests_handled++;
    return weft_http_text(request, 200, "%s [%s] %s", weft_http_method(request),
                          value ? value : "-", body);
}
