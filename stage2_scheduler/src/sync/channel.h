/* What channel.c and select.c share. */
#pragma once

#include <weft/channel.h>
#include <weft/internal/waiters.h>

struct weft_channel {
    struct spinlock lock; /* guards the rest */
    bool closed;
    size_t value_size, capacity;
    size_t first, count; /* the used part of `buffer`, which is a ring */
    struct list senders, receivers;
    char buffer[];
};

/* A parked send or receive. */
struct transfer {
    struct waiter waiter;
    void *value;
};

/* Sends or receives if that needs no wait. The caller holds the lock, and afterwards wakes
 * `*partner`, which may be NULL. Returns 0, EPIPE or EAGAIN. */
int channel_attempt(weft_channel *channel, bool send, void *value, struct waiter **partner);
