/* The table of descriptors: a slot for each number. slot.c explains the protocol. */
#pragma once

#include "poller.h"

#include <weft/internal/fdwait.h>
#include <weft/io.h>

enum direction { READING, WRITING };
enum fd_kind { FD_OTHER, FD_SOCKET, FD_TCP };

struct slot {
    struct spinlock lock;
    uint32_t generation; /* changes whenever the number changes hands */
    struct list waiters; /* of struct fd_waiter */

    /* The rest is for an owned descriptor. The atomics can be used without the lock. */
    _Atomic weft_io handle; /* 0 if it is not owned */
    atomic_int users;       /* calls that are using the number right now */
    enum fd_kind kind;
    struct poller *poller; /* whose epoll it is in, if `run` is still runtime.run */
    unsigned run;
    atomic_uint edges[2];   /* how many events there have been, in each direction */
    atomic_bool shortcut;   /* a short read means that nothing is left */
    atomic_uint drained_at; /* edges[READING] before the last short read, or accept */
};

/* A handle, which is also an event's tag, is a generation and a number. */
static inline weft_io make_tag(uint32_t generation, int fd)
{
    return (weft_io)generation << 32 | fd;
}

static inline int fd_of(weft_io tag)
{
    return (int)(tag & UINT32_MAX);
}

/* table.c. Slots never move and are never freed. */
struct slot *slot_find(int fd);   /* NULL if the number has none */
struct slot *slot_create(int fd); /* finds or makes it; NULL and errno on failure */

/* slot.c. These three need the slot's lock held. The first two return 0 or an errno value. */
int slot_join_poller(struct slot *slot, int fd);
int slot_watch(struct slot *slot, struct fd_waiter *waiter);
void slot_retire(struct slot *slot);

void slot_unwatch(struct fd_waiter *waiter);
void slot_deliver(struct poller *poller, uint64_t tag, uint32_t events);

/* handle.c */
weft_io handle_create(int fd, enum fd_kind kind); /* for a descriptor that is new */
struct slot *handle_enter(weft_io io);            /* NULL if the handle is closed */
void handle_leave(struct slot *slot);
struct slot *handle_lock(weft_io io); /* NULL, and no lock, if the handle is closed */
