/* Workers, the run that they belong to, and the backend that they sleep in. */
#pragma once

#include <pthread.h>
#include <weft/internal/event.h>

enum {
    POLL_INTERVAL = 64, /* switches after which a busy worker polls its backend */
    CALL_BUDGET = 128,  /* calls without a wait after which a fiber yields */
};

enum worker_rest { WORKER_AWAKE, WORKER_ASLEEP, WORKER_SUMMONED };

struct worker {
    /* Only the worker's own thread changes these. */
    _Alignas(64) int index;
    weft_fiber *running; /* NULL between fibers */
    int budget;          /* what is left of CALL_BUDGET for the running fiber */
    int until_poll;
    struct list local;        /* ready fibers that must run here */
    _Atomic uint64_t tickets; /* how many have entered `local` */
    pthread_t thread;
    void (*_Atomic deferred)(void); /* see worker_defer */

    /* Other threads change these too, so they start a new cache line. `lock` guards the lists;
     * their counts may be read without it. */
    _Alignas(64) struct spinlock lock;
    struct list shared; /* ready fibers that any worker may take */
    struct list inbox;  /* fibers that other threads have woken or sent here */
    atomic_int shared_count, inbox_count;
    atomic_int rest; /* enum worker_rest */
    atomic_int bell; /* the futex of the default backend */
};

/* What a worker needs from outside the scheduler. The default only sleeps on a futex. */
struct backend {
    /* Wakes the fibers whose events have come. With `wait`, first sleeps until there may be one,
     * or until interrupted. */
    void (*poll)(struct worker *worker, bool wait);

    /* From any thread: ends the worker's poll, or its next if it is in none. */
    void (*interrupt)(struct worker *worker);

    /* Files fiber->alarm, to wake the parked fiber with ETIMEDOUT at its deadline. Returns 0 or an
     * errno value. */
    int (*arm)(struct worker *worker, weft_fiber *fiber);
    void (*disarm)(struct worker *worker, weft_fiber *fiber);
};

/* The state of weft_run. There is one run at a time. */
extern struct runtime {
    struct worker workers[WEFT_WORKERS_MAX];
    atomic_int worker_count;
    int workers_asked;     /* more than worker_count only in a replay */
    atomic_int helpers;    /* other threads of ours, which wake no fiber unless it waits for them */
    unsigned run;          /* counts the runs, to tell this one from an earlier */
    _Atomic pid_t process; /* that began the run; a forked child has a copy, but no workers */
    uint64_t first_fiber;  /* its id */
    atomic_bool stopping;
    const struct backend *_Atomic backend;

    _Alignas(64) atomic_long holds; /* fibers that have not ended, and runtime_hold calls */
    struct spinlock lock;           /* guards the two lists */
    struct list fibers;             /* all that have not ended */
    struct cleanup *cleanups;
} runtime;

/* The calling thread's worker, or NULL. */
struct worker *this_worker(void);

/* For a signal handler, which may have interrupted the holder of any lock: has the calling thread's
 * worker call `fn` after its next poll. A worker remembers one such call. */
void worker_defer(void (*fn)(void));

/* Keeps the run from ending until runtime_release. False if there is no run. */
bool runtime_hold(void);
void runtime_release(void);

/* These need a hold, which every fiber is. The backend lasts until the run ends. The cleanup runs
 * on weft_run's thread, once the workers have stopped. */
void runtime_set_backend(const struct backend *backend);
void runtime_add_cleanup(struct cleanup *cleanup);
