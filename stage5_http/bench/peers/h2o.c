/* /hello on libh2o. Usage: h2o PORT */
#define H2O_USE_LIBUV 0
#include <err.h>
#include <h2o.h>
#include <signal.h>

static h2o_accept_ctx_t accepting;

static int hello(h2o_handler_t *handler, h2o_req_t *request)
{
    (void)handler;
    static h2o_generator_t whole;
    h2o_iovec_t text = h2o_iovec_init(H2O_STRLIT("Hello, World!"));
    request->res.status = 200;
    request->res.reason = "OK";
    request->res.content_length = text.len;
    h2o_add_header(&request->pool, &request->res.headers, H2O_TOKEN_CONTENT_TYPE, NULL,
                   H2O_STRLIT("text/plain"));
    h2o_start_response(request, &whole);
    h2o_send(request, &text, 1, H2O_SEND_STATE_FINAL);
    return 0;
}

static void accept_clients(h2o_socket_t *listener, const char *error)
{
    for (h2o_socket_t *client; !error && (client = h2o_evloop_socket_accept(listener));)
        h2o_accept(&accepting, client);
}

int main(int argc, char **argv)
{
    static h2o_globalconf_t settings;
    static h2o_context_t context;
    signal(SIGPIPE, SIG_IGN);
    h2o_config_init(&settings);
    h2o_hostconf_t *host =
        h2o_config_register_host(&settings, h2o_iovec_init(H2O_STRLIT("any")), 65535);
    h2o_create_handler(h2o_config_register_path(host, "/hello", 0), sizeof(h2o_handler_t))->on_req =
        hello;
    h2o_context_init(&context, h2o_evloop_create(), &settings);
    accepting = (h2o_accept_ctx_t){.ctx = &context, .hosts = settings.hosts};

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(argc > 1 ? strtol(argv[1], NULL, 10) : 0),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 65535) < 0)
        err(1, "cannot listen");
    h2o_socket_read_start(h2o_evloop_socket_create(context.loop, fd, H2O_SOCKET_FLAG_DONT_READ),
                          accept_clients);
    while (h2o_evloop_run(context.loop, INT32_MAX) == 0)
        continue;
    return 1;
}
