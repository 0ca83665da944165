/* Channels: queues that copy values of one size from fiber to fiber, in order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <weft/api.h>

WEFT_API_BEGIN

#define WEFT_CHANNEL_VALUE_MAX 65536 /* bytes; send a pointer to anything larger */
#define WEFT_SELECT_MAX 64

typedef struct weft_channel weft_channel;

/* Makes a channel that buffers `capacity` values. If that is 0, each send waits for a receiver. If
 * `value_size` is 0, the values carry no data, and their pointers may be NULL.
 * Errors: EINVAL (values too large), ENOMEM. */
weft_channel *weft_channel_create(size_t value_size, size_t capacity);

/* Frees a channel on which no fiber waits. NULL is ignored. */
void weft_channel_destroy(weft_channel *channel);

/* Waits until the value is received or buffered. Fails with EPIPE if the channel is closed. */
int weft_channel_send(weft_channel *channel, const void *value);

/* Waits for a value. Fails with EPIPE once the channel is closed and its buffer is empty. */
int weft_channel_receive(weft_channel *channel, void *value);

/* The same, but they fail with EAGAIN instead of waiting. Any thread may call them. */
int weft_channel_try_send(weft_channel *channel, const void *value);
int weft_channel_try_receive(weft_channel *channel, void *value);

/* Closes the channel: every waiting call and every later send fails with EPIPE. Any thread may call
 * it, and more than once. */
void weft_channel_close(weft_channel *channel);

/* One send or receive, of those that weft_select chooses from. */
struct weft_select_case {
    weft_channel *channel; /* NULL leaves the case out */
    bool send;             /* false to receive */
    void *value;
    bool closed; /* set by weft_select if it chose this case because the channel is closed */
};

/* Waits until one case can go ahead, does that one alone, and returns its index. Among cases that
 * are ready it chooses at random. Fails with EINVAL for more than WEFT_SELECT_MAX cases. */
int weft_select(struct weft_select_case *cases, int count);

/* The same, but it fails with EAGAIN instead of waiting. Any thread may call it. */
int weft_try_select(struct weft_select_case *cases, int count);

WEFT_API_END
