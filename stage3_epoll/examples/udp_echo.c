/* Echoes datagrams until Ctrl-C or SIGTERM. Closing the socket is what stops the serving fiber. */
#include "listen.h"

#include <errno.h>
#include <signal.h>
#include <weft/fiber.h>
#include <weft/io.h>
#include <weft/signals.h>

static weft_io io;

static void echo(void *arg)
{
    (void)arg;
    static char datagram[65536];
    for (;;) {
        struct sockaddr_storage from;
        socklen_t size = sizeof from;
        ssize_t got = weft_recvfrom(io, datagram, sizeof datagram, 0, (void *)&from, &size);
        if (got < 0 && errno == EBADF)
            return;
        if (got < 0)
            err(1, "weft_recvfrom");
        weft_sendto(io, datagram, got, 0, (void *)&from, size);
    }
}

static void serve_until_signal(void *signals)
{
    weft_fiber *server = weft_spawn(echo, NULL);
    if (!server)
        err(1, "weft_spawn");
    int number = weft_signals_wait(signals);
    if (number < 0)
        err(1, "weft_signals_wait");
    printf("stopping on signal %d\n", number);
    weft_close(io);
    weft_join(server);
}

int main(int argc, char **argv)
{
    weft_signals *signals = weft_signals_open((int[]){SIGINT, SIGTERM}, 2);
    io = weft_io_adopt(listen_on_loopback(argc, argv, SOCK_DGRAM));
    if (!signals || io < 0 || weft_run(1, serve_until_signal, signals) < 0)
        err(1, "cannot start");
    weft_signals_close(signals);
    return 0;
}
