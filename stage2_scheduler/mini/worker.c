/* Workers: each runs the fibers of its own queue, steals when that is empty, and then sleeps.
 *
 * A wake-up cannot be lost, because the two sides take their steps in opposite orders:
 *
 *     who brings work:  puts the fiber in a queue, then looks at `idle`
 *     the worker:       sets `idle`, then looks in the queues
 *
 * Whichever comes second sees what the first has done. */
#include "scheduler.h"

enum { POLL_INTERVAL = 64 }; /* a busy worker looks for events after this many turns */

struct worker workers[WEFT_WORKERS_MAX];
_Thread_local struct worker *this_worker;

static void wake_if_idle(struct worker *worker)
{
    if (worker != this_worker && atomic_exchange(&worker->idle, false))
        backend_interrupt(worker);
}

/* Waking only one would be cheaper, but that one might find other work and leave ours. */
void wake_idle_workers(void)
{
    for (int i = 0; i < weft_worker_count(); i++)
        wake_if_idle(&workers[i]);
}

void worker_enqueue(struct worker *worker, weft_fiber *fiber)
{
    pthread_mutex_lock(&worker->lock);
    TAILQ_INSERT_TAIL(&worker->ready, fiber, link);
    worker->stealable += fiber->stealable;
    pthread_mutex_unlock(&worker->lock);
    wake_if_idle(worker);
}

/* Takes the oldest fiber in the owner's queue that this worker may run, if there is one. */
static weft_fiber *take_from(struct worker *owner)
{
    weft_fiber *fiber = NULL;
    pthread_mutex_lock(&owner->lock);
    if (owner == this_worker || owner->stealable > 0)
        fiber = TAILQ_FIRST(&owner->ready);
    while (fiber && owner != this_worker && !fiber->stealable)
        fiber = TAILQ_NEXT(fiber, link);
    if (fiber) {
        TAILQ_REMOVE(&owner->ready, fiber, link);
        owner->stealable -= fiber->stealable;
        fiber->stealable = false;
    }
    pthread_mutex_unlock(&owner->lock);
    return fiber;
}

static weft_fiber *steal_or_sleep(struct worker *worker)
{
    weft_fiber *fiber = NULL;
    int count = weft_worker_count();
    worker->idle = true;
    for (int i = 0; i < count && !fiber; i++)
        fiber = take_from(&workers[(worker->index + i) % count]);
    if (!fiber && alive > 0)
        backend_poll(worker, true);
    worker->idle = false;
    return fiber;
}

static void run_fiber(struct worker *worker, weft_fiber *fiber)
{
    fiber->worker = worker;
    worker->running = fiber;
    errno = fiber->saved_errno;
    weft_coro_resume(fiber->coro);
    fiber->saved_errno = errno;
    worker->running = NULL;

    /* A fiber cannot free the stack that it stands on, so its worker does. */
    if (weft_coro_state(fiber->coro) == WEFT_CORO_DONE)
        fiber_end(fiber);
}

void *worker_main(void *worker)
{
    this_worker = worker;
    for (unsigned turn = 1; alive > 0; turn++) {
        weft_fiber *fiber = take_from(worker);
        if (!fiber)
            fiber = steal_or_sleep(worker);
        if (fiber)
            run_fiber(worker, fiber);
        if (turn % POLL_INTERVAL == 0)
            backend_poll(worker, false);
    }
    this_worker = NULL;
    return NULL;
}

int weft_worker_index(void)
{
    return this_worker ? this_worker->index : -1;
}
