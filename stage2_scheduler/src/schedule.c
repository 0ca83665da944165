/* The run queues, and the switch from one fiber to the next.
 *
 * A run queue holds fibers that are ready to run, and each worker has two. `local` is for fibers
 * that must run on this worker. No other thread touches it, so it needs no lock. `shared` is for
 * fibers that may run anywhere: new ones and migratable ones. Idle workers steal from it. A fiber
 * gets a number, its ticket, when it enters either queue, and the lower ticket runs first. So the
 * two act as one first-in, first-out queue.
 *
 * A fiber that stops takes the next one from the queue and switches straight to it. Until that
 * switch is done, the old fiber is still using its stack. Another worker must not run it yet, and
 * nobody may free it. So the code that runs next queues or frees it, in put_away_previous.
 *
 * If no fiber is ready, or there is other work, the switch goes to the loop in worker.c instead. */
#include "scheduler.h"

_Thread_local struct worker *bound_worker;

/* this_worker, weft_self and fiber_self are never inlined. The caller could keep the address of
 * bound_worker across a switch, and after the switch it may be on another thread. */
__attribute__((noinline)) struct worker *this_worker(void)
{
    return bound_worker;
}

__attribute__((noinline)) weft_fiber *weft_self(void)
{
    return bound_worker ? bound_worker->running : NULL;
}

static inline weft_fiber *running_fiber(const char *call)
{
    if (!bound_worker || !bound_worker->running)
        panic("%s must be called on a fiber, inside weft_run", call);
    return bound_worker->running;
}

__attribute__((noinline)) weft_fiber *fiber_self(const char *call)
{
    return running_fiber(call);
}

static weft_fiber *fiber_at(struct list *link)
{
    return link ? container_of(link, weft_fiber, link) : NULL;
}

/* Puts a fiber in the shared queue of a worker. Any thread may call it. */
void queue_share(struct worker *worker, weft_fiber *fiber)
{
    spin_lock(&worker->lock);
    fiber->ticket = worker->tickets;
    list_append(&worker->shared, &fiber->link);
    int count = worker->shared_count + 1;
    atomic_store_explicit(&worker->shared_count, count, memory_order_relaxed);
    spin_unlock(&worker->lock);

    bool next_to_run =
        worker == this_worker() && !worker->running && count == 1 && list_is_empty(&worker->local);
    if (!next_to_run)
        wake_a_thief();
}

inline void queue_push(struct worker *self, weft_fiber *fiber)
{
    if (RARELY(fiber->stealable)) {
        queue_share(self, fiber);
        return;
    }
    fiber->ticket = self->tickets;
    atomic_store_explicit(&self->tickets, fiber->ticket + 1, memory_order_relaxed);
    list_append(&self->local, &fiber->link);
}

/* Takes the first shared fiber, if it has waited longer than the first local one. */
static __attribute__((noinline)) weft_fiber *pop_shared(struct worker *self)
{
    spin_lock(&self->lock);
    weft_fiber *fiber = list_is_empty(&self->shared) ? NULL : fiber_at(self->shared.next);
    if (fiber && !list_is_empty(&self->local) && fiber_at(self->local.next)->ticket < fiber->ticket)
        fiber = NULL;
    if (fiber) {
        list_remove(&fiber->link);
        atomic_store_explicit(&self->shared_count, self->shared_count - 1, memory_order_relaxed);
    }
    spin_unlock(&self->lock);
    return fiber;
}

static inline weft_fiber *queue_pop(struct worker *self)
{
    weft_fiber *fiber = RARELY(self->shared_count > 0) ? pop_shared(self) : NULL;
    return fiber ? fiber : fiber_at(list_pop(&self->local));
}

/* The first step after every switch. `current` is the fiber that runs now, or NULL for the loop. */
static inline void put_away_previous(struct worker *self, weft_fiber *current)
{
    weft_fiber *previous = self->running;
    self->running = current;
    if (RARELY(!previous))
        return;
    if (!RARELY(self->stop_reason != STOP_YIELD))
        queue_push(self, previous);
    else if (self->stop_reason == STOP_END)
        fiber_finish(previous);
    else if (previous->wait.kind->owner && !previous->wait.timer.previous)
        note_event(EVENT_BLOCK, previous, NULL);
}

static inline void run_switch_hooks(weft_fiber *self, bool leaving)
{
    for (struct switch_hook *hook = self->switch_hooks; RARELY(hook); hook = hook->next)
        hook->run(hook, self, leaving);
}

static inline void begin_turn(struct worker *worker, weft_fiber *self)
{
    put_away_previous(worker, self);
    worker->budget = CALL_BUDGET;
    note_event(EVENT_RUN, self, NULL);
}

void begin_first_turn(weft_fiber *self)
{
    begin_turn(bound_worker, self);
    atomic_store_explicit(&self->state, WEFT_FIBER_RUNNING, memory_order_relaxed);
    errno = 0;
}

/* Stops the calling fiber, whose state is no longer RUNNING. Returns when its next turn begins. */
inline __attribute__((always_inline)) void schedule(weft_fiber *self, enum stop_reason reason)
{
    struct worker *worker = bound_worker;
    int saved_errno = *worker->errno_address;
    run_switch_hooks(self, true);
    self->stealable = self->migratable;
    worker->stop_reason = reason;
    note_event(EVENT_STOP, self, NULL);

    /* Fibers that are always ready must not shut out those that wait for something. */
    bool other_work = RARELY(--worker->until_poll < 0) || RARELY(worker->mailbox);
    weft_fiber *next = other_work ? NULL : queue_pop(worker);
    coro_switch(&self->coro, reason == STOP_END ? WEFT_CORO_DONE : WEFT_CORO_SUSPENDED,
                next ? &next->coro : worker->loop);

    worker = self->worker; /* it may be another one now */
    begin_turn(worker, self);
    run_switch_hooks(self, false);
    atomic_store_explicit(&self->state, WEFT_FIBER_RUNNING, memory_order_relaxed);
    *worker->errno_address = saved_errno;
}

/* For the loop: runs fibers until one switches back. Returns false if none was ready. */
bool run_fibers(struct worker *self)
{
    note_event(EVENT_PICK, NULL, NULL);
    weft_fiber *fiber = queue_pop(self);
    if (fiber) {
        coro_switch(self->loop, WEFT_CORO_WAITING, &fiber->coro);
        put_away_previous(self, NULL);
    }
    return fiber != NULL;
}

int weft_yield(void)
{
    weft_fiber *self = running_fiber("weft_yield");
    atomic_store_explicit(&self->state, WEFT_FIBER_READY, memory_order_relaxed);
    schedule(self, STOP_YIELD);
    return 0;
}
