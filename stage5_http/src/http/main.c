/* weft_http_main: a whole server program in one call. */
#include "../service/service.h"

#include <weft/fiber.h>
#include <weft/http_server.h>

struct program {
    const char *address;
    weft_http_router *router;
    int status;
};

static int listen_at(void *server, const char *address, weft_address *bound)
{
    return weft_http_server_listen(server, address, bound);
}

static void serve_until_signal(void *arg)
{
    struct program *program = arg;
    weft_http_server *server = weft_http_server_create(program->router, NULL);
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
    struct program program = {address, router, 1};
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
