/* Waiting for a thread to end. The kernel tells only glibc when one has ended, and no hook sees
 * that. So the fiber asks, takes a nap, and asks again. */
#include "threads.h"

static int join(const struct call *call, pthread_t thread, void **value, clockid_t clock,
                const struct timespec *until);

HOOK(int, pthread_join, pthread_t thread, void **value)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(pthread_join)(thread, value);
    return join(&call, thread, value, CLOCK_REALTIME, NULL);
}

HOOK(int, pthread_timedjoin_np, pthread_t thread, void **value, const struct timespec *until)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(pthread_timedjoin_np)(thread, value, until);
    return join(&call, thread, value, CLOCK_REALTIME, until);
}

HOOK(int, pthread_clockjoin_np, pthread_t thread, void **value, clockid_t clock,
     const struct timespec *until)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(pthread_clockjoin_np)(thread, value, clock, until);
    return join(&call, thread, value, clock, until);
}

static int join(const struct call *call, pthread_t thread, void **value, clockid_t clock,
                const struct timespec *until)
{
    struct thread_wait wait = {.call = *call};
    if (!set_until(&wait, clock, until))
        return EINVAL;
    weft_scope scope = weft_shield();
    int result;
    /* With a timeout that has passed, this call acts as a "try" that also reports misuse. */
    while ((result = REAL(pthread_timedjoin_np)(thread, value, &(struct timespec){0})) ==
               ETIMEDOUT &&
           time_left(wait.until) > 0)
        call_nap(&wait.call, wait.until);
    weft_scope_end(scope);
    call_end(call, 0);
    return result;
}
