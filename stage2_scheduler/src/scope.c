/* Cancellation, and the scopes that hold it off. */
#include "scheduler.h"

void weft_cancel(weft_fiber *fiber)
{
    /* It needs no lock: whichever unshielded wait it finds the fiber in is one that must end. */
    fiber->cancelled = true;
    int parked = WEFT_FIBER_PARKED;
    if (atomic_compare_exchange_strong(&fiber->state, &parked, WEFT_FIBER_READY))
        fiber_ready(fiber, ECANCELED);
}

int interruption(weft_fiber *self)
{
    if (self->cancelled && !self->shielded)
        return ECANCELED;
    if (self->deadline != WEFT_FOREVER && weft_now() >= self->deadline)
        return ETIMEDOUT;
    return 0;
}

int checkpoint(weft_fiber *self)
{
    spend_budget(self);
    return interruption(self);
}

int weft_check(void)
{
    return errno_result(checkpoint(fiber_self("weft_check")));
}

weft_scope weft_shield(void)
{
    weft_fiber *self = fiber_self("weft_shield");
    weft_scope scope = {self->deadline, self->shielded};
    self->deadline = WEFT_FOREVER;
    self->shielded = true;
    return scope;
}

void weft_scope_end(weft_scope scope)
{
    weft_fiber *self = fiber_self("weft_scope_end");
    self->deadline = scope.outer_deadline;
    self->shielded = scope.outer_shielded;
}
