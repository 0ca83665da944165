/* Workers, and the run that they belong to. A "run" is one call of weft_run. A worker "polls" when
 * it asks its back end (see struct backend) whether an event has come or a timer is due. */
#pragma once

#include <pthread.h>
#include <weft/internal/fiber.h>
#include <weft/internal/spinlock.h>

enum {
    POLL_INTERVAL = 64, /* switches after which a busy worker polls its back end */
    CALL_BUDGET = 128,  /* calls without a wait after which a fiber yields */
};

enum stop_reason { STOP_YIELD, STOP_PARK, STOP_END };
enum worker_state { WORKER_AWAKE, WORKER_ASLEEP, WORKER_WOKEN_TO_STEAL };

struct worker {
    /* Only the worker's own thread changes these. */
    _Alignas(64) int index;
    weft_fiber *running;            /* NULL while the worker is on its thread's own stack */
    void (*put_away)(weft_fiber *); /* to call once `running` is off its stack, or NULL */
    int budget;                     /* what is left of CALL_BUDGET for the running fiber */
    int until_poll;                 /* what is left of POLL_INTERVAL */
    bool expects_reply;             /* it has woken another worker's fiber since it was last idle */
    int spins_to_skip;              /* see spin_for_reply */
    struct list local;              /* ready fibers that must run here */
    _Atomic uint64_t tickets;       /* how many fibers have entered `local`; see schedule.c */
    weft_coro *loop;                /* the thread's own stack, which runs worker_loop */
    int *errno_address;
    const void *last_caller; /* see fast_return.h */
    pthread_t thread;

    /* Other threads change these too. So they start a new cache line, and those writes do not slow
     * down the use of the fields above. */
    _Alignas(64) struct message *_Atomic mailbox; /* messages, newest first */
    atomic_int state;                             /* enum worker_state */
    struct spinlock lock;                         /* guards the two lists */
    struct list fibers;                           /* all of its fibers that have not ended */
    struct list shared;                           /* ready fibers that any worker may take */

    /* Every idle worker reads this, without the lock. So it has a line that is seldom written. */
    _Alignas(64) atomic_int shared_count;
};

/* The back end: the functions with which a worker sleeps, and learns of events and timers. */
struct backend {
    int (*open)(void); /* before the workers start; returns 0 or an errno value */
    void (*close)(void);

    /* Wakes the fibers whose events have come. With `wait`, first sleeps until there may be one. */
    void (*poll)(struct worker *self, bool wait);

    /* From any thread or signal handler: ends the sleep that the worker is in or about to begin. */
    void (*wake)(struct worker *worker);

    /* A timer that expires is removed before its function is called. */
    void (*add_timer)(struct worker *self, struct timer *timer);
    void (*remove_timer)(struct worker *self, struct timer *timer);
};

/* The one in futex.c is a weak symbol: if the program has another, the linker uses that one. */
extern const struct backend run_backend;

/* The state of weft_run. There is one run at a time. */
extern struct runtime {
    struct worker workers[WEFT_WORKERS_MAX];
    atomic_int worker_count;
    int workers_asked;  /* more than worker_count only in a replay */
    atomic_int helpers; /* other threads of ours, which wake no fiber unless it waits for them */
    atomic_bool stopping;
    _Alignas(64) atomic_long holds; /* workers that have fibers, and runtime_hold calls */
} runtime;

/* The calling thread's worker, or NULL. */
struct worker *this_worker(void);

/* The variable that this_worker returns. Read it directly only where no switch can come first. */
extern _Thread_local struct worker *bound_worker;

/* An inline fiber_self, for the start of a function that is itself never inlined. */
static inline weft_fiber *running_fiber(const char *call)
{
    if (!bound_worker || !bound_worker->running)
        panic("%s must be called on a fiber, inside weft_run", call);
    return bound_worker->running;
}

/* Has the worker call message->run(message) on its own stack, between two fibers. That function
 * may spawn and wake, but must not wait. Do not post a message again until it has begun to run.
 * Any thread or signal handler may call this while the run is held. */
void worker_post(struct worker *worker, struct message *message);

/* Takes a "hold": the run cannot end until runtime_release. Returns false if there is no run. */
bool runtime_hold(void);
void runtime_release(void);
