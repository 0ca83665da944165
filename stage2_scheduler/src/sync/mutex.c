/* The mutex. Unlocking hands it straight to the first waiter, so a fiber that wakes already owns
 * it, and none can be overtaken for ever. */
#include "mutex.h"

#include <stdlib.h>

weft_mutex *weft_mutex_create(void)
{
    weft_mutex *mutex = calloc(1, sizeof *mutex);
    if (mutex)
        list_init(&mutex->waiters);
    return mutex;
}

void weft_mutex_destroy(weft_mutex *mutex)
{
    if (mutex && mutex->owner)
        panic("a mutex was destroyed while it is locked");
    free(mutex);
}

/* The caller holds mutex->lock. */
static void set_owner(weft_mutex *mutex, weft_fiber *owner)
{
    atomic_store_explicit(&mutex->owner, owner, memory_order_relaxed);
    atomic_store_explicit(&mutex->owners_worker, owner ? owner->worker : NULL,
                          memory_order_relaxed);
}

void weft_mutex_lock(weft_mutex *mutex)
{
    weft_fiber *self = fiber_self("weft_mutex_lock");
    spend_budget(self);
    avoid_convoy(mutex, self);

    spin_lock(&mutex->lock);
    if (mutex->owner == self)
        panic("a fiber cannot lock a mutex that it holds");
    if (mutex->owner) {
        struct waiter waiter;
        weft_scope scope = weft_shield();
        self->blocker = &mutex->owner;
        wait_in(&mutex->waiters, &mutex->lock, &waiter, self, "mutex");
        note_event(EVENT_UNBLOCK, self, NULL);
        weft_scope_end(scope);
    } else {
        set_owner(mutex, self);
        spin_unlock(&mutex->lock);
    }
    self->mutexes_held++;
}

bool weft_mutex_try_lock(weft_mutex *mutex)
{
    weft_fiber *self = fiber_self("weft_mutex_try_lock");
    spend_budget(self);

    spin_lock(&mutex->lock);
    bool taken = !mutex->owner;
    if (taken)
        set_owner(mutex, self);
    spin_unlock(&mutex->lock);
    self->mutexes_held += taken;
    return taken;
}

void weft_mutex_unlock(weft_mutex *mutex)
{
    weft_fiber *self = fiber_self("weft_mutex_unlock");
    if (mutex->owner != self)
        panic("only the fiber that locked a mutex may unlock it");
    self->mutexes_held--;

    spin_lock(&mutex->lock);
    struct waiter *next = claim_first(&mutex->waiters);
    set_owner(mutex, next ? next->fiber : NULL);
    spin_unlock(&mutex->lock);
    wake_claimed(next, 0);
}
