/* What the calls that move bytes have in common. */
#pragma once

#include "retry.h"

#include <sys/uio.h>

/* The arguments of any of them, in the form that recvmsg and sendmsg take. */
struct transfer {
    struct msghdr *message;
    int flags;
};

/* transfer.c */
size_t total_size(const struct msghdr *message);

/* False for arguments with which readv and writev return at once, having done nothing. */
bool has_bytes(const struct iovec *parts, int count);

/* A copy of `message` that begins `done` bytes in, and may stop early. It may point to `spare`. */
struct msghdr rest_of(const struct msghdr *message, size_t done, struct iovec *spare);

/* Whether a transfer that is partly done must stop because its connection has failed. */
bool connection_failed(const struct io *io);

/* An attempt to read or write, as io->events says, something that is not a socket. */
long attempt_file(struct io *io);
