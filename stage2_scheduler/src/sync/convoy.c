/* Keeps a mutex that several workers share from forming a convoy.
 *
 * A mutex that is handed to a fiber of a sleeping worker stays locked until that worker wakes,
 * which takes microseconds. Its other users queue up meanwhile, their workers go to sleep too, and
 * from then on every lock costs a wake-up. So a fiber that finds the owner on another worker first
 * yields for a moment. That keeps its worker awake, and lets the queue drain. */
#include "../scheduler.h"
#include "mutex.h"

#define PATIENCE (50 * WEFT_US)

enum { YIELDS_MAX = 1000 }; /* for a virtual clock, which stands still */

static bool is_held_elsewhere(const weft_mutex *mutex, const weft_fiber *self)
{
    const struct worker *worker = mutex->owners_worker;
    return worker && worker != self->worker;
}

void avoid_convoy(const weft_mutex *mutex, weft_fiber *self)
{
    if (!is_held_elsewhere(mutex, self))
        return;
    weft_time limit = weft_after(PATIENCE);
    for (int i = 0; i < YIELDS_MAX && mutex->owner && weft_now() < limit; i++)
        switch_to_worker(self);
}
