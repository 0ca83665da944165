/* A wait on a descriptor that needs no fiber, and so no stack, until it is over.
 *
 * The event, a close and the deadline may race. The winner is whoever takes the waiter out of the
 * slot's queue. It may be on any thread, so it posts a message to the worker that has the timer. */
#include "slot.h"

#include <stdlib.h>

struct callback {
    struct fd_waiter waiter;
    struct timer timer;
    struct message over;
    struct worker *worker;
    void (*fn)(void *, int);
    void *arg;
    int error;
};

static void callback_main(void *arg)
{
    struct callback *callback = arg;
    callback->fn(callback->arg, was_closed(&callback->waiter) ? EBADF : callback->error);
    free(callback);
}

static void start_fiber(struct timer *timer)
{
    struct callback *callback = container_of(timer, struct callback, timer);
    timer->expire = start_fiber;
    if (spawn_or_retry("callback", 0, callback_main, callback, timer))
        runtime_release();
}

static void wait_is_over(struct message *message)
{
    struct callback *callback = container_of(message, struct callback, over);
    /* Whoever posted this may use the waiter until it unlocks the slot, so wait for that. */
    wait_unlock(wait_lock(&slot_find(callback->waiter.fd)->lock));
    run_backend.remove_timer(callback->worker, &callback->timer);
    start_fiber(&callback->timer);
}

static void notify(struct fd_waiter *waiter)
{
    struct callback *callback = container_of(waiter, struct callback, waiter);
    worker_post(callback->worker, &callback->over);
}

static void deadline_passed(struct timer *timer)
{
    struct callback *callback = container_of(timer, struct callback, timer);
    struct list *link = &callback->waiter.waiter.link;
    /* An event wakes one waiter at a time, so ours may have come in time and not reached us yet. */
    bool ready = poll_now(callback->waiter.fd, (int)callback->waiter.events) > 0;
    struct wait_lock *lock = wait_lock(&slot_find(callback->waiter.fd)->lock);
    if (!list_is_empty(link)) {
        list_remove(link);
        callback->error = ready ? 0 : ETIMEDOUT;
        notify(&callback->waiter);
    }
    wait_unlock(lock);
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
    struct worker *worker = fiber_self("weft_when_ready")->worker;
    struct callback *callback = malloc(sizeof *callback);
    if (!callback)
        return -1;
    *callback = (struct callback){
        .waiter = {.fd = fd_of(io), .events = (uint16_t)events, .notify = notify},
        .timer = {.when = deadline < 0 ? 0 : deadline, .expire = deadline_passed},
        .over.run = wait_is_over,
        .worker = worker,
        .fn = fn,
        .arg = arg,
    };
    int error = watch(io, &callback->waiter);
    if (error) {
        free(callback);
        return errno_result(error);
    }
    /* The message runs on this worker, so it cannot come before we return. */
    run_backend.add_timer(worker, &callback->timer);
    runtime_hold();
    return 0;
}
