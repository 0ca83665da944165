/* Waiting for descriptors by number. */
#include "slot.h"

static int watch(weft_fiber *self, struct fd_waiter *waiter)
{
    struct slot *slot = slot_find(waiter->fd);
    wait_lock(&slot->lock);
    int error = slot_watch(slot, waiter, false);
    if (!error)
        wait_add(self, &waiter->waiter, &slot->waiters, &slot->lock);
    wait_unlock(&slot->lock);
    return error;
}

int fd_wait_any(weft_fiber *self, struct fd_waiter *waiters, size_t count)
{
    static const struct wait_kind one = {"descriptor", .external = true, .is_ready = fd_is_ready};
    static const struct wait_kind many = {"descriptors", .external = true, .is_ready = fd_is_ready};
    for (size_t i = 0; i < count; i++)
        if (!slot_create(waiters[i].fd))
            return errno;

    wait_begin(self, count == 1 ? &one : &many, waiters);
    int error = 0;
    for (size_t i = 0; i < count && !error; i++)
        error = watch(self, &waiters[i]);
    /* A wait that has begun must end as any other does: another waker may have claimed it. */
    if (error)
        fiber_wake(self, error);
    int result = park(self);

    /* A close can also come after the wake. Trying again could reach the number's next owner. */
    for (size_t i = 0; i < count && result == 0; i++)
        result = error ? error : was_closed(&waiters[i]) ? EBADF : 0;
    return result;
}

int weft_wait_fd(int fd, int events)
{
    weft_fiber *self = fiber_self("weft_wait_fd");
    int error = fd < 0 ? EBADF : checkpoint(self);
    while (!error) {
        int ready = poll_now(fd, events);
        if (ready != 0)
            return ready > 0 ? ready : errno_result(-ready);
        error = fd_wait_any(self, &(struct fd_waiter){.fd = fd, .events = (uint16_t)events}, 1);
    }
    return errno_result(error);
}
