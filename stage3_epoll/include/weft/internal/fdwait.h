/* Waiting for descriptors by number, owned or not. src/slot.c explains how. */
#pragma once

#include <weft/internal/wait.h>
#include <weft/io.h>

/* One descriptor of a wait. The caller fills in the first two fields, and zeroes the rest. */
struct fd_waiter {
    int fd;
    uint32_t events; /* poll's bits, which epoll shares; errors and hang-ups always count */

    uint32_t generation;
    int worker;                         /* for `notify`: the index of the worker that waits */
    void (*notify)(struct fd_waiter *); /* if set, it is called in place of a wake */
    struct waiter waiter;
};

/* Parks until one of the descriptors may be ready; the caller must look, and wait again if not.
 * Returns 0 or an errno value: EBADF if one was closed meanwhile, EPERM if one is of a kind that
 * epoll refuses, such as a regular file, or the result of any other waker. */
int fd_wait_any(weft_fiber *self, struct fd_waiter *waiters, size_t count);

/* Call these before and after a descriptor is closed. Its waiters on every worker fail with EBADF,
 * and a handle for it is a handle no more. */
void fd_close_begin(int fd);
void fd_close_end(int fd);

/* Moves a new descriptor off the numbers 0 to 2. If the program was started with standard output
 * closed, what it prints must not reach a descriptor of ours. A negative `fd` is returned as it is.
 * If the move fails, it closes `fd`, sets errno, and returns minus the error. */
int fd_above_standard(int fd);

/* Makes a handle for a non-blocking descriptor that has just been opened, or closes it. */
enum fd_kind { FD_OTHER, FD_SOCKET, FD_TCP };
weft_io handle_create(int fd, enum fd_kind kind);
