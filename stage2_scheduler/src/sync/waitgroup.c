/* The wait group. */
#include <stdlib.h>
#include <weft/internal/wait.h>
#include <weft/sync.h>

/* lock_object(waitgroup) guards it. */
struct weft_waitgroup {
    int64_t count;
    struct list waiters;
};

weft_waitgroup *weft_waitgroup_create(void)
{
    weft_waitgroup *waitgroup = calloc(1, sizeof *waitgroup);
    if (waitgroup)
        list_init(&waitgroup->waiters);
    return waitgroup;
}

void weft_waitgroup_destroy(weft_waitgroup *waitgroup)
{
    if (waitgroup)
        require_no_waiters(waitgroup, &waitgroup->waiters, "wait group");
    free(waitgroup);
}

void weft_waitgroup_add(weft_waitgroup *waitgroup, int amount)
{
    struct wait_lock *lock = lock_object(waitgroup);
    int64_t count = waitgroup->count += amount;
    if (count == 0)
        wake_all(&waitgroup->waiters, 0);
    wait_unlock(lock);
    if (count < 0)
        panic("a wait group's count must not go below zero");
}

void weft_waitgroup_done(weft_waitgroup *waitgroup)
{
    weft_waitgroup_add(waitgroup, -1);
}

int weft_waitgroup_wait(weft_waitgroup *waitgroup)
{
    static const struct wait_kind waiting = {.name = "wait group"};
    int error = checkpoint(fiber_self("weft_waitgroup_wait"));
    if (error)
        return errno_result(error);

    struct wait_lock *lock = lock_object(waitgroup);
    if (waitgroup->count > 0)
        return errno_result(wait_in(&waitgroup->waiters, lock, &waiting, waitgroup));
    wait_unlock(lock);
    return 0;
}
