/* A fiber's life: spawn, yield, park, and its end. */
#include "scheduler.h"

/* A coroutine that a fiber has resumed is not the fiber: its yield would not reach the worker. */
weft_fiber *weft_self(void)
{
    weft_fiber *fiber = this_worker ? this_worker->running : NULL;
    return fiber && fiber->coro == weft_coro_self() ? fiber : NULL;
}

weft_fiber *fiber_self(void)
{
    weft_fiber *self = weft_self();
    require(self, "only a fiber can wait or yield");
    return self;
}

weft_fiber *fiber_spawn(struct worker *worker, void (*fn)(void *), void *arg, bool stealable)
{
    weft_coro *coro = weft_coro_create(fn, arg, 0);
    if (!coro)
        return NULL;
    weft_fiber *fiber = ++alive <= FIBERS_MAX ? malloc(sizeof *fiber) : NULL;
    if (!fiber) {
        alive--;
        weft_coro_destroy(coro);
        return null_with(ENOMEM);
    }
    *fiber = (weft_fiber){.coro = coro, .stealable = stealable, .deadline = NO_DEADLINE};
    worker_enqueue(worker, fiber);
    wake_idle_workers();
    return fiber;
}

weft_fiber *weft_spawn(void (*fn)(void *), void *arg)
{
    return this_worker ? fiber_spawn(this_worker, fn, arg, true) : null_with(ESRCH);
}

int weft_yield(void)
{
    worker_enqueue(this_worker, fiber_self());
    weft_coro_yield();
    return 0;
}

/* A fiber is freed when it has ended and is detached. Whichever happens second frees it. */
static void unlock_and_free_if_unused(weft_fiber *fiber)
{
    bool unused = fiber->ended && fiber->detached;
    pthread_mutex_unlock(&fiber->lock);
    if (unused)
        free(fiber);
}

void fiber_end(weft_fiber *fiber)
{
    weft_coro_destroy(fiber->coro);
    pthread_mutex_lock(&fiber->lock);
    fiber->ended = true;
    wake_one(&fiber->joiner);
    unlock_and_free_if_unused(fiber);
    run_release();
}

int weft_detach(weft_fiber *fiber)
{
    pthread_mutex_lock(&fiber->lock);
    fiber->detached = true;
    unlock_and_free_if_unused(fiber);
    return 0;
}

int weft_join(weft_fiber *fiber)
{
    int error = 0;
    pthread_mutex_lock(&fiber->lock);
    while (!fiber->ended && !error)
        error = wait_in(&fiber->joiner, &fiber->lock);
    bool joined = fiber->detached = fiber->ended;
    unlock_and_free_if_unused(fiber);
    return joined ? 0 : result_of(error);
}

int weft_park(void)
{
    weft_fiber *self = fiber_self();
    int error = 0;
    pthread_mutex_lock(&self->lock);
    while (!self->wake_kept && !error)
        error = wait_in(&self->parked, &self->lock);
    if (!error)
        self->wake_kept = false;
    pthread_mutex_unlock(&self->lock);
    return result_of(error);
}

void weft_wake(weft_fiber *fiber)
{
    pthread_mutex_lock(&fiber->lock);
    fiber->wake_kept = true;
    wake_one(&fiber->parked);
    pthread_mutex_unlock(&fiber->lock);
}
