/* The inside of a fiber, and the one way to wait. src/park.c explains the protocol. */
#pragma once

#include <weft/fiber.h>
#include <weft/internal/coro.h>
#include <weft/internal/errors.h>
#include <weft/internal/list.h>
#include <weft/internal/spinlock.h>
#include <weft/scope.h>

/* WEFT_FIBER_PARKED, but out of reach of weft_cancel. */
enum { FIBER_PARKED_SHIELDED = WEFT_FIBER_DONE + 1 };

/* Something to do at a given time. A backend that keeps time files it; all zeros is not filed. */
struct alarm {
    size_t position;
    void (*ring)(struct alarm *);
};

/* Something to do when a fiber or a run ends. The last one added runs first. */
struct cleanup {
    struct cleanup *next;
    void (*run)(struct cleanup *);
};

struct weft_fiber {
    weft_coro coro;

    /* Any thread may use these. */
    atomic_int state; /* enum weft_fiber_state, or FIBER_PARKED_SHIELDED */
    atomic_bool cancelled;

    /* These belong to whoever holds the fiber: its queue, its worker, or the waker that won. */
    struct worker *worker; /* its home: where it last ran */
    struct list link;      /* in a run queue or an inbox */
    uint64_t ticket;       /* its place in line there */
    bool movable;          /* another worker may take it */
    bool migratable;       /* and still may once it has run */
    int wake_reason;
    int saved_errno;
    struct alarm alarm; /* for `deadline`, while it is parked */

    /* Only the fiber itself changes these. */
    weft_time deadline;
    bool shielded;
    int no_yield;            /* while above zero, a spent budget does not make it yield */
    bool no_park;            /* a call that can either park or block the thread must block */
    int mutexes_held;        /* and write locks */
    const char *waiting_for; /* while parked: "mutex", "sleep" and so on */
    const void *wait_object;
    void (*before_park)(void *); /* called before each park or yield; it must not wait */
    void *before_park_arg;
    struct cleanup *cleanups;
    struct local *locals;
    void (*fn)(void *);
    char name[WEFT_NAME_MAX + 1];

    /* `lock` guards these. */
    struct spinlock lock;
    bool detached;
    bool wake_pending; /* a weft_wake that no weft_park has used */
    struct list joiner, parker;

    struct list all; /* in runtime.fibers */

    /* For the diagnostics. */
    void *spawn_site;
    int64_t born;                 /* by coarse_ms */
    weft_fiber *_Atomic *blocker; /* in a join or lock: points to whom it waits for */
    bool blocked;                 /* see src/inspect/cycle.c */
};

/* The calling fiber. Stops the program if `call` was made outside one. */
weft_fiber *fiber_self(const char *call);

/* Begins each call that may wait. Yields if the fiber has used up its budget of such calls, then
 * returns ECANCELED, ETIMEDOUT, or 0 to go ahead. */
int checkpoint(weft_fiber *self);

/* The two halves of checkpoint. */
void spend_budget(weft_fiber *self);
int interruption(weft_fiber *self);

/* Parking takes two calls. Between them, make the fiber known to its wakers and drop any lock.
 * park returns the waker's reason: 0 for the event itself, otherwise an errno value. */
void park_begin(weft_fiber *self, const char *waiting_for, const void *object);
int park(weft_fiber *self);

/* Ends a park with `reason`, unless another waker has. Returns whether this one did. */
bool fiber_wake(weft_fiber *fiber, int reason);

/* The two halves of fiber_wake, for a waker with something to hand over in between. A claim that
 * succeeds must be followed by fiber_ready. */
bool fiber_claim(weft_fiber *fiber);
void fiber_ready(weft_fiber *fiber, int reason);

/* Adds a cleanup to the calling fiber. It runs on the fiber, shielded, and may wait. */
void fiber_add_cleanup(weft_fiber *self, struct cleanup *cleanup);
void fiber_remove_cleanup(weft_fiber *self, struct cleanup *cleanup);
