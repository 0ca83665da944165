/* weft_http_main: a whole server program in one call. */
#include "../service/service.h"

#include <weft/fiber.h>
#include <weft/http_server.h>

struct program {
    const char *address;
    weft_http_router *router;
    const struct weft_http_options *options;
    size_t options_size;
    int status;
};

static int listen_at(void *server, const char *address, weft_address *bound)
{
    return weft_http_server_listen(server, address, bound);
}

static void serve_until_signal(void *arg)
{
    struct program *program = arg;
    weft_http_server *server =
        weft_http_server_create_sized(program->router, program->options, program->options_size);
    if (!server) {
        warn("cannot start");
        return;
    }
    struct service service = {&program->address, 1, "http", listen_at, .arg = server};
    program->status = service_run(&service) < 0;
    weft_http_server_shutdown(server, WEFT_HTTP_DEFAULT_GRACE);
    weft_http_server_destroy(server);
}

int weft_http_main(const char *address, weft_http_router *router)
{
    return weft_http_main_with(address, router, NULL);
}

int weft_http_main_with_sized(const char *address, weft_http_router *router,
                              const struct weft_http_options *options, size_t size)
{
    struct program program = {address, router, options, size, 1};
    prepare_server_process();
    if (weft_http_router_error(router)) {
        warnx("%s", weft_http_router_error(router));
        weft_http_router_destroy(router);
    } else if (weft_run(0, serve_until_signal, &program) < 0) {
        warn("cannot start");
        weft_http_router_destroy(router);
    }
    return program.status;
}
