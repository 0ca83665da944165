/* Waits between threads (locks, conditions, semaphores), made to park.
 *
 * The objects stay glibc's own, so fibers and plain threads can share them. A fiber never makes the
 * blocking call. It makes the "try" form, and if that fails it parks on the object's address. The
 * hook of each unlock or post then wakes the fibers at that address. */
#pragma once

#include "../hook.h"

/* One such wait. Deadlines and cancellation do not end it: its callers expect no failure. */
struct thread_wait {
    struct call call;
    const struct wait_kind *kind;
    void *object;
    weft_time until; /* the call's own timeout */

    /* Runs with the object's wait lock held. Gives EBUSY to wait, or else the call's result. */
    int (*attempt)(struct thread_wait *);
    long argument;
    bool interruptible; /* a signal handler ends it with EINTR */
    bool ends_at_wake;  /* a wake ends it, whatever the attempt says */
    bool wake_is_sure;  /* the event will pass a hook, so the fiber need not look by itself */
};

/* wait.c. Gives the attempt's result, ETIMEDOUT or EINTR. */
int thread_wait(struct thread_wait *wait);

/* One round of thread_wait. Call it with `lock` held; it returns without it. If `mutex` is
 * not NULL, it is unlocked once the fiber is in the queue. */
int park_at_object(struct thread_wait *wait, struct wait_lock *lock, pthread_mutex_t *mutex);

/* Sets wait->until from a moment on `clock`, or NULL for never. False if either is invalid. */
bool set_until(struct thread_wait *wait, clockid_t clock, const struct timespec *until);

/* Call it before taking an object. A fiber that gives one up, wakes a waiter and takes it again
 * with no switch in between would keep the waiter out for ever. So such a fiber yields first. */
void let_woken_go_first(const void *object);

/* How many fibers wait, for each hash of an address. It lets an unlock skip the wait lock. */
enum { HASH_BITS = 10 };
extern __attribute__((visibility("hidden"))) struct crowd {
    atomic_int count;
    const void *_Atomic newest; /* the object of the last to come */
} crowds[1 << HASH_BITS];

static inline size_t hash_of(const void *address)
{
    return (uintptr_t)address * 0x9e3779b97f4a7c15 >> (64 - HASH_BITS);
}

/* Wakes up to `count` fibers that wait for `object`, and returns how many. It never reads it. */
int wake_crowd(const void *object, int count);

static inline int wake_fibers(const void *object, int count)
{
    return crowds[hash_of(object)].count > 0 ? wake_crowd(object, count) : 0;
}

/* allocator.c. Who has made a hooked call, judged by its return address. */
enum caller { CALLER_OTHER, CALLER_MAYBE_ALLOCATOR, CALLER_ALLOCATOR };
enum caller caller_kind(const void *return_address);
#define CALLER __builtin_return_address(0)

/* futex.c. They work on fibers and on threads. The wait may return early. */
void wait_while_equal(void *word, int value);
void wake_word(void *word);

/* join.c. Gives fn(arg), with its errno. On a fiber, fn runs on a new thread meanwhile. */
int call_on_thread(int (*fn)(void *), void *arg);

/* once.c. Some functions of libc link a record on their stack into a list of the thread's, to clean
 * up if the thread is cancelled. A fiber that parks inside one must take that list along, or the
 * next fiber would link to its stack. This sets the list, and returns what it was. */
void *swap_libc_cleanups(void *list);
