/* The order in which waiting calls are served, at both ends of a connection.
 *
 * Normally the oldest goes first. Under overload that order fails every call: each reaches the
 * front just before its deadline, too late to finish. So once the oldest call is late, the newest
 * goes first. The old ones then fail, and the new ones succeed.
 *
 * Calls with no deadline would wait for ever under that rule, so they keep their place. */
#pragma once

#include <weft/clock.h>
#include <weft/internal/list.h>

struct rpc_waiter {
    struct list link;
    uint64_t ticket; /* counts up in order of arrival */
    weft_time since, deadline;
    weft_time needed; /* to run the call after its wait; 0 if that is not known */
};

struct rpc_queue {
    struct list timed, untimed; /* the waiters with a deadline, and those without */
    uint64_t tickets;
    int count;
};

static inline void rpc_queue_init(struct rpc_queue *queue)
{
    list_init(&queue->timed);
    list_init(&queue->untimed);
}

static inline void rpc_queue_add(struct rpc_queue *queue, struct rpc_waiter *waiter)
{
    waiter->ticket = queue->tickets++;
    list_append(waiter->deadline == WEFT_FOREVER ? &queue->untimed : &queue->timed, &waiter->link);
    queue->count++;
}

static inline void rpc_queue_remove(struct rpc_queue *queue, struct rpc_waiter *waiter)
{
    list_remove(&waiter->link);
    queue->count--;
}

/* A waiter with a deadline is late once it has waited for half of the time that it can spare. */
static inline bool rpc_is_late(const struct rpc_waiter *waiter, weft_time now)
{
    return now - waiter->since > waiter->deadline - now - waiter->needed;
}

/* The waiter to take out next, from a queue that is not empty. Its deadline may have passed. */
static inline struct rpc_waiter *rpc_queue_next(const struct rpc_queue *queue)
{
    /* NOLINTBEGIN(clang-analyzer-unix.Malloc): it does not see that a removal moves the head */
    struct rpc_waiter *untimed = container_of(queue->untimed.next, struct rpc_waiter, link);
    struct rpc_waiter *oldest = container_of(queue->timed.next, struct rpc_waiter, link);
    if (list_is_empty(&queue->timed) ||
        (!list_is_empty(&queue->untimed) && untimed->ticket < oldest->ticket))
        return untimed;
    weft_time now = weft_now();
    bool overloaded = now < oldest->deadline && rpc_is_late(oldest, now);
    return overloaded ? container_of(queue->timed.prev, struct rpc_waiter, link) : oldest;
    /* NOLINTEND(clang-analyzer-unix.Malloc) */
}
