/* nanosleep and its relatives. */
#include "hook.h"

/* Sleeps until the moment `until`. Returns 0 or an errno value.
 *
 * A deadline or a cancellation cuts one sleep short. Code that has never heard of either ignores
 * the result and sleeps again, and would spin if that failed too. So each fiber remembers whether a
 * sleep has reported its cancellation, and the last deadline that one has reported. Later sleeps
 * ignore those. */
static int sleep_until(struct call *call, weft_time until)
{
    weft_fiber *self = call->self;
    struct hook_state *state = hook_state(self);
    weft_time deadline = self->deadline ?: 1; /* never 0, which is how reported_deadline starts */
    weft_scope scope = {self->deadline, self->shielded};
    if (state->reported_cancel)
        self->shielded = true;
    if (state->reported_deadline == deadline)
        self->deadline = WEFT_FOREVER;

    int error;
    do
        error = call_wait(call, NULL, 0, until) ?: call->overdue;
    while (!error && weft_now() < until);
    weft_scope_end(scope);

    if (error == ECANCELED)
        state->reported_cancel = true;
    if (error == ETIMEDOUT)
        state->reported_deadline = deadline;
    return call->overdue ? EINTR : error; /* on a thread, a sleep has no other way to end early */
}

/* Unlike the others, it returns its error and leaves errno alone. */
HOOK(int, clock_nanosleep, clockid_t clock, int flags, const struct timespec *span,
     struct timespec *left)
{
    if (!span || !is_valid_timeout(span) || !can_park())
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

    /* Another clock may be set, or run at another speed, so it is read again once a second. */
    struct call call = call_begin();
    weft_time start = relative ? read_clock(clock) : 0, length = from_timespec(span);
    weft_time rest = relative ? length : length - read_clock(clock);
    do {
        weft_time slice = clock == CLOCK_MONOTONIC ? rest : MIN(rest, WEFT_SECOND);
        error = sleep_until(&call, weft_after(slice));
        rest = length - (read_clock(clock) - start);
    } while (!error && rest > 0);
    if (error && relative && left)
        *left = to_timespec(MAX(rest, 0));
    call_end(&call, 0);
    return error;
}

/* The others are forms of that one, as they are in glibc. */
EXPORT int nanosleep(const struct timespec *span, struct timespec *left)
{
    return errno_result(clock_nanosleep(CLOCK_REALTIME, 0, span, left));
}

EXPORT int usleep(useconds_t microseconds)
{
    struct timespec span = to_timespec(microseconds * WEFT_US);
    return nanosleep(&span, NULL);
}

EXPORT unsigned sleep(unsigned seconds)
{
    struct timespec left = {seconds, 0};
    return nanosleep(&left, &left) == 0 ? 0 : (unsigned)left.tv_sec;
}

HOOK(int, pause, void)
{
    return can_park() ? nanosleep(&(struct timespec){.tv_sec = INT64_MAX}, NULL) : REAL(pause)();
}
