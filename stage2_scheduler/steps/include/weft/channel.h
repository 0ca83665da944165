/* Channels: queues that copy values of one size from fiber to fiber.
 *
 * Any number of fibers may send and receive. Each value that was sent is received exactly once, and
 * values leave in the order in which they entered. A call that fails has moved no value.
 */
#pragma once

#include <stddef.h>

/* ---- Step 2.2 ---- */

#define WEFT_CHANNEL_VALUE_MAX 65536 /* bytes */

typedef struct weft_channel weft_channel;

/* Makes a channel with room for `capacity` values of `value_size` bytes. The caller gives 1 or more
 * for both. Errors: EINVAL (`value_size` is over WEFT_CHANNEL_VALUE_MAX), ENOMEM. */
weft_channel *weft_channel_create(size_t value_size, size_t capacity);

/* Frees a channel, once every call on it has returned. NULL is ignored. */
void weft_channel_destroy(weft_channel *channel);

/* Waits until there is room, and copies the value in. Returns 0.
 * Errors: EPIPE (the channel is closed, or was closed during the wait). */
int weft_channel_send(weft_channel *channel, const void *value);

/* Waits until there is a value, and copies it out. Returns 0.
 * Errors: EPIPE (the channel is closed, and no value is left in it). */
int weft_channel_receive(weft_channel *channel, void *value);

/* Says that no more values will be sent. Every call that waits on the channel then ends. A channel
 * may be closed more than once. */
void weft_channel_close(weft_channel *channel);
