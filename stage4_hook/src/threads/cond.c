/* Condition variables. Fibers park at the object's address. Plain threads wait inside glibc. */
#include "threads.h"

#include <limits.h>

/* No call tells which clock a condition variable has, or whether processes share it. So we make one
 * of each, and see which bits differ from those of a plain one, whatever glibc's layout is. */
static pthread_cond_t monotonic_bits, shared_bits;

/* Only ThreadSanitizer defines this. It sends signals straight to glibc, past our hooks. */
extern void __tsan_mutex_create(void *, unsigned) __attribute__((weak));
#define signals_are_hooked (!__tsan_mutex_create)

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
    for (size_t i = 0; i < sizeof cond->__size; i++)
        if (bits->__size[i] &&
            __atomic_load_n(&cond->__size[i], __ATOMIC_RELAXED) & bits->__size[i])
            return true;
    return false;
}

static int wait_for_signal(const struct call *call, pthread_cond_t *cond, pthread_mutex_t *mutex,
                           clockid_t clock, const struct timespec *until)
{
    static const struct wait_kind kind = {.name = "pthread condition"};
    struct thread_wait wait = {*call, &kind, .object = cond};
    wait.wake_is_sure = signals_are_hooked && !has_bits(cond, &shared_bits);
    if (!set_until(&wait, clock, until))
        return EINVAL;

    /* Another process's signal passes no hook. Such a wait ends after a nap, as POSIX allows any
     * wait on a condition to end for no reason. Each call is a new one, so the nap starts long. */
    wait.call.nap = 10 * WEFT_MS;
    crowds[hash_of(cond)].count++;
    int result = park_at_object(&wait, lock_object(cond), mutex);
    crowds[hash_of(cond)].count--;
    if (result != 0 && result != ETIMEDOUT) /* the mutex was not ours to unlock */
        return result;
    return pthread_mutex_lock(mutex) ?: time_left(wait.until) == 0 ? result : 0;
}

HOOK(int, pthread_cond_wait, pthread_cond_t *cond, pthread_mutex_t *mutex)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(pthread_cond_wait)(cond, mutex);
    return wait_for_signal(&call, cond, mutex, 0, NULL);
}

HOOK(int, pthread_cond_timedwait, pthread_cond_t *cond, pthread_mutex_t *mutex,
     const struct timespec *until)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(pthread_cond_timedwait)(cond, mutex, until);
    clockid_t clock = has_bits(cond, &monotonic_bits) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    return wait_for_signal(&call, cond, mutex, clock, until);
}

HOOK(int, pthread_cond_clockwait, pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
     const struct timespec *until)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(pthread_cond_clockwait)(cond, mutex, clock, until);
    return wait_for_signal(&call, cond, mutex, clock, until);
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
