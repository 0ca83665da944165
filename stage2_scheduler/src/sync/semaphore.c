/* The semaphore. A post goes straight to the first waiter, and raises the count only if there is
 * none. */
#include <stdint.h>
#include <stdlib.h>
#include <weft/internal/waiters.h>
#include <weft/sync.h>

struct weft_semaphore {
    struct spinlock lock; /* guards the rest */
    uint64_t count;
    struct list waiters;
};

weft_semaphore *weft_semaphore_create(unsigned count)
{
    weft_semaphore *semaphore = calloc(1, sizeof *semaphore);
    if (semaphore) {
        semaphore->count = count;
        list_init(&semaphore->waiters);
    }
    return semaphore;
}

void weft_semaphore_destroy(weft_semaphore *semaphore)
{
    if (semaphore)
        require_no_waiters(&semaphore->waiters, &semaphore->lock, "semaphore");
    free(semaphore);
}

int weft_semaphore_wait(weft_semaphore *semaphore)
{
    weft_fiber *self = fiber_self("weft_semaphore_wait");
    int error = checkpoint(self);
    if (error)
        return errno_result(error);

    spin_lock(&semaphore->lock);
    if (semaphore->count > 0) {
        semaphore->count--;
        spin_unlock(&semaphore->lock);
        return 0;
    }
    struct waiter waiter;
    return errno_result(wait_in(&semaphore->waiters, &semaphore->lock, &waiter, self, "semaphore"));
}

bool weft_semaphore_try_wait(weft_semaphore *semaphore)
{
    spin_lock(&semaphore->lock);
    bool taken = semaphore->count > 0;
    semaphore->count -= taken;
    spin_unlock(&semaphore->lock);
    return taken;
}

void weft_semaphore_post(weft_semaphore *semaphore)
{
    spin_lock(&semaphore->lock);
    struct waiter *waiter = claim_first(&semaphore->waiters);
    if (!waiter)
        semaphore->count++;
    spin_unlock(&semaphore->lock);
    wake_claimed(waiter, 0);
}
