/* Taking a lock of any kind.
 *
 * A fiber that finds a lock taken parks at once if the holder is a suspended fiber, because that
 * fiber may need this very worker. Any other holder is running on a thread of its own, and usually
 * unlocks in microseconds. Then the fiber blocks its worker for a moment first, as a thread would.
 * That is faster, and it keeps short critical sections from switching fibers at all. */
#include "locks.h"

#include <limits.h>

/* For how many milliseconds a fiber blocks its worker before it parks. */
static const long patience[] = {
    [CALLER_OTHER] = 10, [CALLER_MAYBE_ALLOCATOR] = 1000, [CALLER_ALLOCATOR] = LONG_MAX};

static int attempt_lock(struct thread_wait *wait)
{
    const struct lock_kind *kind = (const struct lock_kind *)wait->kind;
    void *lock = (char *)wait->object - kind->offset;
    /* A suspended fiber will unlock through a hook, and after it has seen that we wait. */
    wait->wake_is_sure = is_held_by_suspended(lock) || holds(lock);
    return kind->try(lock);
}

/* If others have parked for this lock already, its holder is known to be slow. */
static bool is_known_slow(const void *queue)
{
    const struct crowd *crowd = &crowds[hash_of(queue)];
    return crowd->count > 0 && crowd->newest == queue;
}

static int wait_for_lock(const struct lock_kind *kind, void *lock, clockid_t clock,
                         const struct timespec *until, const void *return_address)
{
    void *queue = (char *)lock + kind->offset;
    struct thread_wait wait = {.kind = &kind->wait, .object = queue, .attempt = attempt_lock};
    if (!call_begin(&wait.call))
        return kind->block(lock, clock, until);
    if (!set_until(&wait, clock, until))
        return EINVAL;

    /* If the fiber itself is the holder, glibc's blocking call says whether that is an error. */
    enum caller caller = caller_kind(return_address);
    for (long tries = patience[caller]; tries > 0; tries--) {
        bool slow = is_held_by_suspended(lock) || (caller == CALLER_OTHER && is_known_slow(queue));
        if (slow && !holds(lock))
            break;
        weft_time left = time_left(wait.until);
        struct timespec soon =
            to_timespec(read_clock(CLOCK_REALTIME) + (left < WEFT_MS ? left : WEFT_MS));
        int result = kind->block(lock, CLOCK_REALTIME, &soon);
        if (result != ETIMEDOUT || left == 0)
            return result;
    }
    int result = thread_wait(&wait);
    if (result == ETIMEDOUT) /* the last wake may have come to us, and the others count on it */
        wake_fibers(queue, 1);
    return result;
}

int lock_take(const struct lock_kind *kind, void *lock, clockid_t clock,
              const struct timespec *until, const void *return_address)
{
    if (!weft_self())
        return kind->block(lock, clock, until);
    let_woken_go_first(lock);
    int result = kind->try(lock);
    if (result == EBUSY)
        result = wait_for_lock(kind, lock, clock, until, return_address);
    return note_locked(lock, result);
}

int lock_try(const struct lock_kind *kind, void *lock)
{
    struct call call;
    int result = kind->try(lock);
    if (result == EBUSY && is_held_by_suspended(lock) && call_begin(&call))
        spend_budget(call.self); /* the caller may be spinning, and the holder needs a turn */
    return note_locked(lock, result);
}
