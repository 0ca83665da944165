/* The loop that the waits between threads share: try, park on the address, and try again.
 *
 * Some events reach no hook: another process posts a semaphore, or glibc unlocks a mutex inside a
 * plain thread's pthread_cond_wait. A signal handler does reach the hook, but must not wake fibers
 * there. So unless a wake is sure to come, a waiter also wakes after a nap, and tries again. */
#include "threads.h"

struct crowd crowds[1 << HASH_BITS];

weft_time moment_of(clockid_t clock, const struct timespec *until)
{
    if (!until)
        return WEFT_FOREVER;
    if ((clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) || until->tv_nsec < 0 ||
        until->tv_nsec >= WEFT_SECOND)
        return -1;
    return weft_after(until->tv_sec < 0 ? 0 : from_timespec(until) - read_clock(clock));
}

/* Parks once. Call it with `lock` held; it returns without it. Returns EBUSY to try again. */
static int park_at(struct thread_wait *wait, void *address, struct wait_lock *lock)
{
    weft_fiber *self = wait->call.self;
    weft_scope scope = weft_shield();
    weft_deadline(wait->until);
    /* One waiter that checks is enough, so with more of them each naps longer. */
    weft_time nap = next_nap(&wait->call) * crowds[hash_of(address)].count;
    if (!wait->wake_is_sure)
        weft_timeout(MIN(nap, WEFT_SECOND));

    struct waiter waiter = {.data = address};
    wait_begin(self, wait->kind, wait->object);
    wait_add(self, &waiter, address_queue(address), lock);
    wait_unlock(lock);
    int error = wait->mutex ? pthread_mutex_unlock(wait->mutex) : 0;
    if (error)
        fiber_wake(self, error);
    else
        wait->mutex = NULL;
    bool woken = park(self) == 0;
    weft_scope_end(scope);
    return error ? error : woken && wait->ends_at_wake ? 0 : EBUSY;
}

int thread_wait(struct thread_wait *wait)
{
    void *address = (char *)wait->object + wait->offset;
    struct crowd *crowd = &crowds[hash_of(address)];
    crowd->count++; /* before the attempt, so that an unlock that comes after it sees us */
    crowd->newest = address;
    wait->call.restarts = wait->until == WEFT_FOREVER;
    int result = wait->until < 0 ? EINVAL : EBUSY;
    while (result == EBUSY) {
        int signalled = wait->interruptible ? signals_enter_wait(&wait->call) : 0;
        struct wait_lock *lock = lock_object(address);
        result = wait->attempt(wait);
        if (result == EBUSY && !wait->mutex && (signalled || time_left(wait->until) == 0))
            result = signalled ? EINTR : ETIMEDOUT;
        if (result == EBUSY)
            result = park_at(wait, address, lock);
        else
            wait_unlock(lock);
        signals_leave_wait(&wait->call);
    }
    crowd->count--;
    return result;
}

int wake_crowd(const void *object, int count)
{
    if (!runtime_is_usable())
        return 0;
    int saved = errno_get();
    struct wait_lock *lock = lock_object(object);
    int woken = wake_address(object, count);
    wait_unlock(lock);
    errno_set(saved);
    struct held *held = running_held();
    if (held && woken > 0)
        held->woke_waiter_of = (void *)((uintptr_t)object & ~(uintptr_t)1); /* without `offset` */
    return woken;
}

void let_woken_go_first(const void *object)
{
    struct held *held = running_held();
    if (held->woke_waiter_of == object && can_park()) {
        held->woke_waiter_of = NULL;
        weft_yield();
    }
}
