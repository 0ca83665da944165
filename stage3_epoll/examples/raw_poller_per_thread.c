/* A poller for each thread. Connections are dealt out in turn, and stay where they land. */
#include "spread.h"

static _Noreturn void *serve(void *poller)
{
    for (;;) {
        struct epoll_event events[64];
        int count = epoll_wait((int)(intptr_t)poller, events, 64, -1);
        for (int i = 0; i < count; i++)
            serve_request(events[i].data.fd);
    }
}

int main(int argc, char **argv)
{
    int listener = listen_on_loopback(argc, argv, SOCK_STREAM), pollers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        pollers[i] = epoll_create1(0);
        start_thread(serve, pollers[i]);
    }
    for (int turn = 0;; turn = (turn + 1) % THREADS)
        watch(pollers[turn], EPOLL_CTL_ADD, accept_next(listener), EPOLLIN);
}
