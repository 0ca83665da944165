/* The loop that the waits between threads share: try, park on the address, and try again.
 *
 * Some events reach no hook: another process posts a semaphore, or glibc unlocks a mutex inside a
 * plain thread's pthread_cond_wait. A signal handler does reach the hook, but must not wake fibers
 * there. So unless a wake is sure to come, a waiter also wakes after a nap, and tries again. */
#include "locks.h"

struct crowd crowds[1 << HASH_BITS];

bool set_until(struct thread_wait *wait, clockid_t clock, const struct timespec *until)
{
    wait->until = WEFT_FOREVER;
    if (!until)
        return true;
    if ((clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) || until->tv_nsec < 0 ||
        until->tv_nsec >= WEFT_SECOND)
        return false;
    weft_time left = until->tv_sec < 0 ? 0 : from_timespec(until) - read_clock(clock);
    wait->until = weft_after(left);
    return true;
}

/* One waiter that checks is enough, so with more of them each naps longer. */
static weft_time next_look(struct thread_wait *wait)
{
    weft_time nap = next_nap(&wait->call) * crowds[hash_of(wait->object)].count;
    return weft_after(nap < WEFT_SECOND ? nap : WEFT_SECOND);
}

int park_at_object(struct thread_wait *wait, struct wait_lock *lock, pthread_mutex_t *mutex)
{
    weft_fiber *self = wait->call.self;
    weft_scope scope = weft_shield();
    weft_deadline(wait->until);
    if (!wait->wake_is_sure)
        weft_deadline(next_look(wait));

    struct waiter waiter = {.data = wait->object};
    wait_begin(self, wait->kind, wait->object);
    wait_add(self, &waiter, address_queue(wait->object), lock);
    wait_unlock(lock);
    int error = mutex ? pthread_mutex_unlock(mutex) : 0;
    if (error)
        fiber_wake(self, error);
    int result = park(self);
    weft_scope_end(scope);
    return error ? error : result;
}

int thread_wait(struct thread_wait *wait)
{
    struct crowd *crowd = &crowds[hash_of(wait->object)];
    crowd->count++; /* before the attempt, so that an unlock that comes after it sees us */
    crowd->newest = wait->object;
    int result;
    do {
        int signalled = wait->interruptible ? signals_enter_wait(&wait->call) : 0;
        struct wait_lock *lock = lock_object(wait->object);
        result = wait->attempt(wait);
        if (result == EBUSY && (signalled || time_left(wait->until) == 0))
            result = signalled ? EINTR : ETIMEDOUT;
        if (result != EBUSY)
            wait_unlock(lock);
        else if (park_at_object(wait, lock, NULL) == 0 && wait->ends_at_wake)
            result = 0;
        signals_leave_wait(&wait->call);
    } while (result == EBUSY);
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
    struct call call;
    struct held *held = running_held();
    if (held->woke_waiter_of == object && call_begin(&call)) {
        held->woke_waiter_of = NULL;
        weft_yield();
    }
}
