/* weft_park and weft_wake: the smallest use of a queue of waiters. The flag keeps a wake that
 * comes before its park. */
#include <weft/internal/waiters.h>

int weft_park(void)
{
    weft_fiber *self = fiber_self("weft_park");
    int error = checkpoint(self);
    if (error)
        return errno_result(error);

    spin_lock(&self->lock);
    if (self->wake_pending) {
        self->wake_pending = false;
        spin_unlock(&self->lock);
        return 0;
    }
    struct waiter waiter;
    return errno_result(wait_in(&self->parker, &self->lock, &waiter, self, "wake"));
}

void weft_wake(weft_fiber *fiber)
{
    spin_lock(&fiber->lock);
    struct waiter *waiter = claim_first(&fiber->parker);
    if (!waiter)
        fiber->wake_pending = true;
    spin_unlock(&fiber->lock);
    wake_claimed(waiter, 0);
}
