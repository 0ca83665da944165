/* The retry loop that every call on a handle shares. */
#pragma once

#include "slot.h"

/* The arguments of a call. Each uses those that it has. */
struct io_args {
    void *data;
    size_t size;
    int flags; /* with MSG_DONTWAIT, the loop tries once */
    void *address;
    socklen_t address_size, *address_size_out;
};

/* Makes one system call, which does not block. Returns its result, or minus the error. */
typedef long io_attempt(struct slot *slot, int fd, const struct io_args *args);

/* Attempts until the result is not EAGAIN, waiting in between. Returns it, or -1 with errno. */
ssize_t io_retry(weft_io io, enum direction direction, io_attempt *attempt, struct io_args args);
