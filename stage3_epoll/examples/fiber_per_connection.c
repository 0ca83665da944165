/* A fiber for each connection: it reads like a thread for each, and runs like a poller per thread.
 */
#include "spread.h"

#include <err.h>
#include <weft/fiber.h>
#include <weft/io.h>

static void serve(void *arg)
{
    weft_io peer = (intptr_t)arg;
    unsigned char requests[64];
    for (ssize_t got; (got = weft_read(peer, requests, sizeof requests)) > 0;) {
        for (ssize_t i = 0; i < got; i++)
            compute(requests[i]);
        if (weft_write(peer, requests, got) < 0)
            break;
    }
    weft_close(peer);
}

static void accept_loop(void *listener)
{
    for (int turn = 0;; turn = (turn + 1) % THREADS) {
        weft_io peer = weft_accept(*(weft_io *)listener, NULL, NULL);
        struct weft_fiber_options options = {.detached = true, .pinned = true, .worker = turn};
        if (peer < 0 || !weft_spawn_with(serve, (void *)(intptr_t)peer, &options))
            err(1, "cannot take a connection");
    }
}

int main(int argc, char **argv)
{
    weft_io listener = weft_io_adopt(listen_on_loopback(argc, argv, SOCK_STREAM));
    if (weft_run(THREADS, accept_loop, &listener) < 0)
        err(1, "weft_run");
    return 0;
}
