/* Deadlines and sleep.
 *
 * A deadline is a field of the fiber. It costs nothing more until the fiber parks, which adds a
 * timer to the worker's heap. A sleep is a wait with a deadline and no other waker. */
#include <weft/deadline.h>
#include <weft/internal/wait.h>

weft_scope weft_deadline(weft_time when)
{
    weft_fiber *self = fiber_self("weft_deadline");
    weft_scope scope = {self->deadline, self->shielded};
    if (when < self->deadline)
        self->deadline = when < 0 ? 0 : when;
    return scope;
}

weft_scope weft_timeout(weft_time duration)
{
    return weft_deadline(weft_after(duration));
}

weft_time weft_current_deadline(void)
{
    return fiber_self("weft_current_deadline")->deadline;
}

int weft_sleep_until(weft_time when)
{
    static const struct wait_kind sleeping = {"sleep", .external = true};
    weft_fiber *self = fiber_self("weft_sleep");
    int reason = interruption(self);
    if (reason)
        return errno_result(reason);

    weft_scope scope = weft_deadline(when);
    wait_begin(self, &sleeping, NULL);
    reason = park(self);
    weft_scope_end(scope);

    /* Running out of time is what we came for, unless it was the caller's time that ran out. */
    if (reason == ETIMEDOUT && when <= self->deadline)
        reason = 0;
    return errno_result(reason);
}

int weft_sleep(weft_time duration)
{
    return weft_sleep_until(weft_after(duration));
}
