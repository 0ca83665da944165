/* The loop that every call on a single descriptor shares. src/retry.c explains it. */
#pragma once

#include "hook.h"

#include <sys/uio.h>

struct io {
    struct call *call;
    int fd;
    short events; /* what it waits for: POLLIN or POLLOUT */

    /* Makes the call once, without blocking, for what is not `done` yet. Gives a count or minus an
     * error, and may change the fields below. */
    long (*attempt)(struct io *);
    struct msghdr *message; /* the arguments of a read or write, as recvmsg or sendmsg has them */
    int flags;
    void *args; /* any other arguments */

    bool never_waits; /* as with MSG_DONTWAIT */
    mode_t type;      /* S_IFSOCK, S_IFIFO and so on, or 0 until the kernel has been asked */
    int broken_error; /* how it says that the connection is broken, if not by ECONNRESET */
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
mode_t type_of(int fd); /* S_IFREG stands for all that has no readiness to wait for */

/* Runs the attempt with O_NONBLOCK set on io->fd, for calls that have no flag of their own. */
long without_blocking(struct io *io, long (*attempt)(struct io *));

/* overdue.c. Gives the error for an overdue call that would wait, or 0 if it has to go on. */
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
