/* From an epoll event to the fibers that wait for it.
 *
 * Each descriptor number has a "slot", with one wait queue for all workers and all events. An event
 * only says that a call may succeed now, so a fiber that it wakes tries its call again. Waking
 * every reader for one byte would waste time, so an event wakes one reader and one writer. If more
 * wait, we ask epoll to report the descriptor again if it is still ready.
 *
 * A busy worker does not look at its epoll, and must not delay another worker's fibers. So a
 * waiting fiber always has its descriptor in the epoll of its own worker. There are two ways to put
 * it there:
 *
 * - An "owned" descriptor has a handle, so we learn when it is closed. It is added once, for all
 *   events, to the epoll of one worker, its "home". It is edge-triggered (EPOLLET): epoll reports
 *   it only when something new happens. Any other worker treats it as foreign.
 * - A "foreign" descriptor may be closed, and its number reused, without our knowing. So each
 *   wait "arms" it: registers it again, for one report only (EPOLLONESHOT).
 *
 * One worker may take an event from epoll just as another closes the descriptor. So each close
 * raises the slot's "generation", a counter. An event carries a "tag", which is the number and the
 * generation. If that generation is old, the event is dropped. */
#include "slot.h"

#include <stdlib.h>

/* epoll reports only what it was asked for, and a waiter may use any of poll's bits. */
#define OTHER_POLL_BITS (EPOLLRDNORM | EPOLLRDBAND | EPOLLWRNORM | EPOLLWRBAND)
#define HOME_EVENTS (EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP | OTHER_POLL_BITS | EPOLLET)
#define ALWAYS (EPOLLERR | EPOLLHUP)

/* The table has two levels, so that it can grow without moving a slot, and needs no lock. */
enum { CHUNK = 256 };
static struct slot *_Atomic chunks[WEFT_FD_MAX / CHUNK];

struct slot *slot_find(int fd)
{
    struct slot *chunk = fd >= 0 && fd < WEFT_FD_MAX ? chunks[fd / CHUNK] : NULL;
    return chunk ? &chunk[fd % CHUNK] : NULL;
}

int poll_now(int fd, int events)
{
    struct pollfd entry = {fd, (short)events, 0};
    long count;
    do
        count = SYSCALL(SYS_ppoll, &entry, 1L, &(struct timespec){0}, NULL, 0L);
    while (count == -EINTR);
    return count < 0 ? (int)count : entry.revents & POLLNVAL ? -EBADF : entry.revents;
}

bool fd_is_ready(const struct waiter *entry)
{
    const struct fd_waiter *waiter = container_of(entry, struct fd_waiter, waiter);
    return poll_now(waiter->fd, (int)waiter->events) > 0;
}

struct slot *slot_create(int fd)
{
    if (fd < 0 || fd >= WEFT_FD_MAX) {
        errno = fd < 0 ? EBADF : EMFILE;
        return NULL;
    }
    if (!chunks[fd / CHUNK]) {
        struct slot *chunk = aligned_alloc(_Alignof(struct slot), CHUNK * sizeof *chunk);
        struct slot *none = NULL;
        if (!chunk)
            return NULL;
        for (int i = 0; i < CHUNK; i++) {
            chunk[i] = (struct slot){.generation = 1};
            list_init(&chunk[i].waiters);
        }
        if (!atomic_compare_exchange_strong(&chunks[fd / CHUNK], &none, chunk))
            free(chunk); /* another thread was first */
    }
    return slot_find(fd);
}

struct slot *slot_of(weft_io io)
{
    return io > 0 ? slot_find(fd_of(io)) : NULL;
}

struct slot *handle_lock(weft_io io)
{
    struct slot *slot = slot_of(io);
    if (!slot)
        return NULL;
    wait_lock(&slot->lock);
    if (slot->handle == io)
        return slot;
    wait_unlock(&slot->lock);
    return NULL;
}

bool was_closed(const struct fd_waiter *waiter)
{
    return slot_find(waiter->fd)->generation != waiter->generation;
}

struct worker *home_of(const struct slot *slot)
{
    bool in_this_run = slot->home >= first_epoll_number;
    return in_this_run ? &runtime.workers[slot->home - first_epoll_number] : NULL;
}

/* Adds the descriptor to the worker's epoll, or modifies its entry. Either way, epoll reports it if
 * it is ready already. `operation` is tried first, then the other. Returns 0 or an errno value. */
static int arm(struct slot *slot, int fd, struct worker *self, int operation)
{
    struct epoll_event event = {home_of(slot) == self ? HOME_EVENTS : slot->wanted | EPOLLONESHOT,
                                {.u64 = make_tag(slot->generation, fd)}};
    long result = SYSCALL(SYS_epoll_ctl, epoll_of(self), operation, fd, &event);
    if (result == -ENOENT || result == -EEXIST) {
        operation = result == -ENOENT ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
        result = SYSCALL(SYS_epoll_ctl, epoll_of(self), operation, fd, &event);
    }
    return (int)-result;
}

static int move_home(struct slot *slot, int fd, struct worker *self)
{
    if (home_of(slot))
        SYSCALL(SYS_epoll_ctl, epoll_of(home_of(slot)), EPOLL_CTL_DEL, fd, NULL);
    slot->home = first_epoll_number + self->index;
    int error = arm(slot, fd, self, EPOLL_CTL_ADD);
    if (error)
        slot->home = 0;
    return error;
}

/* Makes sure that this worker will get an event for a waiter that is about to join the queue.
 * `just_tried` says that the descriptor was not ready a moment ago. Returns 0 or an errno value. */
int slot_watch(struct slot *slot, struct fd_waiter *waiter, bool just_tried)
{
    struct worker *self = this_worker();
    bool alone = list_is_empty(&slot->waiters);
    slot->wanted = (alone ? 0 : slot->wanted) | waiter->events;
    waiter->generation = slot->generation;
    if (home_of(slot) == self && just_tried)
        return 0;
    if (home_of(slot) != self && slot->handle && (alone || !home_of(slot)))
        return move_home(slot, waiter->fd, self);
    return arm(slot, waiter->fd, self, EPOLL_CTL_MOD);
}

/* Begins a new generation, so that the slot's old handle and old events are no longer valid. */
void slot_retire(struct slot *slot)
{
    slot->handle = 0;
    slot->home = 0;
    slot->generation = slot->generation % INT32_MAX + 1; /* so that a handle is above 0 */
}

/* Returns false if the wait had ended already. */
static bool release(struct fd_waiter *waiter)
{
    if (!waiter->notify)
        return wake(&waiter->waiter, 0);
    list_remove(&waiter->waiter.link);
    waiter->notify(waiter);
    return true;
}

void slot_wake_all(struct slot *slot)
{
    list_for_each (link, &slot->waiters)
        release(container_of(link, struct fd_waiter, waiter.link));
}

/* Wakes the first waiter for each of the events. Returns true if one of them has another waiter. */
static bool wake_some(struct slot *slot, uint32_t events)
{
    /* A socket with many readers also reports room to write. Do not visit them all for that. */
    if (!((slot->wanted | ALWAYS) & events))
        return false;
    uint32_t unused = events, wanted = 0;
    list_for_each (link, &slot->waiters) {
        struct fd_waiter *waiter = container_of(link, struct fd_waiter, waiter.link);
        if (!((waiter->events | ALWAYS) & events))
            wanted |= waiter->events;
        else if (!((waiter->events | ALWAYS) & unused))
            return true;
        else if (release(waiter))
            unused &= ~waiter->events | ALWAYS;
    }
    slot->wanted = wanted;
    return false;
}

void slot_deliver(struct worker *self, weft_io tag, uint32_t events)
{
    struct slot *slot = slot_find(fd_of(tag));
    wait_lock(&slot->lock);
    if (tag == make_tag(slot->generation, fd_of(tag))) {
        /* A read stops short before the end of the stream, an error or urgent data, and there will
         * be no new event for those. */
        if (events & (EPOLLRDHUP | EPOLLPRI | ALWAYS))
            slot->short_read_drains = false;
        if (events & (EPOLLIN | EPOLLRDHUP | EPOLLPRI | ALWAYS))
            atomic_store_explicit(&slot->drained_by, -1, memory_order_relaxed);

        bool more = wake_some(slot, events);
        bool one_shot_used = home_of(slot) != self && !list_is_empty(&slot->waiters);
        if ((more || one_shot_used) && arm(slot, fd_of(tag), self, EPOLL_CTL_MOD) != 0) {
            if (!slot->handle)
                slot_retire(slot); /* it was closed without our knowing */
            slot_wake_all(slot);
        }
    }
    wait_unlock(&slot->lock);
}
