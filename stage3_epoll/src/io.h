/* The retry loop that every call on a handle shares. */
#pragma once

#include "slot.h"

/* The arguments of a call. Each uses those that it has. */
struct io_args {
    void *data;
    size_t size;
    int flags; /* with MSG_DONTWAIT, the loop tries once */
    int call;  /* a system call's number, for an attempt that can make several */
    void *address;
    socklen_t address_size, *address_size_out;
};

/* A descriptor is drained if a call has just emptied it, and no event has come since. That holds
 * only for the worker that made the call: another worker's epoll may have an event that it has not
 * looked at yet. */
static inline bool is_drained(const struct slot *slot)
{
    return slot->drained_by == this_worker()->index;
}

static inline void mark_drained(struct slot *slot)
{
    atomic_store_explicit(&slot->drained_by, this_worker()->index, memory_order_relaxed);
}

/* Makes one system call, which does not block. Returns its result, or minus the error. */
typedef long io_attempt(struct slot *slot, int fd, const struct io_args *args);

/* Attempts until the result is not EAGAIN, waiting for `events` in between. Returns it, or -1 with
 * errno. */
ssize_t io_retry(weft_io io, short events, io_attempt *attempt, struct io_args args);
