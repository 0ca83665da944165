/* An echo server with a fiber for each connection:  [WORKERS=4] echo [PORT] */
#include "listen.h"

#include <weft/fiber.h>
#include <weft/io.h>

static void echo(void *arg)
{
    weft_io peer = (intptr_t)arg;
    char buffer[4096];
    ssize_t got;
    do
        got = weft_read(peer, buffer, sizeof buffer);
    while (got > 0 && weft_write(peer, buffer, got) == got);
    weft_close(peer);
}

static void accept_for_ever(void *fd)
{
    weft_io listener = weft_io_adopt(*(int *)fd);
    for (;;) {
        weft_io peer = weft_accept(listener, NULL, NULL);
        weft_fiber *fiber = peer < 0 ? NULL : weft_spawn(echo, (void *)(intptr_t)peer);
        if (!fiber)
            err(1, "cannot take a connection");
        weft_detach(fiber);
    }
}

int main(int argc, char **argv)
{
    const char *workers = getenv("WORKERS");
    int fd = listen_on_loopback(argc, argv, SOCK_STREAM);
    if (weft_run(workers ? strtol(workers, NULL, 10) : 1, accept_for_ever, &fd) < 0)
        err(1, "weft_run");
    return 0;
}
