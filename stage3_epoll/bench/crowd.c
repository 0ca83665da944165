/* Holds 10,000 connections to weft-echo open, with a message in flight on each, and checks every
 * reply. */
#include "launch.h"

#include <bench.h>
#include <sys/resource.h>

enum { CONNECTIONS = 10000 };
static int fds[CONNECTIONS];

static void echo_on_all(long count)
{
    for (long i = 0; i < count; i++)
        if (send(fds[i], &i, sizeof i, MSG_NOSIGNAL) != sizeof i)
            err(1, "cannot send on connection %ld", i);
    for (long i = 0, reply; i < count; i++)
        if (recv(fds[i], &reply, sizeof reply, MSG_WAITALL) != sizeof reply || reply != i)
            errx(1, "connection %ld got no echo, or a wrong one", i);
}

int main(int argc, char **argv)
{
    (void)argc;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    if (files.rlim_max < CONNECTIONS + 1000 || setrlimit(RLIMIT_NOFILE, &files) < 0)
        errx(1, "this needs `ulimit -Hn` to be at least %d", CONNECTIONS + 1000);

    struct server server = launch(argv[0], "../../bin/weft-echo", "--listen=127.0.0.1:0");
    for (int i = 0; i < CONNECTIONS; i++)
        fds[i] = dial(server);
    bench_time("echo/10000-connections", echo_on_all, CONNECTIONS);
    stop(server);
    return 0;
}
