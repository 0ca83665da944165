/* What the files of the scheduler need from each other.
 *
 * Two threads that take two locks in different orders can deadlock. So a thread that holds a
 * spinlock may take only one from a later line of this list.
 *
 *     1. a group's lock; that of a parent's group before that of a child's
 *     2. one other wait lock; weft_select alone takes several, in order of address
 *     3. one worker's lock, or that of the stack pool, of the slabs, or of the run's end
 *
 * No spinlock is held across a switch, malloc, mmap, pthread_create, or a call to libc that a
 * program could have replaced with one that waits. */
#pragma once

#include "event.h"

#include <weft/internal/wait.h>

/* schedule.c. A worker named `self` must be the calling thread's. */
int switch_until_woken(weft_fiber *self);
void fiber_main(void *fiber);
bool run_fibers(struct worker *self);
void queue_share(struct worker *worker, weft_fiber *fiber);

/* Puts a ready fiber at the end of the run queue that it belongs in. */
static inline void queue_push(struct worker *self, weft_fiber *fiber)
{
    if (RARELY(fiber->stealable)) {
        queue_share(self, fiber);
        return;
    }
    fiber->ticket = self->tickets;
    atomic_store_explicit(&self->tickets, fiber->ticket + 1, memory_order_relaxed);
    list_append(&self->local, &fiber->link);
}

/* worker.c */
void worker_loop(struct worker *self);
void worker_wake(struct worker *worker);
void wake_a_thief(void);

/* wait.c */
void fiber_ready(weft_fiber *fiber);

/* fiber.c */
weft_fiber *fiber_create(void (*fn)(void *), void *arg, const struct weft_fiber_options *options);
void fiber_start(weft_fiber *fiber, const struct weft_fiber_options *options, void *site);
void fiber_finish(weft_fiber *fiber);
void fiber_move(weft_fiber *fiber, struct worker *to);

/* extension.c */
extern struct extension *extensions;
extern size_t fiber_size; /* with the state of every extension */
extern struct switch_hook *hooks_of_every_fiber;
void fiber_run_cleanups(weft_fiber *self);

/* cpus.c. `root` is the folder that has proc and sys in it: "" except in tests. */
int usable_cpus(const char *root);
