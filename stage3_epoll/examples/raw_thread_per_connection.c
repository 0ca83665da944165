/* A thread for each connection. The kernel does all the scheduling. */
#include "spread.h"

static void *serve(void *fd)
{
    while (serve_request((int)(intptr_t)fd))
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    int listener = listen_on_loopback(argc, argv, SOCK_STREAM);
    for (;;)
        start_thread(serve, accept_next(listener));
}
