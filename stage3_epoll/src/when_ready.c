/* A wait on a descriptor that needs no fiber, and so no stack, until it is over.
 *
 * It is a timer that is set for the deadline. An event or a close sets it to fire at once. */
#include "slot.h"

#include <stdlib.h>
#include <weft/timer.h>

struct callback {
    struct fd_waiter waiter;
    weft_timer *timer;
    void (*fn)(void *, int);
    void *arg;
};

static void notify(struct fd_waiter *waiter)
{
    weft_timer_set(container_of(waiter, struct callback, waiter)->timer, 0, 0);
}

static void callback_free(struct callback *callback)
{
    weft_timer_destroy(callback->timer);
    free(callback);
}

static void callback_main(void *arg)
{
    struct callback *callback = arg;
    struct list *link = &callback->waiter.waiter.link;
    struct wait_lock *lock = wait_lock(&slot_find(callback->waiter.fd)->lock);
    bool notified = list_is_empty(link); /* which took it out of the queue */
    list_remove(link);
    wait_unlock(lock);

    weft_set_name("callback");
    callback->fn(callback->arg, was_closed(&callback->waiter) ? EBADF : notified ? 0 : ETIMEDOUT);
    callback_free(callback);
}

static int watch(weft_io io, struct fd_waiter *waiter)
{
    struct slot *slot = handle_lock(io);
    if (!slot)
        return EBADF;
    int error = slot_watch(slot, waiter, false);
    if (!error)
        list_append(&slot->waiters, &waiter->waiter.link);
    wait_unlock(&slot->lock);
    return error;
}

int weft_when_ready(weft_io io, int events, weft_time deadline, void (*fn)(void *, int), void *arg)
{
    fiber_self("weft_when_ready");
    struct callback *callback = malloc(sizeof *callback);
    if (!callback)
        return -1;
    *callback = (struct callback){
        {fd_of(io), (uint16_t)events, .notify = notify},
        weft_timer_create(callback_main, callback),
        fn,
        arg,
    };

    /* The timer belongs to this worker, so it cannot fire before we return. */
    weft_time now = weft_now(), delay = deadline > now ? deadline - now : 0;
    if (callback->timer)
        weft_timer_set(callback->timer, delay, 0);
    int error = callback->timer ? watch(io, &callback->waiter) : ENOMEM;
    if (error)
        callback_free(callback);
    return errno_result(error);
}
