/* The loop that every call on a single descriptor shares. retry.c explains it. */
#pragma once

#include "hook.h"

#include <sys/uio.h>

/* One hooked call on one descriptor. */
struct io {
    int fd;
    short events; /* what it waits for: POLLIN or POLLOUT */

    /* Makes the system call once, without blocking, for the part that is not `done` yet. Returns a
     * count or a negative error, and may change the fields below. */
    long (*attempt)(struct io *);
    const struct msghdr *message; /* the arguments of a read or write, as sendmsg has them */
    int flags;
    struct msghdr *results; /* NULL, or where recvmsg's results go */
    long args[3];           /* the arguments of any other call, after the descriptor */

    bool never_waits; /* as with MSG_DONTWAIT */
    bool shut_down;   /* the next attempt must be a blocking one; see wait_for_descriptor */
    int pending;      /* for connect: the first attempt's "not yet", such as EINPROGRESS, or 0 */
    mode_t type;      /* S_IFSOCK, S_IFIFO and so on, or 0 until the kernel has been asked */
    size_t least;     /* go on until this much is done; if 0, any success ends the call */
    size_t done;      /* the sum of the attempts' results so far */
    weft_time until;  /* when the socket's timeout ends; 0 until the kernel has been asked */
    struct call call;
};

/* retry.c. Makes the whole call, and returns what libc would. */
long retry(struct io *io);
short events_now(int fd, short events); /* what poll reports, without waiting */
int socket_option(int fd, int option);  /* an int at SOL_SOCKET, or -1 */

/* descriptor.c */
bool is_nonblocking(int fd);
mode_t type_of(int fd); /* S_IFREG also for other things that are always ready */

/* Makes the system call `number` with io->fd and io->args, while O_NONBLOCK is set. */
long without_blocking(const struct io *io, long number);

/* overdue.c. Returns the error for an overdue call that would wait, or 0 if it must wait anyway. */
int end_overdue(struct io *io);
bool is_connection(int fd);

/* transfer.c */
size_t total_size(const struct msghdr *message);

/* A copy of io->message that begins io->done bytes in, and may stop early. It may use `spare`. */
struct msghdr rest_of(const struct io *io, struct iovec *spare);

/* Whether a transfer that is partly done must stop because its connection has failed. */
bool connection_failed(const struct io *io);

/* receive.c and send.c: the attempts on a socket. */
long attempt_receive(struct io *io);
long attempt_send(struct io *io);
