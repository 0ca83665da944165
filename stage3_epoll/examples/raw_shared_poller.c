/* One poller for all threads. An event disarms its connection, so only one thread has it. */
#include "spread.h"

/* The kernel orders one thread's turn before the next one's, but C and ThreadSanitizer do not know
 * that. A lock for each connection tells them. */
enum { LOCKS = 1024 };
static pthread_mutex_t locks[LOCKS] = {[0 ... LOCKS - 1] = PTHREAD_MUTEX_INITIALIZER};

static _Noreturn void *serve(void *arg)
{
    int poller = (int)(intptr_t)arg;
    for (;;) {
        int fd = next_ready(poller);
        pthread_mutex_lock(&locks[fd % LOCKS]);
        if (serve_request(fd))
            watch(poller, EPOLL_CTL_MOD, fd, EPOLLIN | EPOLLONESHOT);
        pthread_mutex_unlock(&locks[fd % LOCKS]);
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
