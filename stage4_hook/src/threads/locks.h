/* What mutexes, read-write locks and spin locks share. */
#pragma once

#include "threads.h"

/* held.c. The locks that one fiber holds. A lock that it has taken twice is in the list twice. */
struct held {
    int count, capacity;
    const void **locks; /* points to `few`, until that is full */
    const void *few[4];
    const void *woke_waiter_of; /* see let_woken_go_first */
    bool migratable;            /* the fiber's own setting, while it is suspended with locks */
    struct switch_hook hook;
    struct cleanup cleanup;
};
extern __attribute__((visibility("hidden"))) struct extension held_extension;

/* The calling fiber's list, or NULL on a plain thread. */
static inline struct held *running_held(void)
{
    weft_fiber *self = bound_worker ? bound_worker->running : NULL;
    return self ? extension_state(&held_extension, self) : NULL;
}

void note_locked(const void *lock);
bool note_unlocked(const void *lock); /* false if the calling fiber did not hold it */
bool holds(const void *lock);

/* Whether a fiber that is not running holds the lock; and one such fiber, or NULL. */
bool is_held_by_suspended(const void *lock);
weft_fiber *suspended_holder(const void *lock);

/* `try` and `block` call glibc. If `until` is NULL, `block` has no timeout. */
struct lock_kind {
    struct wait_kind wait; /* first, so that a pointer to it is also a pointer to the lock_kind */
    int (*try)(void *lock);
    int (*block)(void *lock, clockid_t clock, const struct timespec *until);
    int offset; /* its waiters park this many bytes past the lock's address */
};

/* take.c. They return 0 or an errno value, as pthread's calls do. */
int lock_try(const struct lock_kind *kind, void *lock);
int lock_take(const struct lock_kind *kind, void *lock, clockid_t clock,
              const struct timespec *until, const void *return_address);
