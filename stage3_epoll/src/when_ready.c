/* A wait on a descriptor that needs no fiber, and so no stack, until it is over.
 *
 * The event, a close and the deadline may race. The winner is whoever takes the waiter out of the
 * slot's queue. It may be on any thread, so it posts a message to the worker that has the timer. */
#include "slot.h"

#include <stdlib.h>

/* A server has one of these for each idle connection, so it is kept small: the waiter's `data` is
 * the function's argument, and `chosen` says that the wait ended in time. */
struct callback {
    struct fd_waiter entry;
    struct timer timer;
    struct message over;
    void (*fn)(void *, int);
};

static void callback_main(void *arg)
{
    struct callback *callback = arg;
    int error = callback->entry.waiter.chosen ? 0 : ETIMEDOUT;
    callback->fn(callback->entry.waiter.data, was_closed(&callback->entry) ? EBADF : error);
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
    wait_unlock(wait_lock(&slot_find(callback->entry.fd)->lock));
    run_backend.remove_timer(this_worker(), &callback->timer);
    start_fiber(&callback->timer);
}

static void notify(struct fd_waiter *entry)
{
    entry->waiter.chosen = true;
    worker_post(&runtime.workers[entry->worker],
                &container_of(entry, struct callback, entry)->over);
}

static void deadline_passed(struct timer *timer)
{
    struct callback *callback = container_of(timer, struct callback, timer);
    struct list *link = &callback->entry.waiter.link;
    /* An event wakes one waiter at a time, so ours may have come in time and not reached us yet. */
    bool ready = poll_now(callback->entry.fd, (int)callback->entry.events) > 0;
    struct wait_lock *lock = wait_lock(&slot_find(callback->entry.fd)->lock);
    if (!list_is_empty(link)) {
        list_remove(link);
        callback->entry.waiter.chosen = ready;
        worker_post(this_worker(), &callback->over);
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
        .entry = {fd_of(io), (uint16_t)events, .worker = worker->index, .notify = notify,
                  .waiter.data = arg},
        .timer = {.when = deadline < 0 ? 0 : deadline, .expire = deadline_passed},
        .over.run = wait_is_over,
        .fn = fn,
    };
    int error = watch(io, &callback->entry);
    if (error) {
        free(callback);
        return errno_result(error);
    }
    /* The message runs on this worker, so it cannot come before we return. */
    run_backend.add_timer(worker, &callback->timer);
    runtime_hold();
    return 0;
}
