/* What the files of the scheduler need from each other. */
#pragma once

#include <weft/internal/worker.h>

/* worker.c */
void worker_bind(struct worker *worker); /* to the calling thread; NULL unbinds */
void worker_poll(struct worker *self, bool wait);
void worker_loop(struct worker *worker);
int switch_to_worker(weft_fiber *self);

/* queue.c. A parameter named `self` must be the calling thread's worker. */
void queue_push(struct worker *self, weft_fiber *fiber);
void queue_share(struct worker *worker, weft_fiber *fiber);
weft_fiber *queue_pop(struct worker *self);
bool queue_steal(struct worker *self);
bool anything_to_steal(void);
void send_home(weft_fiber *fiber);
void read_inbox(struct worker *self);

/* idle.c */
void idle_sleep(struct worker *self);
void idle_wake(struct worker *worker);
void idle_summon(void);

/* futex.c */
extern const struct backend futex_backend;

/* fiber.c */
weft_fiber *fiber_spawn(void (*fn)(void *), void *arg, const struct weft_fiber_options *options,
                        void *site);
void fiber_bury(weft_fiber *fiber);
