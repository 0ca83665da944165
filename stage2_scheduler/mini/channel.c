/* Channels: a ring of values, with one queue for those who need room and one for those who need a
 * value. */
#include "scheduler.h"

#include <weft/channel.h>

struct weft_channel {
    size_t value_size, capacity;
    pthread_mutex_t lock; /* guards the values and the rest */
    size_t sent, received;
    bool closed;
    struct wait_queue senders, receivers;
    char ring[];
};

weft_channel *weft_channel_create(size_t value_size, size_t capacity)
{
    if (value_size == 0 || value_size > WEFT_CHANNEL_VALUE_MAX || capacity == 0)
        return null_with(EINVAL);
    if (capacity > PTRDIFF_MAX / value_size)
        return null_with(ENOMEM);
    weft_channel *channel = malloc(sizeof *channel + capacity * value_size);
    if (channel)
        *channel = (weft_channel){.value_size = value_size, .capacity = capacity};
    return channel;
}

void weft_channel_destroy(weft_channel *channel)
{
    free(channel);
}

static char *slot(weft_channel *channel, size_t number)
{
    return channel->ring + number % channel->capacity * channel->value_size;
}

int weft_channel_send(weft_channel *channel, const void *value)
{
    int error = 0;
    pthread_mutex_lock(&channel->lock);
    while (channel->sent - channel->received == channel->capacity && !channel->closed && !error)
        error = wait_in(&channel->senders, &channel->lock);
    if (channel->closed) {
        error = EPIPE;
    } else if (channel->sent - channel->received < channel->capacity) {
        memcpy(slot(channel, channel->sent++), value, channel->value_size);
        wake_one(&channel->receivers);
        error = 0;
    }
    pthread_mutex_unlock(&channel->lock);
    return result_of(error);
}

int weft_channel_receive(weft_channel *channel, void *value)
{
    int error = 0;
    pthread_mutex_lock(&channel->lock);
    while (channel->received == channel->sent && !channel->closed && !error)
        error = wait_in(&channel->receivers, &channel->lock);
    if (channel->received < channel->sent) {
        memcpy(value, slot(channel, channel->received++), channel->value_size);
        wake_one(&channel->senders);
        error = 0;
    } else if (channel->closed) {
        error = EPIPE;
    }
    pthread_mutex_unlock(&channel->lock);
    return result_of(error);
}

void weft_channel_close(weft_channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    channel->closed = true;
    wake_all(&channel->senders);
    wake_all(&channel->receivers);
    pthread_mutex_unlock(&channel->lock);
}
