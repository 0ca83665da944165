/* Park and wake: the one way in which a fiber waits, whatever it waits for.
 *
 *     the fiber                               a waker, on any thread
 *     1. park_begin: RUNNING -> PARKED
 *     2. show itself to its wakers            3. fiber_claim: PARKED -> READY
 *     4. park: switch to the run loop         5. fiber_ready: send it to its worker
 *
 * No wake-up is lost, because the fiber is PARKED before any waker can find it.
 *
 * No wait ends twice. The event, a deadline and a cancellation may race, but step 3 is one
 * compare-and-swap, and only the winner goes on to step 5.
 *
 * Step 5 may come before step 4, while the fiber is still on its stack. That is safe because a
 * woken fiber always goes to the worker where it parked, which does not look at its inbox until
 * the fiber has switched out.
 *
 * No late waker ends a later wait, provided that a waker claims under the lock of the list where it
 * found the fiber, and the fiber leaves every such list before it waits again. */
#include "scheduler.h"

void park_begin(weft_fiber *self, const char *waiting_for, const void *object)
{
    if (self->state != WEFT_FIBER_RUNNING)
        panic("a %s wait began inside a %s wait", waiting_for, self->waiting_for);
    self->waiting_for = waiting_for;
    self->wait_object = object;
    self->state = self->shielded ? FIBER_PARKED_SHIELDED : WEFT_FIBER_PARKED;
}

int park(weft_fiber *self)
{
    /* weft_cancel sets the flag and then looks for PARKED. We set PARKED and now look at the flag,
     * so one of us sees the other. */
    if (self->cancelled && !self->shielded)
        fiber_wake(self, ECANCELED);
    switch_to_worker(self);
    return self->wake_reason;
}

bool fiber_claim(weft_fiber *fiber)
{
    int state = fiber->state;
    return (state == WEFT_FIBER_PARKED || state == FIBER_PARKED_SHIELDED) &&
           atomic_compare_exchange_strong(&fiber->state, &state, WEFT_FIBER_READY);
}

void fiber_ready(weft_fiber *fiber, int reason)
{
    fiber->wake_reason = reason;
    note_event(EVENT_WAKE, fiber, NULL);
    send_home(fiber);
}

bool fiber_wake(weft_fiber *fiber, int reason)
{
    if (!fiber_claim(fiber))
        return false;
    fiber_ready(fiber, reason);
    return true;
}
