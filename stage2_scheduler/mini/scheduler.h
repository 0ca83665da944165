/* The inside of the scheduler.
 *
 * One decision keeps it small: a fiber stays on the worker where it first ran. So any thread may
 * put a fiber in its worker's queue even before the fiber has finished switching away. The only
 * thread that could resume it too early is the one that is still running it.
 *
 * Lock order: an object's lock (a fiber's, a mutex's, a channel's), and then one worker's lock.
 * No lock needs to be set up, because in glibc a pthread mutex of all zeros is an unlocked one. */
#pragma once

#include "../../stage1_context/mini/errors.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/queue.h>
#include <weft/coro.h>
#include <weft/fiber.h>

#define NO_DEADLINE INT64_MAX
#define FIBERS_MAX 65535

/* Fibers that wait for one thing, oldest first. All zeros is an empty queue. */
TAILQ_HEAD(wait_queue, waiter);

struct weft_fiber {
    weft_coro *coro;
    struct worker *worker;
    TAILQ_ENTRY(weft_fiber) link; /* in its worker's `ready` */
    bool stealable;               /* it has not run yet */
    atomic_bool waiting;          /* it is in no run queue, and needs a fiber_wake */
    int64_t deadline;             /* when its waits fail, if the back end keeps time */
    int saved_errno;

    pthread_mutex_t lock; /* guards the rest */
    bool ended, detached, wake_kept;
    struct wait_queue joiner, parked;
};

struct worker {
    int index;
    pthread_t thread;
    weft_fiber *running;
    atomic_bool idle; /* it sleeps, or is about to */

    pthread_mutex_t lock; /* guards the rest */
    TAILQ_HEAD(, weft_fiber) ready;
    int stealable; /* how many fibers in `ready` are */
};

extern struct worker workers[WEFT_WORKERS_MAX];
extern _Thread_local struct worker *this_worker;

/* run.c. The run ends when run_release has counted `alive` down to 0. */
extern atomic_long alive;
void run_release(void);

/* worker.c */
void *worker_main(void *worker);
void worker_enqueue(struct worker *worker, weft_fiber *fiber);
void wake_idle_workers(void);

/* fiber.c */
weft_fiber *fiber_spawn(struct worker *worker, void (*fn)(void *), void *arg, bool stealable);
weft_fiber *fiber_self(void);
void fiber_end(weft_fiber *fiber);

/* wait.c. wait_in returns 0 or an errno value. */
void fiber_wake(weft_fiber *fiber);
int wait_in(struct wait_queue *queue, pthread_mutex_t *lock);
weft_fiber *wake_one(struct wait_queue *queue);
void wake_all(struct wait_queue *queue);

/* The back end is how workers and fibers sleep. backend.c explains each call. */
int backend_open(struct worker *worker);
void backend_close(struct worker *worker);
void backend_poll(struct worker *worker, bool sleep);
void backend_interrupt(struct worker *worker);
int backend_suspend(weft_fiber *self);
