/* Waiting for a thread to end. The kernel tells only glibc when one has ended, and no hook sees
 * that. So the fiber asks, takes a nap, and asks again. */
#include "threads.h"

static int join(pthread_t thread, void **value, weft_time until);

HOOK(int, pthread_join, pthread_t thread, void **value)
{
    return can_park() ? join(thread, value, WEFT_FOREVER) : REAL(pthread_join)(thread, value);
}

HOOK(int, pthread_timedjoin_np, pthread_t thread, void **value, const struct timespec *until)
{
    return can_park() ? join(thread, value, moment_of(CLOCK_REALTIME, until))
                      : REAL(pthread_timedjoin_np)(thread, value, until);
}

HOOK(int, pthread_clockjoin_np, pthread_t thread, void **value, clockid_t clock,
     const struct timespec *until)
{
    return can_park() ? join(thread, value, moment_of(clock, until))
                      : REAL(pthread_clockjoin_np)(thread, value, clock, until);
}

static int join(pthread_t thread, void **value, weft_time until)
{
    static const struct timespec past; /* with it, the call is a "try" that also reports misuse */
    if (until < 0)
        return EINVAL;
    struct call call = call_begin();
    weft_scope scope = weft_shield();
    int result;
    while ((result = REAL(pthread_timedjoin_np)(thread, value, &past)) == ETIMEDOUT &&
           time_left(until) > 0)
        call_nap(&call, until);
    weft_scope_end(scope);
    call_end(&call, 0);
    return result;
}
