/* Waiting for descriptors by number, owned or not. src/slot.c explains how. */
#pragma once

#include <weft/internal/fiber.h>

/* One descriptor of a wait. The caller fills in the first two fields. */
struct fd_waiter {
    int fd;
    uint32_t events; /* poll's bits, which epoll shares; errors and hang-ups always count */

    struct list link;
    struct poller *poller;
    weft_fiber *fiber;                             /* wake this, or if it is NULL, */
    void (*notify)(struct fd_waiter *, int error); /* call this, under the slot's lock */
    uint32_t generation;
};

/* Parks until one of the descriptors may be ready; the caller must look, and wait again if not.
 * Returns 0 or an errno value: EBADF if one was closed meanwhile, EPERM if one is of a kind that
 * epoll refuses, such as a regular file, or the reason of any other waker. */
int fd_wait_any(weft_fiber *self, struct fd_waiter *waiters, size_t count);

/* Call it before a descriptor is closed. Its waiters on every worker fail with EBADF, and a handle
 * for it is a handle no more. */
void fd_closing(int fd);
