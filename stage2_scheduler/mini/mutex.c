/* The fiber mutex. An unlock hands it straight to the oldest waiter, so nobody can push in. */
#include "scheduler.h"

#include <weft/sync.h>

struct weft_mutex {
    pthread_mutex_t lock; /* guards the rest, and is held for a few instructions only */
    weft_fiber *owner;
    struct wait_queue waiters;
};

weft_mutex *weft_mutex_create(void)
{
    return calloc(1, sizeof(weft_mutex));
}

void weft_mutex_destroy(weft_mutex *mutex)
{
    free(mutex);
}

void weft_mutex_lock(weft_mutex *mutex)
{
    weft_fiber *self = fiber_self();
    int64_t deadline = self->deadline;
    self->deadline = NO_DEADLINE; /* so only an unlock can end the wait */
    pthread_mutex_lock(&mutex->lock);
    require(mutex->owner != self, "a fiber cannot lock a mutex that it holds");
    if (mutex->owner)
        wait_in(&mutex->waiters, &mutex->lock);
    else
        mutex->owner = self;
    pthread_mutex_unlock(&mutex->lock);
    self->deadline = deadline;
}

void weft_mutex_unlock(weft_mutex *mutex)
{
    pthread_mutex_lock(&mutex->lock);
    require(mutex->owner == fiber_self(), "only the fiber that holds a mutex can unlock it");
    mutex->owner = wake_one(&mutex->waiters);
    pthread_mutex_unlock(&mutex->lock);
}
