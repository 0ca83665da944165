/* An event loop with no library. Each descriptor has one callback: the next step to take. */
#pragma once

#include "listen.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

struct watch {
    int fd;
    void (*step)(struct watch *);
};

static int poller;

static inline void when(struct watch *watch, unsigned events, void (*step)(struct watch *))
{
    struct epoll_event event = {events, {.ptr = watch}};
    watch->step = step;
    if (epoll_ctl(poller, EPOLL_CTL_MOD, watch->fd, &event) < 0 &&
        epoll_ctl(poller, EPOLL_CTL_ADD, watch->fd, &event) < 0)
        err(1, "epoll_ctl");
}

/* Accepts a connection, with `size` bytes of state that begin with its watch. */
static inline void accept_with(struct watch *listener, size_t size, void (*step)(struct watch *))
{
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK);
    if (fd < 0)
        return;
    struct watch *watch = calloc(1, size);
    if (!watch)
        err(1, "calloc");
    watch->fd = fd;
    when(watch, EPOLLIN, step);
} /* NOLINT(clang-analyzer-unix.Malloc): epoll holds the pointer */

/* Ends the connection unless a call's `result` means progress, or only "not yet". */
static inline void close_if_over(struct watch *watch, ssize_t result)
{
    if (result == 0 || (result < 0 && errno != EAGAIN)) {
        close(watch->fd);
        free(watch);
    }
}

static inline _Noreturn void run_loop(int argc, char **argv, void (*on_connection)(struct watch *))
{
    struct watch listener = {.fd = listen_on_loopback(argc, argv, SOCK_STREAM | SOCK_NONBLOCK)};
    poller = epoll_create1(0);
    when(&listener, EPOLLIN, on_connection);
    for (;;) {
        struct epoll_event events[64];
        int count = epoll_wait(poller, events, 64, -1);
        for (int i = 0; i < count; i++) {
            struct watch *watch = events[i].data.ptr;
            watch->step(watch);
        }
    }
}
