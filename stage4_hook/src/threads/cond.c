/* Condition variables. Fibers park at the object's address. Plain threads wait inside glibc. */
#include "threads.h"

#include <limits.h>

/* No call tells which clock a condition variable has, or whether processes share it. So we make one
 * of each, and see which bits glibc sets in it. */
static pthread_cond_t monotonic_bits, shared_bits;

AT_LOAD static void learn_bits(void)
{
    pthread_condattr_t monotonic, shared;
    pthread_condattr_init(&monotonic);
    pthread_condattr_init(&shared);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_condattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_cond_init(&monotonic_bits, &monotonic); /* a plain one is all zeros */
    pthread_cond_init(&shared_bits, &shared);
}

static bool has_bits(const pthread_cond_t *cond, const pthread_cond_t *bits)
{
    return __atomic_load_n(&cond->__data.__wrefs, __ATOMIC_RELAXED) & bits->__data.__wrefs;
}

/* Another process's signal passes no hook. So such a wait ends after its first nap, as POSIX allows
 * any wait on a condition to end for no reason. */
static int attempt_cond(struct thread_wait *wait)
{
    return wait->mutex || time_left(wait->until) == 0 ? EBUSY : 0;
}

static int wait_for_signal(pthread_cond_t *cond, pthread_mutex_t *mutex, weft_time until)
{
    static const struct wait_kind kind = {.name = "pthread condition"};
    struct thread_wait wait = {call_begin(), &kind, cond, until, attempt_cond, .mutex = mutex};
    wait.ends_at_wake = true;
    wait.wake_is_sure = !UNDER_TSAN && !has_bits(cond, &shared_bits);
    wait.call.nap = 10 * WEFT_MS; /* each call takes only one, so it starts long */
    int result = thread_wait(&wait);
    return wait.mutex ? result : pthread_mutex_lock(mutex) ?: result; /* only if it was unlocked */
}

HOOK(int, pthread_cond_wait, pthread_cond_t *cond, pthread_mutex_t *mutex)
{
    return can_park() ? wait_for_signal(cond, mutex, WEFT_FOREVER)
                      : REAL(pthread_cond_wait)(cond, mutex);
}

HOOK(int, pthread_cond_timedwait, pthread_cond_t *cond, pthread_mutex_t *mutex,
     const struct timespec *until)
{
    clockid_t clock = has_bits(cond, &monotonic_bits) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    return can_park() ? wait_for_signal(cond, mutex, moment_of(clock, until))
                      : REAL(pthread_cond_timedwait)(cond, mutex, until);
}

HOOK(int, pthread_cond_clockwait, pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
     const struct timespec *until)
{
    return can_park() ? wait_for_signal(cond, mutex, moment_of(clock, until))
                      : REAL(pthread_cond_clockwait)(cond, mutex, clock, until);
}

HOOK(int, pthread_cond_signal, pthread_cond_t *cond)
{
    return wake_fibers(cond, 1) > 0 ? 0 : REAL(pthread_cond_signal)(cond);
}

/* A woken waiter may destroy the object, so glibc's call, which reads it, comes first. */
HOOK(int, pthread_cond_broadcast, pthread_cond_t *cond)
{
    int result = REAL(pthread_cond_broadcast)(cond);
    wake_fibers(cond, INT_MAX);
    return result;
}
