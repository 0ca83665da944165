/* From an epoll event to the fibers that wait for it.
 *
 * A descriptor's slot lists its waiters, from all workers and for either direction. An event wakes
 * those that it concerns. It is only a hint: each of them tries its call again.
 *
 * An owned descriptor is added to one epoll once, edge-triggered, for everything. It joins the
 * poller of its first waiter.
 *
 * A foreign one may be closed and its number reused without our knowing, so nothing about it is
 * remembered. Each wait arms it one-shot in the waiter's own epoll, for what all of that worker's
 * waiters want; epoll has room for only one registration of a descriptor.
 *
 * An event carries the number and the slot's generation, never a pointer. One that was on its way
 * when the descriptor closed has an old generation, and is dropped. */
#include "slot.h"

#define OWNED_EVENTS (EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP | EPOLLET)
#define ALWAYS (EPOLLERR | EPOLLHUP)

/* Registers, or registers anew; either way epoll reports what is ready already. `first` is the
 * operation more likely to be right. */
static int register_fd(const struct poller *poller, int first, weft_io tag, uint32_t events)
{
    struct epoll_event event = {events, {.u64 = tag}};
    long result = SYSCALL(SYS_epoll_ctl, poller->epoll, first, fd_of(tag), &event);
    if (result == -ENOENT || result == -EEXIST) {
        int other = result == -ENOENT ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
        result = SYSCALL(SYS_epoll_ctl, poller->epoll, other, fd_of(tag), &event);
    }
    return (int)-result;
}

static bool has_poller(const struct slot *slot)
{
    return slot->poller && slot->run == runtime.run;
}

int slot_join_poller(struct slot *slot, int fd)
{
    if (has_poller(slot))
        return 0;
    struct poller *poller = this_poller();
    int error = register_fd(poller, EPOLL_CTL_ADD, make_tag(slot->generation, fd), OWNED_EVENTS);
    if (!error) {
        slot->poller = poller;
        slot->run = runtime.run;
    }
    return error;
}

static int arm_foreign(struct slot *slot, int fd, const struct poller *poller)
{
    uint32_t wanted = 0;
    list_for_each (link, &slot->waiters) {
        struct fd_waiter *waiter = container_of(link, struct fd_waiter, link);
        if (waiter->poller == poller)
            wanted |= waiter->events | ALWAYS;
    }
    if (!wanted)
        return 0;
    return register_fd(poller, EPOLL_CTL_MOD, make_tag(slot->generation, fd),
                       wanted | EPOLLONESHOT);
}

/* Adds a waiter that also wants to hear of what is ready already. On failure it is not added. */
int slot_watch(struct slot *slot, struct fd_waiter *waiter)
{
    waiter->poller = this_poller();
    waiter->generation = slot->generation;
    list_append(&slot->waiters, &waiter->link);

    int error;
    if (!slot->handle)
        error = arm_foreign(slot, waiter->fd, waiter->poller);
    else if (has_poller(slot))
        error = register_fd(slot->poller, EPOLL_CTL_MOD, slot->handle, OWNED_EVENTS);
    else
        error = slot_join_poller(slot, waiter->fd);
    if (error)
        list_remove(&waiter->link);
    return error;
}

/* Takes the waiter out, if no waker has. */
void slot_unwatch(struct fd_waiter *waiter)
{
    struct slot *slot = slot_find(waiter->fd);
    spin_lock(&slot->lock);
    list_remove(&waiter->link);
    spin_unlock(&slot->lock);
}

static void release(struct fd_waiter *waiter, int reason)
{
    list_remove(&waiter->link);
    if (waiter->fiber)
        fiber_wake(waiter->fiber, reason);
    else
        waiter->notify(waiter, reason);
}

/* Ends the present owner's use of the number. */
void slot_retire(struct slot *slot)
{
    slot->handle = 0;
    slot->poller = NULL;
    slot->generation = slot->generation % INT32_MAX + 1; /* so that a handle is above 0 */
    list_for_each (link, &slot->waiters)
        release(container_of(link, struct fd_waiter, link), EBADF);
}

static void count_edges(struct slot *slot, uint32_t events)
{
    /* A read stops short before the end of the stream, an error or urgent data, and there will be
     * no new edge for those. */
    if (events & (EPOLLRDHUP | EPOLLPRI | ALWAYS))
        slot->shortcut = false;
    if (events & (EPOLLIN | ALWAYS))
        slot->edges[READING]++;
    if (events & (EPOLLOUT | ALWAYS))
        slot->edges[WRITING]++;
}

void slot_deliver(struct poller *poller, uint64_t tag, uint32_t events)
{
    int fd = fd_of((weft_io)tag);
    struct slot *slot = slot_find(fd);
    spin_lock(&slot->lock);
    if ((weft_io)tag == make_tag(slot->generation, fd)) {
        if (slot->handle)
            count_edges(slot, events);
        list_for_each (link, &slot->waiters) {
            struct fd_waiter *waiter = container_of(link, struct fd_waiter, link);
            if (events & (waiter->events | ALWAYS))
                release(waiter, 0);
        }
        /* The one shot is spent. If it cannot be renewed, the descriptor was closed unseen. */
        if (!slot->handle && arm_foreign(slot, fd, poller) != 0)
            slot_retire(slot);
    }
    spin_unlock(&slot->lock);
}
