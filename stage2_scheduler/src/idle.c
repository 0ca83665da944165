/* How a worker goes to sleep without missing work.
 *
 *     producer                     worker
 *     1. queue the fiber           1. mark itself asleep
 *     2. fence                     2. fence
 *     3. look for a sleeper        3. look for work, and sleep if there is none
 *
 * Each side writes before it reads, so at least one sees the other: the worker finds the fiber, or
 * the producer interrupts the worker. The fences stop a CPU from doing step 3 before step 1 shows.
 *
 * A fiber that anyone may run needs only one worker, so a producer summons a sleeper only if no
 * summoned one is still on its way. That worker steals, and summons the next if work is left. */
#include "scheduler.h"

static atomic_int sleepers;  /* workers in idle_sleep */
static atomic_int searchers; /* summoned workers that have yet to look at the queues */

void idle_sleep(struct worker *self)
{
    self->rest = WORKER_ASLEEP;
    sleepers++;
    atomic_thread_fence(memory_order_seq_cst);

    if (self->inbox_count == 0 && !anything_to_steal() && !runtime.stopping) {
        note_event(EVENT_SLEEP, NULL, NULL);
        worker_poll(self, true);
        note_event(EVENT_AWAKE, NULL, NULL);
    }

    sleepers--;
    if (atomic_exchange(&self->rest, WORKER_AWAKE) == WORKER_SUMMONED) {
        /* Producers have been counting on us, so the same three steps apply. */
        searchers--;
        atomic_thread_fence(memory_order_seq_cst);
        queue_steal(self);
        if (anything_to_steal())
            idle_summon();
    }
}

/* Call it after putting a fiber in the worker's inbox. */
void idle_wake(struct worker *worker)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (worker->rest == WORKER_ASLEEP)
        runtime.backend->interrupt(worker);
}

/* Call it after putting a fiber in a shared queue. */
void idle_summon(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (sleepers == 0 || searchers > 0)
        return;
    for (int i = 0; i < runtime.worker_count; i++) {
        struct worker *worker = &runtime.workers[i];
        int asleep = WORKER_ASLEEP;
        if (atomic_compare_exchange_strong(&worker->rest, &asleep, WORKER_SUMMONED)) {
            /* Counted only now, so the count may be too low for a moment but never too high. */
            searchers++;
            runtime.backend->interrupt(worker);
            return;
        }
    }
}
