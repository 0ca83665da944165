/* One poller for all threads. An event disarms its connection, so only one thread has it. */
#include "spread.h"

static _Noreturn void *serve(void *arg)
{
    int poller = (int)(intptr_t)arg;
    for (;;) {
        int fd = next_ready(poller);
        if (serve_request(fd))
            watch(poller, EPOLL_CTL_MOD, fd, EPOLLIN | EPOLLONESHOT);
    }
}

int main(int argc, char **argv)
{
    int listener = listen_on_loopback(argc, argv, SOCK_STREAM), poller = epoll_create1(0);
    for (int i = 0; i < THREADS; i++)
        start_thread(serve, poller);
    for (;;)
        watch(poller, EPOLL_CTL_ADD, accept_next(listener), EPOLLIN | EPOLLONESHOT);
}
