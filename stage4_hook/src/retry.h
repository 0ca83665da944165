/* The loop that every call on a single descriptor shares. src/retry.c explains it. */
#pragma once

#include "hook.h"

struct io {
    struct call call;
    int fd;
    short events; /* what it waits for: POLLIN or POLLOUT */

    /* Makes the call once, without blocking, for what is not `done` yet. Gives a count or minus an
     * error, and may change the fields below. */
    long (*attempt)(struct io *);
    void *args;

    bool never_waits; /* as with MSG_DONTWAIT */
    size_t least;     /* go on until this much is done; 0 is content with any success */
    size_t done;
    weft_time until; /* when the socket's timeout ends; 0 until the kernel has been asked */
};

/* retry.c. Gives the total, or minus an error if nothing was done. */
long retry(struct io *io);
short events_now(int fd, short events);
int socket_option(int fd, int option); /* an int at SOL_SOCKET, or -1 */

/* Whether a call that has had to wait finds its socket shut for reading. Some sockets then go on
 * saying EAGAIN, and give the true result only to a blocking call, which can no longer block. */
bool is_shut_down(const struct io *io);

/* descriptor.c */
bool is_nonblocking(int fd);
bool is_storage(int fd); /* a file or device for which there is no readiness to wait for */

/* Runs the attempt with O_NONBLOCK set on io->fd, for calls that have no flag of their own. */
long without_blocking(struct io *io, long (*attempt)(struct io *));
