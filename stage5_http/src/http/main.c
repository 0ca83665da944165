/* weft_http_main: a whole server program in one call. */
#include "../net/announce.h"

#include <signal.h>
#include <weft/fiber.h>
#include <weft/http_server.h>
#include <weft/signals.h>

struct program {
    const char *address;
    weft_http_router *router;
    int status;
};

static void serve_until_signal(void *arg)
{
    struct program *program = arg;
    weft_http_server *server = weft_http_server_create(program->router, NULL);
    weft_signals *signals = server ? weft_signals_open((int[]){SIGINT, SIGTERM}, 2) : NULL;
    weft_address bound;
    if (!signals) {
        warn("cannot start");
    } else if (announce_listen(weft_http_server_listen(server, program->address, &bound),
                               program->address, &bound, true) == 0) {
        if (weft_signals_wait(signals) < 0)
            warn("cannot wait for a signal");
        else
            program->status = 0;
    }
    weft_signals_close(signals); /* a second signal ends the program at once */
    if (server)
        weft_http_server_shutdown(server, WEFT_HTTP_DEFAULT_GRACE);
    weft_http_server_destroy(server);
}

/* Not SIG_IGN, which the programs that a handler starts would inherit. */
static void ignore_signal(int number)
{
    (void)number;
}

int weft_http_main(const char *address, weft_http_router *router)
{
    /* A library that calls write would otherwise end the server when its own peer has gone. */
    struct sigaction on_pipe;
    if (sigaction(SIGPIPE, NULL, &on_pipe) == 0 && on_pipe.sa_handler == SIG_DFL)
        signal(SIGPIPE, ignore_signal);

    struct program program = {address, router, 1};
    if (weft_http_router_error(router)) {
        warnx("%s", weft_http_router_error(router));
        weft_http_router_destroy(router);
    } else if (weft_run(0, serve_until_signal, &program) < 0) {
        warn("cannot start");
        weft_http_router_destroy(router);
    }
    return program.status;
}
