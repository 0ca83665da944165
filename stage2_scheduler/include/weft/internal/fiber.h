/* The inside of a fiber, and the ways in which other code keeps state with one. */
#pragma once

#include <stdatomic.h>
#include <weft/internal/coro.h>
#include <weft/internal/errors.h>
#include <weft/internal/list.h>
#include <weft/scope.h>

/* One more state. It is like WEFT_FIBER_PARKED, but weft_cancel does not end the wait. */
enum { FIBER_PARKED_SHIELDED = WEFT_FIBER_DONE + 1 };

/* A message asks a worker to call run(message). See worker_post in worker.h. */
struct message {
    struct message *next;
    void (*run)(struct message *);
};

/* A timer asks a worker to call expire(timer) at the time `when`. The other fields belong to the
 * worker's heap of timers. `previous` is NULL while the timer is not in that heap. */
struct timer {
    weft_time when;
    void (*expire)(struct timer *);
    uint64_t order;
    struct timer *child, *next, *previous;
};

/* The wait that a fiber is in, or was in last. */
struct wait {
    const struct wait_kind *kind;
    const void *object;     /* what it waits for */
    struct waiter *waiters; /* its entries in wait queues */
    int result;             /* set by the waker: 0 or an errno value */
    struct message wake_up; /* carries a wake from another thread to the fiber's worker */
    struct timer timer;     /* for the deadline */
    weft_time expired;      /* the last deadline that passed; see deadline_passed in wait.c */
};

struct weft_fiber {
    /* A fiber is a coroutine that is in a run queue, on a worker, or in a wait. */
    weft_coro coro;
    atomic_int state;      /* enum weft_fiber_state, or FIBER_PARKED_SHIELDED */
    struct worker *worker; /* changes only when the fiber is stolen */
    struct list link;      /* in a run queue */
    uint64_t ticket;       /* in that queue, the fiber with the lowest ticket runs first */
    bool stealable;        /* an idle worker may take ("steal") it from that queue */
    bool migratable;       /* it stays stealable after it has run */
    struct wait wait;

    /* What can end a wait early. */
    atomic_bool cancelled;
    bool shielded;
    bool marked; /* see scope_mark */
    weft_time deadline;

    /* For weft_join and weft_park. lock_object(fiber) guards these. */
    atomic_bool detached;
    bool wake_pending;          /* a weft_wake that no weft_park has used */
    struct list joiner, parker; /* wait queues */

    /* Only the fiber itself uses these. */
    void (*fn)(void *);
    void *arg;
    int locks_held; /* how many mutexes and write locks it holds */
    struct list cleanups;
    struct local *locals; /* its fiber-local values; see local.c */
    struct switch_hook *switch_hooks;

    struct list sibling; /* in worker->fibers */
    char name[WEFT_NAME_MAX + 1];
    /* For the overflow report: how to get a larger stack, if the user did not spawn this fiber. */
    const char *stack_advice;
};

/* The calling fiber. Stops the program if `call` was made outside one. */
weft_fiber *fiber_self(const char *call);

/* A cleanup is a function to call when a fiber ends. The newest runs first. It runs on the fiber,
 * shielded, and may wait. To withdraw one, call list_remove on its link. */
struct cleanup {
    struct list link;
    void (*run)(struct cleanup *);
};

void fiber_add_cleanup(weft_fiber *self, struct cleanup *cleanup);

/* A switch hook is a function to call each time that a fiber yields or parks (`leaving` is true),
 * and again when it continues. It runs on the fiber, whose state is then not RUNNING. It may spawn,
 * wake and set `migratable`, but must not wait. It is not called when the fiber starts or ends. */
struct switch_hook {
    struct switch_hook *next;
    void (*run)(struct switch_hook *hook, weft_fiber *self, bool leaving);
};

/* If `self` is NULL, every fiber that is spawned from now on gets the hook, and cannot remove
 * it. */
void fiber_add_switch_hook(weft_fiber *self, struct switch_hook *hook);
void fiber_remove_switch_hook(weft_fiber *self, struct switch_hook *hook);

/* An extension is a part of the library that keeps data in every fiber, or has work to do when a
 * run (one call of weft_run) begins or ends. */
struct extension {
    size_t state_size;        /* bytes in each fiber, which start as zeros */
    void (*run_begins)(void); /* on the first fiber, before its function; may be NULL */
    void (*run_ends)(void);   /* on weft_run's thread, after the workers stop; may be NULL */
    size_t offset;
    struct extension *next;
};

/* Call it once, before any run: from a function marked AT_LOAD. */
void extension_add(struct extension *extension);
#define AT_LOAD __attribute__((constructor(101))) /* before the program's own constructors */

static inline void *extension_state(const struct extension *extension, const weft_fiber *fiber)
{
    return (char *)fiber + extension->offset;
}
