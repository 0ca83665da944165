/* The run loop. Each worker runs it on its thread's own stack, and a fiber always switches back to
 * it, never straight to another fiber. So the loop can do what a fiber cannot safely do while it
 * stands on its stack: offer it to other workers, or free it. */
#include "scheduler.h"

static _Thread_local struct worker *bound_worker;

void worker_bind(struct worker *worker)
{
    bound_worker = worker;
}

/* These three are never inlined. A caller would keep the thread-local's address across a switch,
 * after which it may be another thread's. */
__attribute__((noinline)) struct worker *this_worker(void)
{
    return bound_worker;
}

__attribute__((noinline)) weft_fiber *weft_self(void)
{
    return bound_worker ? bound_worker->running : NULL;
}

__attribute__((noinline)) weft_fiber *fiber_self(const char *call)
{
    if (!bound_worker || !bound_worker->running)
        panic("%s must be called on a fiber, inside weft_run", call);
    return bound_worker->running;
}

int weft_worker_index(void)
{
    struct worker *worker = this_worker();
    return worker ? worker->index : -1;
}

/* Runs the fiber until it yields, parks or ends. */
static void run_fiber(struct worker *self, weft_fiber *fiber)
{
    fiber->worker = self;
    fiber->movable = fiber->migratable;
    atomic_store_explicit(&fiber->state, WEFT_FIBER_RUNNING, memory_order_relaxed);
    self->running = fiber;
    self->budget = CALL_BUDGET;

    note_event(EVENT_RUN, fiber, NULL);
    errno = fiber->saved_errno;
    weft_coro_resume(&fiber->coro);
    fiber->saved_errno = errno;
    note_event(EVENT_STOP, fiber, NULL);

    self->running = NULL;
}

/* Deals with a fiber that has just come off its stack. */
static void put_away(struct worker *self, weft_fiber *fiber)
{
    if (fiber->coro.state == WEFT_CORO_DONE) {
        fiber_bury(fiber);
    } else if (fiber->state == WEFT_FIBER_RUNNING) {
        /* It did not park, so it yielded. */
        atomic_store_explicit(&fiber->state, WEFT_FIBER_READY, memory_order_relaxed);
        queue_push(self, fiber);
    } else if (fiber->deadline != WEFT_FOREVER) {
        int error = runtime.backend->arm(self, fiber);
        if (error)
            fiber_wake(fiber, error);
    } else if (fiber->blocker) {
        note_event(EVENT_BLOCK, fiber, NULL);
    }
}

void worker_defer(void (*fn)(void))
{
    struct worker *self = this_worker();
    self->deferred = fn;
    runtime.backend->interrupt(self);
}

void worker_poll(struct worker *self, bool wait)
{
    self->until_poll = POLL_INTERVAL;
    runtime.backend->poll(self, wait);
    if (self->deferred)
        atomic_exchange(&self->deferred, NULL)();
}

void worker_loop(struct worker *self)
{
    note_event(EVENT_WORKER_BEGIN, NULL, NULL);
    while (!runtime.stopping) {
        /* Fibers that are always ready must not shut out those that wait for something. */
        if (--self->until_poll < 0) {
            worker_poll(self, false);
            note_event(EVENT_POLL, NULL, NULL);
        }
        if (self->inbox_count > 0)
            read_inbox(self);

        note_event(EVENT_PICK, NULL, NULL);
        weft_fiber *fiber = queue_pop(self);
        if (fiber) {
            run_fiber(self, fiber);
            put_away(self, fiber);
        } else if (!queue_steal(self)) {
            idle_sleep(self);
        }
    }
    note_event(EVENT_WORKER_END, NULL, NULL);
}

/* Switches from the fiber, or a coroutine inside it, to the run loop. Returns 0. */
int switch_to_worker(weft_fiber *self)
{
    if (self->before_park) {
        bool no_park = self->no_park;
        self->no_park = true;
        self->before_park(self->before_park_arg);
        self->no_park = no_park;
    }
    return coro_suspend(&self->coro);
}

int weft_yield(void)
{
    return switch_to_worker(fiber_self("weft_yield"));
}

void spend_budget(weft_fiber *self)
{
    if (--self->worker->budget < 0 && self->no_yield == 0) {
        self->worker->until_poll = 0; /* that was a long turn */
        switch_to_worker(self);
    }
}
