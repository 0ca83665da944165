/* The sleep family. */
#include "hook.h"

#include <weft/local.h>

static int told_key = -1;
#define TOLD_OF_CANCEL ((intptr_t)-1) /* any other value is a deadline */

__attribute__((constructor)) static void make_told_key(void)
{
    told_key = weft_local_create(NULL);
}

/* Sleeps until the moment `until`. Returns 0 or an errno value.
 *
 * A deadline or a cancellation cuts one sleep short. Code that has never heard of either ignores
 * the result and sleeps again, and would spin if that failed too. So each fiber remembers the last
 * one that it was told of, and later sleeps set that one aside. */
static int sleep_until(struct call *call, weft_time until)
{
    weft_fiber *self = call->self;
    weft_scope scope = {self->deadline, self->shielded};
    intptr_t told = (intptr_t)weft_local_get(told_key);
    if (told == TOLD_OF_CANCEL && !self->shielded)
        weft_shield();
    else if (told == (intptr_t)self->deadline)
        self->deadline = WEFT_FOREVER;

    int error;
    do
        error = call_wait(call, NULL, 0, until);
    while (!error && weft_now() < until);
    weft_scope_end(scope);

    if (error == ECANCELED || error == ETIMEDOUT)
        weft_local_set(told_key, (void *)(error == ECANCELED ? TOLD_OF_CANCEL : self->deadline));
    return error;
}

typedef int sleep_function(const struct timespec *span, struct timespec *left);

/* The hook for nanosleep, on which usleep and sleep are built, as they are in libc. */
static int sleep_for(sleep_function *real, const struct timespec *span, struct timespec *left)
{
    struct call call;
    if (!call_begin(&call))
        return real(span, left);
    if (!span || !is_valid_timeout(span))
        return call_end(&call, span ? -EINVAL : -EFAULT);
    weft_time until = after_timeout(span);
    int error = sleep_until(&call, until);
    if (error && left)
        *left = to_timespec(time_left(until));
    return call_end(&call, -error);
}

HOOK(int, nanosleep, const struct timespec *span, struct timespec *left)
{
    return sleep_for(REAL(nanosleep), span, left);
}

HOOK(int, usleep, useconds_t microseconds)
{
    struct timespec span = to_timespec(microseconds * WEFT_US);
    return sleep_for(REAL(nanosleep), &span, NULL);
}

HOOK(unsigned, sleep, unsigned seconds)
{
    struct timespec left = {seconds, 0};
    return sleep_for(REAL(nanosleep), &left, &left) == 0 ? 0 : (unsigned)left.tv_sec;
}

HOOK(int, pause, void)
{
    struct call call;
    return call_begin(&call) ? call_end(&call, -sleep_until(&call, WEFT_FOREVER)) : REAL(pause)();
}

static weft_time read_clock(clockid_t clock)
{
    struct timespec now;
    if (clock == CLOCK_MONOTONIC)
        return weft_now();
    return clock_gettime(clock, &now) == 0 ? from_timespec(&now) : WEFT_FOREVER;
}

/* Another clock may be set, or run at another speed, so it is read again at least once a second. */
static int sleep_on_clock(struct call *call, clockid_t clock, weft_time target)
{
    weft_time left = target - read_clock(clock);
    int error;
    do {
        bool slice = clock != CLOCK_MONOTONIC && left > WEFT_SECOND;
        error = sleep_until(call, weft_after(slice ? WEFT_SECOND : left));
    } while (!error && (left = target - read_clock(clock)) > 0);
    return error;
}

/* Unlike the others, it returns its error and leaves errno alone. */
HOOK(int, clock_nanosleep, clockid_t clock, int flags, const struct timespec *span,
     struct timespec *left)
{
    struct call call;
    if (!span || !is_valid_timeout(span) || !call_begin(&call))
        return REAL(clock_nanosleep)(clock, flags, span, left);

    bool relative = !(flags & TIMER_ABSTIME);
    if (relative && clock == CLOCK_REALTIME) /* setting the clock does not move such a sleep */
        clock = CLOCK_MONOTONIC;

    /* The kernel knows which clocks can be slept on: ask it for a sleep that is over already. */
    int error = 0;
    if (clock != CLOCK_MONOTONIC)
        error = REAL(clock_nanosleep)(clock, flags | TIMER_ABSTIME, &(struct timespec){0}, NULL);
    if (error)
        return error;

    weft_time target = from_timespec(span);
    if (relative && __builtin_add_overflow(target, read_clock(clock), &target))
        target = WEFT_FOREVER;
    error = sleep_on_clock(&call, clock, target);
    if (error && relative && left) {
        weft_time now = read_clock(clock);
        *left = to_timespec(target > now ? target - now : 0);
    }
    call_end(&call, 0);
    return error;
}
