/* weft_http_main: a whole server program in one call. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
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
    if (!signals || weft_http_server_listen(server, program->address, &bound) < 0) {
        fprintf(stderr, "%s: cannot serve on %s: %m\n", program_invocation_short_name,
                program->address);
    } else {
        char text[WEFT_ADDRESS_TEXT_MAX];
        printf("listening on http://%s/\n", weft_address_format(&bound, text));
        fflush(stdout);
        if (weft_signals_wait(signals) < 0)
            fprintf(stderr, "%s: cannot wait for a signal: %m\n", program_invocation_short_name);
        else
            program->status = 0;
    }
    weft_signals_close(signals); /* a second signal ends the program at once */
    if (server)
        weft_http_server_shutdown(server, WEFT_HTTP_DEFAULT_GRACE);
    weft_http_server_destroy(server);
}

int weft_http_main(const char *address, weft_http_router *router)
{
    struct program program = {address, router, 1};
    if (weft_http_router_error(router)) {
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, weft_http_router_error(router));
        weft_http_router_destroy(router);
    } else if (weft_run(0, serve_until_signal, &program) < 0) {
        fprintf(stderr, "%s: cannot start: %m\n", program_invocation_short_name);
        weft_http_router_destroy(router);
    }
    return program.status;
}
