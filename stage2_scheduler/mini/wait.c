/* The one way to wait. It works like a condition variable, and is used like one:
 *
 *     lock;  while (!condition && !error) error = wait_in(&queue, &lock);  unlock;
 *
 * If the condition holds at the end, the caller must go ahead even after an error. It may have been
 * given the only wake_one, and nobody else would then use what has come. */
#include "scheduler.h"

/* It lives on the stack of the fiber that waits. */
struct waiter {
    TAILQ_ENTRY(waiter) link;
    weft_fiber *fiber;
    bool queued;
};

/* Several threads may try to end one wait. The exchange lets exactly one of them do it. */
void fiber_wake(weft_fiber *fiber)
{
    if (atomic_exchange(&fiber->waiting, false))
        worker_enqueue(fiber->worker, fiber);
}

int wait_in(struct wait_queue *queue, pthread_mutex_t *lock)
{
    struct waiter waiter = {.fiber = fiber_self(), .queued = true};
    if (TAILQ_EMPTY(queue))
        TAILQ_INIT(queue);
    TAILQ_INSERT_TAIL(queue, &waiter, link);
    waiter.fiber->waiting = true; /* before the unlock, after which a waker may come at once */
    pthread_mutex_unlock(lock);

    int error = backend_suspend(waiter.fiber);

    pthread_mutex_lock(lock);
    if (waiter.queued)
        TAILQ_REMOVE(queue, &waiter, link);
    return error;
}

/* Wakes the oldest waiter and returns it, or NULL. The caller holds the queue's lock. */
weft_fiber *wake_one(struct wait_queue *queue)
{
    struct waiter *waiter = TAILQ_FIRST(queue);
    if (!waiter)
        return NULL;
    TAILQ_REMOVE(queue, waiter, link);
    waiter->queued = false;
    fiber_wake(waiter->fiber);
    return waiter->fiber;
}

void wake_all(struct wait_queue *queue)
{
    while (wake_one(queue))
        continue;
}
