#include <weft/internal/waiters.h>

void waiter_add(struct list *queue, struct waiter *waiter, weft_fiber *self)
{
    waiter->fiber = self;
    waiter->chosen = false;
    list_append(queue, &waiter->link);
}

void waiter_leave(struct waiter *waiter, struct spinlock *lock)
{
    if (waiter->chosen)
        return;
    spin_lock(lock);
    list_remove(&waiter->link);
    spin_unlock(lock);
}

int wait_in(struct list *queue, struct spinlock *lock, struct waiter *waiter, weft_fiber *self,
            const char *waiting_for)
{
    park_begin(self, waiting_for, queue);
    waiter_add(queue, waiter, self);
    spin_unlock(lock);
    int reason = park(self);
    waiter_leave(waiter, lock);
    return reason;
}

bool waiter_claim(struct waiter *waiter)
{
    if (!fiber_claim(waiter->fiber))
        return false;
    waiter->chosen = true;
    list_remove(&waiter->link);
    return true;
}

struct waiter *claim_first(struct list *queue)
{
    list_for_each (link, queue) {
        struct waiter *waiter = container_of(link, struct waiter, link);
        if (waiter_claim(waiter))
            return waiter;
    }
    return NULL;
}

void claim_all(struct list *queue, struct list *claimed)
{
    list_for_each (link, queue)
        if (waiter_claim(container_of(link, struct waiter, link)))
            list_append(claimed, link);
}

void wake_claimed(struct waiter *waiter, int reason)
{
    if (waiter)
        fiber_ready(waiter->fiber, reason);
}

void wake_all_claimed(struct list *claimed, int reason)
{
    for (struct list *link; (link = list_pop(claimed));)
        wake_claimed(container_of(link, struct waiter, link), reason);
}

void require_no_waiters(struct list *queue, struct spinlock *lock, const char *kind)
{
    spin_lock(lock);
    if (!list_is_empty(queue))
        panic("a %s was destroyed while a fiber waits for it", kind);
    spin_unlock(lock);
}
