/* What a worker does on its thread's own stack: poll, read its messages, steal, and sleep.
 *
 * Suppose that a worker finds no work, another thread (the "producer") then adds some, and the
 * worker then goes to sleep. Nobody would do that work. So both sides follow these steps:
 *
 *     producer                              worker
 *     1. queue a fiber or post a message    1. mark itself asleep
 *     2. fence                              2. fence
 *     3. look for a sleeper, and wake it    3. look for work, and sleep if there is none
 *
 * Each side writes before it reads, so at least one sees the other: the worker finds the work, or
 * the producer wakes the worker. A CPU may do a read before other CPUs can see its earlier write. A
 * "fence" is an instruction that forbids this.
 *
 * A worker that steals is a "thief", and the worker that it steals from is its "victim". One new
 * fiber needs only one thief. So the producer that wakes one clears `thief_available`, and other
 * producers then wake nobody. The thief sets the flag again, steals, and wakes the next thief if
 * work is left. */
#include "scheduler.h"

#include <weft/internal/clock.h>

enum { STEAL_MAX = 32 }; /* fibers at a time, which bounds how long the victim's lock is held */
enum { SPINS_SKIPPED = 64 };
#define SPIN_TIME (50 * WEFT_US)

static _Alignas(64) atomic_bool thief_available; /* some worker may be asleep */

static bool wake_if_asleep(struct worker *worker, enum worker_state state)
{
    int asleep = WORKER_ASLEEP;
    if (worker->state != asleep || !atomic_compare_exchange_strong(&worker->state, &asleep, state))
        return false;
    run_backend.wake(worker);
    return true;
}

void worker_wake(struct worker *worker)
{
    wake_if_asleep(worker, WORKER_AWAKE);
}

/* Call it after putting a fiber in a shared queue. */
void wake_a_thief(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (!thief_available || !atomic_exchange(&thief_available, false))
        return;
    for (int i = 0; i < runtime.worker_count; i++)
        if (wake_if_asleep(&runtime.workers[i], WORKER_WOKEN_TO_STEAL))
            return;
}

/* It takes no lock, so a signal handler may call it. */
void worker_post(struct worker *worker, struct message *message)
{
    /* The message may run, and the run end, before we are done. weft_run waits for its workers. */
    struct worker *here = this_worker();
    bool held = !here && runtime_hold();
    struct message *newest = worker->mailbox;
    do
        message->next = newest;
    while (!atomic_compare_exchange_weak(&worker->mailbox, &newest, message)); /* also a fence */
    worker_wake(worker);
    if (held)
        runtime_release();
}

static void read_mailbox(struct worker *self)
{
    struct message *newest = self->mailbox ? atomic_exchange(&self->mailbox, NULL) : NULL;
    struct message *oldest = NULL;
    while (newest) { /* reverse the list */
        struct message *message = newest;
        newest = message->next;
        message->next = oldest;
        oldest = message;
    }
    while (oldest) {
        struct message *message = oldest;
        oldest = message->next;
        message->run(message);
    }
}

/* Moves the older half of the victim's shared fibers here. Returns whether there were any. */
static bool steal_from(struct worker *self, struct worker *victim)
{
    weft_fiber *stolen[STEAL_MAX];
    spin_lock(&victim->lock);
    int half = (victim->shared_count + 1) / 2, count = half < STEAL_MAX ? half : STEAL_MAX;
    for (int i = 0; i < count; i++)
        stolen[i] = container_of(list_pop(&victim->shared), weft_fiber, link);
    victim->shared_count -= count;
    spin_unlock(&victim->lock);

    /* One lock at a time: two workers that steal from each other must not deadlock. */
    for (int i = 0; i < count; i++) {
        note_event(EVENT_STEAL, stolen[i], victim);
        fiber_move(stolen[i], self);
        queue_share(self, stolen[i]);
    }
    return count > 0;
}

/* Each thief starts at its own neighbour, so that thieves spread over the victims. */
static bool steal(struct worker *self)
{
    for (int i = 1; i < runtime.worker_count; i++) {
        struct worker *victim = &runtime.workers[(self->index + i) % runtime.worker_count];
        if (victim->shared_count > 0 && steal_from(self, victim))
            return true;
    }
    return false;
}

static bool anything_to_steal(void)
{
    for (int i = 0; i < runtime.worker_count; i++)
        if (runtime.workers[i].shared_count > 0)
            return true;
    return false;
}

/* To sleep and be woken takes tens of microseconds. A worker that has just woken another worker's
 * fiber often gets an answer sooner than that, so it first watches its mailbox for a moment. If no
 * answer comes, perhaps because both workers share a core, it does not try again for a while. */
static bool spin_for_reply(struct worker *self)
{
    bool expected = self->expects_reply && !clock_is_virtual();
    self->expects_reply = false;
    if (!expected || self->spins_to_skip-- > 0)
        return false;
    for (weft_time limit = weft_after(SPIN_TIME); !self->mailbox && weft_now() < limit;)
        continue;
    self->spins_to_skip = self->mailbox ? 0 : SPINS_SKIPPED;
    return self->spins_to_skip == 0;
}

static void poll_backend(struct worker *self, bool wait)
{
    self->until_poll = POLL_INTERVAL;
    run_backend.poll(self, wait);
}

static void sleep_until_woken(struct worker *self)
{
    self->state = WORKER_ASLEEP;
    if (!thief_available) /* a write would take the cache line from every other core */
        thief_available = true;
    atomic_thread_fence(memory_order_seq_cst);
    if (!self->mailbox && !anything_to_steal() && !runtime.stopping) {
        note_event(EVENT_SLEEP, NULL, NULL);
        poll_backend(self, true);
        note_event(EVENT_AWAKE, NULL, NULL);
    }

    if (atomic_exchange(&self->state, WORKER_AWAKE) == WORKER_WOKEN_TO_STEAL) {
        /* While the flag was clear, producers woke nobody. Set it, fence, and check the queues. */
        thief_available = true;
        atomic_thread_fence(memory_order_seq_cst);
        steal(self);
        if (anything_to_steal())
            wake_a_thief();
    }
}

void worker_loop(struct worker *self)
{
    self->loop = coro_current();
    self->errno_address = &errno;
    stack_cache_set(true);
    note_event(EVENT_WORKER_BEGIN, NULL, NULL);
    while (!runtime.stopping) {
        if (self->until_poll < 0) {
            poll_backend(self, false);
            note_event(EVENT_POLL, NULL, NULL);
        }
        read_mailbox(self);
        if (!run_fibers(self) && !steal(self) && !spin_for_reply(self))
            sleep_until_woken(self);
    }
    read_mailbox(self);
    note_event(EVENT_WORKER_END, NULL, NULL);
    stack_cache_set(false);
}
