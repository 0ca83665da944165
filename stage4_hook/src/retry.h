/* The loop that every call on a single descriptor shares. retry.c explains it. */
#pragma once

#include "hook.h"

#include <sys/uio.h>

/* One hooked call on one descriptor. */
struct io {
    struct call *call;
    int fd;
    short events; /* what it waits for: POLLIN or POLLOUT */

    /* Makes the system call once, without blocking, for the part that is not `done` yet. Returns a
     * count or a negative error, and may change the fields below. */
    long (*attempt)(struct io *);
    struct msghdr *message; /* the arguments of a read or write, as recvmsg or sendmsg has them */
    int flags;
    void *args; /* any other arguments */

    bool never_waits; /* as with MSG_DONTWAIT */
    mode_t type;      /* S_IFSOCK, S_IFIFO and so on, or 0 until the kernel has been asked */
    int broken_error; /* the call's error for a broken connection; 0 means ECONNRESET */
    size_t least;     /* go on until this much is done; if 0, any success ends the call */
    size_t done;      /* the sum of the attempts' results so far */
    weft_time until;  /* when the socket's timeout ends; 0 until the kernel has been asked */
};

/* retry.c. Returns the total, or a negative error if nothing was done. */
long retry(struct io *io);
short events_now(int fd, short events); /* what poll reports, without waiting */
int socket_option(int fd, int option);  /* an int at SOL_SOCKET, or -1 */

/* Whether the call has had to wait, and its socket is now shut down for reading. Some sockets then
 * still answer a non-blocking call with EAGAIN. Only a blocking call gets the true result, and it
 * is safe to make one, because it can no longer block. */
bool is_shut_down(const struct io *io);

/* descriptor.c */
bool is_nonblocking(int fd);
mode_t type_of(int fd); /* S_IFREG also for other things that are always ready */

/* Runs the attempt with O_NONBLOCK set on io->fd, for calls that have no flag of their own. */
long without_blocking(struct io *io, long (*attempt)(struct io *));

/* overdue.c. Returns the error for an overdue call that would wait, or 0 if it must wait anyway. */
int end_overdue(struct io *io);
bool is_connection(int fd);

/* transfer.c */
size_t total_size(const struct msghdr *message);

/* False for arguments with which readv and writev return at once, having done nothing. */
bool has_bytes(const struct iovec *parts, int count);

/* A copy of io->message that begins io->done bytes in, and may stop early. It may use `spare`. */
struct msghdr rest_of(const struct io *io, struct iovec *spare);

/* Whether a transfer that is partly done must stop because its connection has failed. */
bool connection_failed(const struct io *io);

/* read, readv, write or writev, on any kind of descriptor. */
ssize_t read_or_write(struct call *call, int fd, short events, const struct iovec *parts,
                      int count);

/* read.c and write.c: the attempts for a socket. */
long attempt_receive(struct io *io);
long attempt_send(struct io *io);
