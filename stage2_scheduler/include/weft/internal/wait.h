/* The one way in which a fiber waits, whatever it waits for. src/wait.c explains the steps.
 *
 * An object such as a mutex has a "wait queue": a list with an entry, a "waiter", for each fiber
 * that waits for it. The code that ends a wait is the "waker". */
#pragma once

#include <weft/internal/worker.h>

/* What all waits of one kind have in common. Define it as a static constant. */
struct wait_kind {
    const char *name; /* for reports */
    bool shielded;    /* a cancellation does not end it */
    bool untimed;     /* the fiber's deadline does not end it */
    bool external;    /* the kernel or a helper thread can end it, so it is never a deadlock */
    /* The fiber that must act before a wait for `object` can end, or NULL. The deadlock report
     * calls it from any thread, so it must take no lock. May be NULL. */
    weft_fiber *(*owner)(const void *object);
    /* NULL, except for an object that may be ready for a waiter before that waiter is woken. It is
     * called without a lock when the deadline passes. See deadline_passed in wait.c. */
    bool (*is_ready)(const struct waiter *waiter);
};

/* Guards an object's state and its wait queues. It must exist until every wait that uses it has
 * returned. A lock that is all zeros is unlocked. */
struct wait_lock {
    struct spinlock spin;
    struct waiter *first_woken, *last_woken; /* wait_unlock makes their fibers ready */
};

/* A fiber's entry in one wait queue. It lives on the fiber's stack. */
struct waiter {
    union {
        struct list link;          /* in the queue */
        struct waiter *next_woken; /* once it is chosen, and so has left the queue */
    };
    void *data; /* for the waker to use */
    weft_fiber *fiber;
    struct wait_lock *lock;
    struct waiter *next_of_fiber;
    bool chosen; /* the wait ended through this entry */
};

enum { BUCKET_BITS = 10 };
extern struct bucket {
    _Alignas(64) struct wait_lock lock;
    struct list by_address; /* for address_queue */
} buckets[1 << BUCKET_BITS];

/* Finds an object's lock in a static table, so the lock still exists after the object is freed. Two
 * objects may share one lock, so never take a second while you hold one. */
static inline struct wait_lock *wait_lock_of(const void *object)
{
    /* Multiplying by 2^64 / the golden ratio spreads nearby addresses over the top bits. */
    return &buckets[(uintptr_t)object * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)].lock;
}

static inline struct wait_lock *wait_lock(struct wait_lock *lock)
{
    spin_lock(&lock->spin);
    return lock;
}

static inline struct wait_lock *lock_object(const void *object)
{
    return wait_lock(wait_lock_of(object));
}

/* Hands a fiber whose wait has just been ended to its worker. */
void send_wake(weft_fiber *fiber);

/* Unlocks, and then makes ready the fibers that were woken under the lock. That comes second
 * because it can take other locks and make a system call. */
static inline void wait_unlock(struct wait_lock *lock)
{
    struct waiter *woken = lock->first_woken;
    lock->first_woken = NULL;
    spin_unlock(&lock->spin);
    while (woken) {
        weft_fiber *fiber = woken->fiber;
        woken = woken->next_woken; /* first, because the waiter is gone once its fiber runs */
        send_wake(fiber);
    }
}

/* Yields if the fiber has made CALL_BUDGET calls that may wait, without a switch. Returns whether
 * it yielded. */
static inline bool spend_budget(weft_fiber *self)
{
    bool spent = --self->worker->budget < 0;
    if (RARELY(spent)) {
        self->worker->until_poll = 0; /* that was a long turn */
        weft_yield();
    }
    return spent;
}

/* Returns ECANCELED or ETIMEDOUT if a call that may wait must fail, and otherwise 0. */
static inline int interruption(weft_fiber *self)
{
    if (RARELY(self->cancelled) && !self->shielded)
        return ECANCELED;
    if (self->deadline != WEFT_FOREVER && weft_now() >= self->deadline)
        return ETIMEDOUT;
    return 0;
}

/* Each call that may wait begins with this. If it yields, other fibers may run for a long time. A
 * call that began in time must not fail for that, so only a cancellation counts afterwards. */
static inline int checkpoint(weft_fiber *self)
{
    int error = interruption(self);
    if (RARELY(spend_budget(self)) && interruption(self) == ECANCELED)
        return ECANCELED;
    return error;
}

/* Makes the fiber's last call not count towards CALL_BUDGET. It must then yield by itself. */
static inline void refund_budget(weft_fiber *self)
{
    self->worker->budget++;
}

/* Begins a scope with no deadline. Unlike a shield, it leaves cancellation in force. */
weft_scope scope_without_deadline(weft_fiber *self);

/* Sets self->marked until `scope`, which has just begun, ends. The scheduler gives this flag no
 * meaning; the caller does. Returns the scope to pass to weft_scope_end. */
weft_scope scope_mark(weft_fiber *self, weft_scope scope);

/* A wait has three steps: begin, join any number of queues (each with its lock held), and park
 * (with no lock held). park returns the waker's result: 0 or an errno value. */
void wait_begin(weft_fiber *self, const struct wait_kind *kind, const void *object);
void wait_add(weft_fiber *self, struct waiter *waiter, struct list *queue, struct wait_lock *lock);
int park(weft_fiber *self);

/* The three steps for one queue. Call these with `lock` held; they return without it. For wait_in,
 * `object` is also the waiter's data. */
int wait_in(struct list *queue, struct wait_lock *lock, const struct wait_kind *kind, void *object);
int wait_with_data(weft_fiber *self, struct list *queue, struct wait_lock *lock,
                   const struct wait_kind *kind, const void *object, void *data);

/* Any thread may call these, with the queue's lock held. wake takes the waiter out of its queue,
 * and returns false if its wait had ended already. A woken waiter stays valid until the unlock. */
bool wake(struct waiter *waiter, int result);
struct waiter *wake_first(struct list *queue, int result); /* NULL if nobody waits */
void wake_all(struct list *queue, int result);
struct waiter *first_waiter(struct list *queue); /* whose wait has not ended, or NULL */

/* Ends whatever wait the fiber is in, if any. Call it with no lock held. */
void fiber_wake(weft_fiber *fiber, int result);

/* Stops the program if a fiber waits in the queue of a `what` that is about to be freed. */
void require_no_waiters(const void *object, struct list *queue, const char *what);

/* A wait queue for an object that has no room for one. Many addresses share each queue, so the
 * waiter's data must be the address. Both calls need lock_object(address) held. wake_address wakes
 * up to `count` waiters, oldest first, and returns how many it woke. */
struct list *address_queue(const void *address);
int wake_address(const void *address, int count);
