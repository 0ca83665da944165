/* The wait group. */
#include <stdlib.h>
#include <weft/internal/waiters.h>
#include <weft/sync.h>

struct weft_waitgroup {
    struct spinlock lock; /* guards the rest */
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
        require_no_waiters(&waitgroup->waiters, &waitgroup->lock, "wait group");
    free(waitgroup);
}

void weft_waitgroup_add(weft_waitgroup *waitgroup, int amount)
{
    struct list claimed;
    list_init(&claimed);
    spin_lock(&waitgroup->lock);
    waitgroup->count += amount;
    if (waitgroup->count < 0)
        panic("a wait group's count must not go below zero");
    if (waitgroup->count == 0)
        claim_all(&waitgroup->waiters, &claimed);
    spin_unlock(&waitgroup->lock);
    wake_all_claimed(&claimed, 0);
}

void weft_waitgroup_done(weft_waitgroup *waitgroup)
{
    weft_waitgroup_add(waitgroup, -1);
}

int weft_waitgroup_wait(weft_waitgroup *waitgroup)
{
    weft_fiber *self = fiber_self("weft_waitgroup_wait");
    int error = checkpoint(self);
    if (error)
        return errno_result(error);

    spin_lock(&waitgroup->lock);
    if (waitgroup->count == 0) {
        spin_unlock(&waitgroup->lock);
        return 0;
    }
    struct waiter waiter;
    return errno_result(
        wait_in(&waitgroup->waiters, &waitgroup->lock, &waiter, self, "wait group"));
}
