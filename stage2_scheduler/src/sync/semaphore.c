/* The semaphore. A post goes straight to the first waiter, and raises the count only if there is
 * none. */
#include <stdlib.h>
#include <weft/internal/wait.h>
#include <weft/sync.h>

/* lock_object(semaphore) guards it. */
struct weft_semaphore {
    uint64_t count;
    struct list waiters;
};

weft_semaphore *weft_semaphore_create(unsigned count)
{
    weft_semaphore *semaphore = malloc(sizeof *semaphore);
    if (semaphore) {
        semaphore->count = count;
        list_init(&semaphore->waiters);
    }
    return semaphore;
}

void weft_semaphore_destroy(weft_semaphore *semaphore)
{
    if (semaphore)
        require_no_waiters(semaphore, &semaphore->waiters, "semaphore");
    free(semaphore);
}

int weft_semaphore_wait(weft_semaphore *semaphore)
{
    static const struct wait_kind waiting = {.name = "semaphore"};
    int error = checkpoint(fiber_self("weft_semaphore_wait"));
    if (error)
        return errno_result(error);

    struct wait_lock *lock = lock_object(semaphore);
    if (semaphore->count == 0)
        return errno_result(wait_in(&semaphore->waiters, lock, &waiting, semaphore));
    semaphore->count--;
    wait_unlock(lock);
    return 0;
}

bool weft_semaphore_try_wait(weft_semaphore *semaphore)
{
    struct wait_lock *lock = lock_object(semaphore);
    bool taken = semaphore->count > 0;
    semaphore->count -= taken;
    wait_unlock(lock);
    return taken;
}

void weft_semaphore_post(weft_semaphore *semaphore)
{
    struct wait_lock *lock = lock_object(semaphore);
    if (!wake_first(&semaphore->waiters, 0))
        semaphore->count++;
    wait_unlock(lock);
}
