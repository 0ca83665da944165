/* Waits between threads (locks, conditions, semaphores), made to park the fiber.
 *
 * The objects stay glibc's own, so fibers and plain threads can share them. Where a thread would
 * block, a fiber makes the "try" form of the call, such as sem_trywait. If that fails, it parks in
 * the wait queue of the object's address. The hook of each unlock or post wakes that queue. */
#pragma once

#include "../hook.h"

/* One such wait. Deadlines and cancellation do not end it: its callers expect no failure. */
struct thread_wait {
    struct call call;
    const struct wait_kind *kind;
    void *object;
    weft_time until; /* when the call's own timeout ends; see moment_of */

    /* Runs with the wait lock held. Returns EBUSY to wait, or else the call's result. */
    int (*attempt)(struct thread_wait *);
    int value;              /* for the attempt to use */
    int offset;             /* the fiber parks this many bytes past the object's address */
    pthread_mutex_t *mutex; /* to unlock once the fiber is in the queue; then it is set to NULL */
    bool interruptible;     /* a signal handler ends it with EINTR */
    bool ends_at_wake;      /* a wake ends it, without another attempt */
    bool wake_is_sure;      /* a hook will see the event, so the fiber need not check by itself */
};

/* wait.c. Returns the attempt's result, ETIMEDOUT, EINTR, EINVAL, or the error of the unlock. */
int thread_wait(struct thread_wait *wait);

/* Converts a moment on `clock`, or NULL for never. Returns -1 if either is invalid. */
weft_time moment_of(clockid_t clock, const struct timespec *until);

/* Call it before taking an object. A fiber that releases one, wakes a waiter and takes it again
 * with no switch in between would keep the waiter out for ever. So such a fiber yields first. */
void let_woken_go_first(const void *object);

/* A crowd is all the fibers that wait for objects whose addresses have the same hash. Most unlocks
 * find the crowd empty, and then need not take the wait lock. */
enum { HASH_BITS = 10 };
extern __attribute__((visibility("hidden"))) struct crowd {
    atomic_int count;
    const void *_Atomic newest; /* the address at which the newest of them parks */
} crowds[1 << HASH_BITS];

static inline size_t hash_of(const void *address)
{
    return (uintptr_t)address * 0x9e3779b97f4a7c15 >> (64 - HASH_BITS);
}

/* Both wake up to `count` fibers that wait for `object`, and return how many. They use only the
 * address, so the object may have been freed. */
int wake_crowd(const void *object, int count);

static inline int wake_fibers(const void *object, int count)
{
    return RARELY(crowds[hash_of(object)].count > 0) ? wake_crowd(object, count) : 0;
}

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

void grow_held(struct held *held);

/* Whether a fiber that is not running holds the lock; and one such fiber, or NULL. */
bool is_held_by_suspended(const void *lock);
weft_fiber *suspended_holder(const void *lock);

/* allocator.c. Which code made a hooked call, judged by the address that it returns to. */
enum caller { CALLER_OTHER, CALLER_MAYBE_ALLOCATOR, CALLER_ALLOCATOR };
enum caller caller_kind(const void *return_address);
#define CALLER __builtin_return_address(0)

/* futex.c. They work on fibers and on threads. The wait may return early. */
void wait_while_equal(void *word, int value);
void wake_word(void *word);
