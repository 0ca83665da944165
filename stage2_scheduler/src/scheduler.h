/* What the files of the scheduler need from each other.
 *
 * Two threads that take two locks in different orders can deadlock. So a thread that holds a
 * spinlock may take only one from a later line of this list.
 *
 *     1. a group's lock; that of a parent's group before that of a child's
 *     2. one other wait lock; weft_select alone takes several, in order of address
 *     3. one worker's lock, or the lock of the stack pool, or that of the slabs
 *
 * No spinlock is held across a switch, malloc, mmap, pthread_create, or a call to libc that a
 * program could have replaced with one that waits. */
#pragma once

#include "event.h"

#include <weft/internal/worker.h>

/* schedule.c. A worker named `self` must be the calling thread's. */
void schedule(weft_fiber *self, enum stop_reason reason);
void begin_first_turn(weft_fiber *self);
bool run_fibers(struct worker *self);
void queue_push(struct worker *self, weft_fiber *fiber);
void queue_share(struct worker *worker, weft_fiber *fiber);

/* worker.c */
void worker_loop(struct worker *self);
void worker_wake(struct worker *worker);
void wake_a_thief(void);
void worker_add_fiber(struct worker *worker, weft_fiber *fiber);
bool worker_remove_fiber(weft_fiber *fiber);

/* wait.c */
void fiber_ready(weft_fiber *fiber);

/* fiber.c */
weft_fiber *fiber_create(void (*fn)(void *), void *arg, const struct weft_fiber_options *options);
void fiber_start(weft_fiber *fiber, const struct weft_fiber_options *options, void *site);
void fiber_finish(weft_fiber *fiber);

/* extension.c */
extern struct extension *extensions;
extern size_t fiber_size; /* with the state of every extension */
extern struct switch_hook *hooks_of_every_fiber;

/* cpus.c. `root` is the folder that has proc and sys in it: "" except in tests. */
int usable_cpus(const char *root);
