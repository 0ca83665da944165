/* Taking a lock of any kind.
 *
 * A fiber that finds a lock taken parks at once if the holder is a suspended fiber, because that
 * fiber may need this very worker. Any other holder is running on a thread of its own, and usually
 * unlocks in microseconds. Then the fiber blocks its worker for a moment first, as a thread would.
 * That is faster, and it keeps short critical sections from switching fibers at all. */
#include "locks.h"

/* For how long a fiber blocks its worker before it parks. allocator.c gives the reason. */
static const weft_time longest_block[] = {[CALLER_OTHER] = 10 * WEFT_MS,
                                          [CALLER_MAYBE_ALLOCATOR] = WEFT_SECOND,
                                          [CALLER_ALLOCATOR] = WEFT_FOREVER};

static int attempt_lock(struct thread_wait *wait)
{
    const struct lock_kind *kind = (const struct lock_kind *)wait->kind;
    void *lock = (char *)wait->object - kind->offset;
    /* A suspended fiber will unlock through a hook, and will see by then that we wait. */
    wait->wake_is_sure = is_held_by_suspended(lock) || holds(lock);
    return kind->try(lock);
}

/* It is slow if it is suspended, or if other fibers have had to park for this lock already. */
static bool holder_is_slow(const struct lock_kind *kind, void *lock, enum caller caller)
{
    void *queue = (char *)lock + kind->offset;
    const struct crowd *crowd = &crowds[hash_of(queue)];
    return is_held_by_suspended(lock) ||
           (caller == CALLER_OTHER && crowd->count > 0 && crowd->newest == queue);
}

/* Blocks the worker for as long as that is better than to park. Returns ETIMEDOUT if the fiber
 * should park now, and otherwise the lock call's result. */
static int block_briefly(const struct lock_kind *kind, void *lock, weft_time until,
                         enum caller caller)
{
    /* If the fiber itself is the holder, glibc's blocking call says whether that is an error. */
    if (holds(lock))
        return kind->block(lock, CLOCK_REALTIME, &(struct timespec){0});

    /* A millisecond at a time, because the holder may become suspended meanwhile. */
    weft_time began = read_clock(CLOCK_BOOTTIME); /* not weft_now, which may be virtual */
    int result = ETIMEDOUT;
    while (result == ETIMEDOUT && time_left(until) > 0 && !holder_is_slow(kind, lock, caller) &&
           read_clock(CLOCK_BOOTTIME) - began < longest_block[caller]) {
        struct timespec soon = to_timespec(read_clock(CLOCK_REALTIME) + WEFT_MS);
        result = kind->block(lock, CLOCK_REALTIME, &soon);
    }
    return result;
}

static int wait_for_lock(const struct lock_kind *kind, void *lock, clockid_t clock,
                         const struct timespec *until, enum caller caller)
{
    void *queue = (char *)lock + kind->offset;
    struct thread_wait wait = {.kind = &kind->wait, .object = queue, .attempt = attempt_lock};
    if (!call_begin(&wait.call))
        return kind->block(lock, clock, until);
    if (!set_until(&wait, clock, until))
        return EINVAL;

    int result = block_briefly(kind, lock, wait.until, caller);
    if (result != ETIMEDOUT)
        return result;

    /* An unlock wakes only one waiter. If that was us and we go without the lock, we will never
     * unlock it, so we must wake the next waiter now. */
    result = thread_wait(&wait);
    if (result != 0)
        wake_fibers(queue, 1);
    return result;
}

/* EOWNERDEAD means that the caller has got a robust mutex whose last holder has ended. */
static int note_result(const void *lock, int result)
{
    if (result == 0 || result == EOWNERDEAD)
        note_locked(lock);
    return result;
}

int lock_take(const struct lock_kind *kind, void *lock, clockid_t clock,
              const struct timespec *until, const void *return_address)
{
    /* glibc refuses any other clock, even if the lock is free. */
    if (!weft_self() || (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC))
        return kind->block(lock, clock, until);
    let_woken_go_first(lock);
    int result = kind->try(lock);
    if (result == EBUSY)
        result = wait_for_lock(kind, lock, clock, until, caller_kind(return_address));
    return note_result(lock, result);
}

int lock_try(const struct lock_kind *kind, void *lock)
{
    struct call call;
    int result = kind->try(lock);
    if (result == EBUSY && is_held_by_suspended(lock) && call_begin(&call))
        spend_budget(call.self); /* the caller may be spinning, and the holder needs a turn */
    return note_result(lock, result);
}
