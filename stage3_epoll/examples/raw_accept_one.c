/* One fiber accepts one connection: the four parts of a fiber call, and the loop that resumes it.
 */
#include "listen.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <ucontext.h>

static ucontext_t loop, fiber;
static int poller, listener;
static bool done;

static int fiber_accept(int fd)
{
    for (;;) {
        puts("fiber: try");
        int peer = accept(fd, NULL, NULL); /* 1. try */
        if (peer >= 0 || errno != EAGAIN)
            return peer;
        struct epoll_event event = {EPOLLIN, {.ptr = &fiber}};
        epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event); /* 2. register */
        puts("fiber: park");
        swapcontext(&fiber, &loop); /* 3. park */
        epoll_ctl(poller, EPOLL_CTL_DEL, fd, NULL);
    } /* 4. retry */
}

static void fiber_main(void)
{
    if (fiber_accept(listener) < 0)
        err(1, "accept");
    puts("fiber: accepted a connection");
    done = true;
}

int main(int argc, char **argv)
{
    static char stack[64 * 1024];
    setlinebuf(stdout);
    listener = listen_on_loopback(argc, argv, SOCK_STREAM | SOCK_NONBLOCK);
    poller = epoll_create1(0);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &loop;
    makecontext(&fiber, fiber_main, 0);

    swapcontext(&loop, &fiber);
    while (!done) {
        struct epoll_event event;
        if (epoll_wait(poller, &event, 1, -1) == 1) {
            puts("loop: resume");
            swapcontext(&loop, event.data.ptr);
        }
    }
    return 0;
}
