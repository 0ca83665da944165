/* Waiting for descriptors by number. */
#include "slot.h"

static int watch(struct fd_waiter *waiter)
{
    struct slot *slot = slot_find(waiter->fd);
    spin_lock(&slot->lock);
    int error = slot_watch(slot, waiter);
    spin_unlock(&slot->lock);
    return error;
}

/* A close can come after the wake but before the fiber runs. Trying again then could reach
 * whatever has the number now. */
static bool was_closed(const struct fd_waiter *waiter)
{
    struct slot *slot = slot_find(waiter->fd);
    spin_lock(&slot->lock);
    bool closed = slot->generation != waiter->generation;
    spin_unlock(&slot->lock);
    return closed;
}

static int make_slots(const struct fd_waiter *waiters, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!slot_create(waiters[i].fd))
            return errno;
    return 0;
}

int fd_wait_any(weft_fiber *self, struct fd_waiter *waiters, size_t count)
{
    int error = pollers_start();
    if (error || (error = make_slots(waiters, count)))
        return error;

    park_begin(self, count == 1 ? "descriptor" : "descriptors", waiters);
    size_t watched = 0;
    while (watched < count && !error) {
        waiters[watched].fiber = self;
        error = watch(&waiters[watched]);
        watched += !error;
    }
    /* A park that has begun must end as any other does: another waker may have claimed it. */
    if (error)
        fiber_wake(self, error);
    int reason = park(self);

    for (size_t i = 0; i < watched; i++) {
        slot_unwatch(&waiters[i]);
        if (reason == 0 && was_closed(&waiters[i]))
            reason = EBADF;
    }
    return reason;
}

int weft_wait_fd(int fd, int events)
{
    weft_fiber *self = fiber_self("weft_wait_fd");
    int error = fd < 0 ? EBADF : checkpoint(self);
    while (!error) {
        struct pollfd entry = {fd, (short)events, 0};
        long ready = SYSCALL(SYS_ppoll, &entry, 1L, &(struct timespec){0}, NULL, 0L);
        if (ready > 0)
            return entry.revents & POLLNVAL ? errno_result(EBADF) : entry.revents;
        if (ready == 0)
            error = fd_wait_any(self, &(struct fd_waiter){.fd = fd, .events = (uint16_t)events}, 1);
        else if (ready != -EINTR)
            error = (int)-ready;
    }
    return errno_result(error);
}
