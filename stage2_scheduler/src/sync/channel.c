/* Channels.
 *
 * Of a sender and a receiver, the one that comes first parks. The one that comes second wakes it
 * and copies the value. So a wait that fails has moved no value, and after a wait that succeeds
 * there is nothing left to do. Receivers wait only while the buffer is empty, and senders while it
 * is full. */
#include "channel.h"
#include "../fast_return.h"

#include <stdlib.h>
#include <string.h>

weft_channel *weft_channel_create(size_t value_size, size_t capacity)
{
    if (value_size > WEFT_CHANNEL_VALUE_MAX) {
        errno = EINVAL;
        return NULL;
    }
    if (value_size > 0 && capacity > SIZE_MAX / 2 / value_size) {
        errno = ENOMEM;
        return NULL;
    }
    weft_channel *channel = malloc(sizeof *channel + value_size * capacity);
    if (channel) {
        *channel = (weft_channel){.value_size = value_size, .capacity = capacity};
        list_init(&channel->senders);
        list_init(&channel->receivers);
    }
    return channel;
}

void weft_channel_destroy(weft_channel *channel)
{
    if (!channel)
        return;
    require_no_waiters(channel, &channel->senders, "channel");
    require_no_waiters(channel, &channel->receivers, "channel");
    free(channel);
}

static void copy(const weft_channel *channel, void *to, const void *from)
{
    if (channel->value_size == sizeof(void *)) /* the usual size; this compiles to two moves */
        memcpy(to, from, sizeof(void *));
    else if (channel->value_size > 0)
        memcpy(to, from, channel->value_size);
}

static void buffer_put(weft_channel *channel, const void *value)
{
    size_t last = (channel->first + channel->count++) % channel->capacity;
    copy(channel, channel->buffer + last * channel->value_size, value);
}

static void buffer_take(weft_channel *channel, void *value)
{
    copy(channel, value, channel->buffer + channel->first * channel->value_size);
    channel->first = (channel->first + 1) % channel->capacity;
    channel->count--;
}

static int attempt_send(weft_channel *channel, const void *value)
{
    struct waiter *receiver = wake_first(&channel->receivers, 0);
    if (receiver)
        copy(channel, receiver->data, value);
    else if (channel->closed)
        return EPIPE;
    else if (channel->count < channel->capacity)
        buffer_put(channel, value);
    else
        return EAGAIN;
    return 0;
}

static int attempt_receive(weft_channel *channel, void *value)
{
    struct waiter *sender = wake_first(&channel->senders, 0);
    if (channel->count > 0) {
        buffer_take(channel, value);
        if (sender)
            buffer_put(channel, sender->data);
    } else if (sender) {
        copy(channel, value, sender->data);
    } else {
        return channel->closed ? EPIPE : EAGAIN;
    }
    return 0;
}

int channel_attempt(weft_channel *channel, bool send, void *value)
{
    return send ? attempt_send(channel, value) : attempt_receive(channel, value);
}

/* Sends or receives. If `self` is NULL, it fails with EAGAIN instead of waiting. */
static int exchange(weft_channel *channel, bool send, void *value, weft_fiber *self)
{
    static const struct wait_kind sending = {.name = "channel send"};
    static const struct wait_kind receiving = {.name = "channel receive"};
    int error = self ? checkpoint(self) : 0;
    if (error)
        return errno_result(error);

    struct wait_lock *lock = lock_object(channel);
    error = channel_attempt(channel, send, value);
    if (error != EAGAIN || !self) {
        wait_unlock(lock);
        return errno_result(error);
    }
    struct list *queue = send ? &channel->senders : &channel->receivers;
    note_caller(self);
    error = wait_with_data(self, queue, lock, send ? &sending : &receiving, channel, value);
    return fast_return(self, errno_result(error));
}

HOT_PATH int weft_channel_send(weft_channel *channel, const void *value)
{
    return exchange(channel, true, (void *)value, running_fiber("weft_channel_send"));
}

HOT_PATH int weft_channel_receive(weft_channel *channel, void *value)
{
    return exchange(channel, false, value, running_fiber("weft_channel_receive"));
}

int weft_channel_try_send(weft_channel *channel, const void *value)
{
    return exchange(channel, true, (void *)value, NULL);
}

int weft_channel_try_receive(weft_channel *channel, void *value)
{
    return exchange(channel, false, value, NULL);
}

void weft_channel_close(weft_channel *channel)
{
    struct wait_lock *lock = lock_object(channel);
    channel->closed = true;
    wake_all(&channel->receivers, EPIPE);
    wake_all(&channel->senders, EPIPE);
    wait_unlock(lock);
}
