/* A wait on a descriptor that needs no fiber, and so no stack, until it is over.
 *
 * The event, a close and the deadline may race. The winner is whoever takes the waiter out of the
 * slot's list. Events and closes come on any thread, so they send an errand to the worker that has
 * the alarm. */
#include "slot.h"

#include <stdlib.h>

struct callback {
    struct fd_waiter waiter;
    struct alarm alarm;
    struct errand errand;
    void (*fn)(void *, int);
    void *arg;
    int error;
};

static void callback_main(void *arg)
{
    struct callback *callback = arg;
    callback->fn(callback->arg, callback->error);
    free(callback);
    runtime_release();
}

static void launch(struct alarm *alarm)
{
    struct callback *callback = container_of(alarm, struct callback, alarm);
    struct poller *poller = callback->waiter.poller;
    heap_remove(&poller->alarms, alarm);
    if (!poller_spawn(poller, callback_main, callback, "callback")) {
        alarm->ring = launch;
        if (heap_add(&poller->alarms, alarm, weft_after(SPAWN_RETRY)) != 0)
            poller_send(poller, &callback->errand);
    }
}

static void run_errand(struct errand *errand)
{
    launch(&container_of(errand, struct callback, errand)->alarm);
}

static void notify(struct fd_waiter *waiter, int error)
{
    struct callback *callback = container_of(waiter, struct callback, waiter);
    callback->error = error;
    poller_send(waiter->poller, &callback->errand);
}

static void expire(struct alarm *alarm)
{
    struct callback *callback = container_of(alarm, struct callback, alarm);
    struct slot *slot = slot_find(callback->waiter.fd);
    spin_lock(&slot->lock);
    if (!list_is_empty(&callback->waiter.link)) {
        list_remove(&callback->waiter.link);
        notify(&callback->waiter, ETIMEDOUT);
    }
    spin_unlock(&slot->lock);
}

static int watch(weft_io io, struct callback *callback)
{
    struct slot *slot = handle_lock(io);
    if (!slot)
        return EBADF;
    int error = slot_watch(slot, &callback->waiter);
    spin_unlock(&slot->lock);
    return error;
}

int weft_when_ready(weft_io io, int events, weft_time deadline, void (*fn)(void *, int), void *arg)
{
    fiber_self("weft_when_ready");
    int error = pollers_start();
    if (error)
        return errno_result(error);
    struct callback *callback = malloc(sizeof *callback);
    if (!callback)
        return -1;
    *callback = (struct callback){
        .waiter = {.fd = fd_of(io), .events = (uint16_t)events, .notify = notify},
        .alarm.ring = expire,
        .errand.run = run_errand,
        .fn = fn,
        .arg = arg,
    };

    /* Alarms and errands run on this worker, so neither can come before we return. */
    struct heap *alarms = &this_poller()->alarms;
    if (deadline != WEFT_FOREVER)
        error = heap_add(alarms, &callback->alarm, deadline);
    if (error || (error = watch(io, callback))) {
        heap_remove(alarms, &callback->alarm);
        free(callback);
        return errno_result(error);
    }
    runtime_hold();
    return 0;
}
