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
 * nobody may free it. So it leaves such work in worker->put_away, for the code that runs next.
 *
 * If no fiber is ready, or there is other work, the switch goes to the loop in worker.c instead. */
#include "fast_return.h"
#include "scheduler.h"

_Thread_local struct worker *bound_worker;

/* this_worker, weft_self and fiber_self are never inlined. The caller could keep the address of
 * bound_worker across a switch, and after the switch it may be on another thread. */
NOT_INLINED struct worker *this_worker(void)
{
    return bound_worker;
}

NOT_INLINED weft_fiber *weft_self(void)
{
    return bound_worker ? bound_worker->running : NULL;
}

NOT_INLINED weft_fiber *fiber_self(const char *call)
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

/* Takes the fiber that has waited longest, from whichever queue it is in. */
static NOT_INLINED weft_fiber *pop_oldest(struct worker *self)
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
    return fiber ? fiber : fiber_at(list_pop(&self->local));
}

static weft_fiber *queue_pop(struct worker *self)
{
    return RARELY(self->shared_count > 0) ? pop_oldest(self) : fiber_at(list_pop(&self->local));
}

static void requeue(weft_fiber *fiber)
{
    queue_push(fiber->worker, fiber);
}

static void note_block(weft_fiber *fiber)
{
    note_event(EVENT_BLOCK, fiber, NULL);
}

/* The first step after every switch. `current` is the fiber that runs now, or NULL for the loop. */
static void arrive(struct worker *self, weft_fiber *current)
{
    weft_fiber *previous = self->running;
    void (*put_away)(weft_fiber *) = self->put_away;
    self->running = current;
    self->budget = CALL_BUDGET;
    if (RARELY(put_away)) {
        self->put_away = NULL;
        put_away(previous);
    }
}

/* Switches to the next fiber or to the loop. Returns when something switches back. */
static void switch_away(weft_fiber *self, enum stop_reason reason)
{
    struct worker *worker = self->worker;
    if (reason == STOP_END)
        worker->put_away = fiber_finish;
    else if (reason == STOP_YIELD && RARELY(self->stealable))
        worker->put_away = requeue;
    else if (reason == STOP_YIELD)
        queue_push(worker, self); /* safe already: only this thread takes from the local queue */
    else if (RARELY(self->wait.kind->owner) && !self->wait.timer.previous)
        worker->put_away = note_block;

    /* Fibers that are always ready must not shut out those that wait for something. */
    bool other_work = RARELY(--worker->until_poll < 0) || RARELY(worker->mailbox);
    weft_fiber *next = other_work ? NULL : queue_pop(worker);
    coro_switch(&self->coro, next ? &next->coro : self->worker->loop,
                reason == STOP_END ? WEFT_CORO_DONE : WEFT_CORO_SUSPENDED);
    arrive(self->worker, self); /* it may be another worker now */
}

static void run_switch_hooks(weft_fiber *self, bool leaving)
{
    for (struct switch_hook *hook = self->switch_hooks; hook; hook = hook->next)
        hook->run(hook, self, leaving);
    self->stealable = self->migratable; /* which a hook may have changed */
}

/* For a fiber that has switch hooks, or while a tool watches every switch. */
static HOT_PATH void switch_with_hooks(weft_fiber *self, enum stop_reason reason)
{
    run_switch_hooks(self, true);
    note_event(EVENT_STOP, self, &reason);
    switch_away(self, reason);
    note_event(EVENT_RUN, self, NULL);
    run_switch_hooks(self, false);
}

/* Stops the calling fiber, whose state is no longer RUNNING. Returns when its next turn begins. */
static void schedule(weft_fiber *self, enum stop_reason reason)
{
    int saved_errno = *self->worker->errno_address;
    if (RARELY(self->switch_hooks) || event_is_wanted(EVENT_STOP))
        switch_with_hooks(self, reason);
    else
        switch_away(self, reason);
    atomic_store_explicit(&self->state, WEFT_FIBER_RUNNING, memory_order_relaxed);
    *self->worker->errno_address = saved_errno;
}

HOT_PATH int weft_yield(void)
{
    weft_fiber *self = running_fiber("weft_yield");
    atomic_store_explicit(&self->state, WEFT_FIBER_READY, memory_order_relaxed);
    note_caller(self);
    schedule(self, STOP_YIELD);
    return fast_return(self, 0);
}

/* The last step of park. Returns the result of the wait. */
HOT_PATH int switch_until_woken(weft_fiber *self)
{
    schedule(self, STOP_PARK);
    if (RARELY(self->wait.kind->owner))
        note_event(EVENT_UNBLOCK, self, NULL);
    return self->wait.result;
}

/* Every fiber's coroutine runs this function. It begins just after a switch, and ends in one. */
HOT_PATH void fiber_main(void *fiber)
{
    weft_fiber *self = fiber;
    arrive(self->worker, self);
    note_event(EVENT_RUN, self, NULL);
    self->stealable = self->migratable;
    atomic_store_explicit(&self->state, WEFT_FIBER_RUNNING, memory_order_relaxed);
    *self->worker->errno_address = 0;

    self->fn(self->arg);

    if (RARELY(!list_is_empty(&self->cleanups)))
        fiber_run_cleanups(self);
    if (self->locks_held > 0)
        panic("a fiber must unlock its mutexes before it ends");
    note_event(EVENT_STOP, self, &(enum stop_reason){STOP_END});
    switch_away(self, STOP_END);
}

/* For the loop: runs fibers until one switches back. Returns false if none was ready. */
bool run_fibers(struct worker *self)
{
    note_event(EVENT_PICK, NULL, NULL);
    weft_fiber *fiber = queue_pop(self);
    if (fiber) {
        coro_switch(self->loop, &fiber->coro, WEFT_CORO_WAITING);
        arrive(self, NULL);
    }
    return fiber != NULL;
}
