/* A pool of threads. Each takes a connection and makes a poller for it alone. */
#include "spread.h"

static _Noreturn void *serve(void *listener)
{
    for (;;) {
        int fd = accept_next((int)(intptr_t)listener), poller = epoll_create1(0);
        watch(poller, EPOLL_CTL_ADD, fd, EPOLLIN);
        while (serve_request(next_ready(poller)))
            continue;
        close(poller);
    }
}

int main(int argc, char **argv)
{
    int listener = listen_on_loopback(argc, argv, SOCK_STREAM);
    for (int i = 1; i < THREADS; i++)
        start_thread(serve, listener);
    serve((void *)(intptr_t)listener);
}
