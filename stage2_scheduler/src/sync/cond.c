/* The condition variable. */
#include "mutex.h"

#include <stdlib.h>

struct weft_cond {
    struct spinlock lock;
    struct list waiters;
};

weft_cond *weft_cond_create(void)
{
    weft_cond *cond = calloc(1, sizeof *cond);
    if (cond)
        list_init(&cond->waiters);
    return cond;
}

void weft_cond_destroy(weft_cond *cond)
{
    if (cond)
        require_no_waiters(&cond->waiters, &cond->lock, "condition variable");
    free(cond);
}

int weft_cond_wait(weft_cond *cond, weft_mutex *mutex)
{
    weft_fiber *self = fiber_self("weft_cond_wait");
    if (mutex->owner != self)
        panic("weft_cond_wait needs the mutex locked");
    int error = checkpoint(self);
    if (error)
        return errno_result(error);

    /* Join the queue before unlocking, or a signal could pass in between. */
    struct waiter waiter;
    spin_lock(&cond->lock);
    park_begin(self, "condition", cond);
    waiter_add(&cond->waiters, &waiter, self);
    spin_unlock(&cond->lock);
    weft_mutex_unlock(mutex);

    int reason = park(self);
    waiter_leave(&waiter, &cond->lock);
    weft_mutex_lock(mutex);
    return errno_result(reason);
}

void weft_cond_signal(weft_cond *cond)
{
    spin_lock(&cond->lock);
    struct waiter *waiter = claim_first(&cond->waiters);
    spin_unlock(&cond->lock);
    wake_claimed(waiter, 0);
}

void weft_cond_broadcast(weft_cond *cond)
{
    struct list claimed;
    list_init(&claimed);
    spin_lock(&cond->lock);
    claim_all(&cond->waiters, &claimed);
    spin_unlock(&cond->lock);
    wake_all_claimed(&claimed, 0);
}
