/* What channel.c and select.c share. */
#pragma once

#include <weft/channel.h>
#include <weft/internal/wait.h>

/* lock_object(channel) guards it. A waiter's data is the address of its value. */
struct weft_channel {
    bool closed;
    size_t value_size, capacity;
    size_t first, count; /* the used part of `buffer`, which is a ring */
    struct list senders, receivers;
    char buffer[];
};

/* Sends or receives if that needs no wait. Call it with the lock held. Gives 0, EPIPE or EAGAIN. */
int channel_attempt(weft_channel *channel, bool send, void *value);
