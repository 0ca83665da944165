/* The table of descriptors: a slot for each number. slot.c explains the protocol. */
#pragma once

#include <sys/epoll.h>
#include <weft/internal/fdwait.h>
#include <weft/io.h>

/* The atomic fields can be read without the lock. Different workers often use slots that are next
 * to each other, so each slot has a cache line of its own. The small types make it fit in one. */
struct slot {
    _Alignas(64) struct wait_lock lock;
    struct list waiters;         /* of struct fd_waiter */
    _Atomic uint32_t generation; /* changes whenever the number gets a new owner */
    uint16_t wanted;             /* at least the events that the waiters wait for */

    /* The rest is for an owned descriptor. */
    _Atomic uint16_t users;        /* calls that are using the number right now */
    _Atomic weft_io handle;        /* 0 if it is not owned */
    unsigned home;                 /* the number of the epoll that it is in, or 0; see home_of */
    uint8_t kind;                  /* enum fd_kind */
    atomic_bool short_read_drains; /* a read that does not fill its buffer has taken all */
    _Atomic int16_t drained_by;    /* a worker's index, or -1; see is_drained in io.h */
};
_Static_assert(sizeof(struct slot) == 64, "a slot is one cache line");

/* A handle, and also the tag of an event, is a generation and a descriptor's number in one
 * value. */
static inline weft_io make_tag(uint32_t generation, int fd)
{
    return (weft_io)generation << 32 | fd;
}

static inline int fd_of(weft_io tag)
{
    return (int)(tag & UINT32_MAX);
}

/* slot.c. Slots never move and are never freed. */
struct slot *slot_find(int fd);               /* NULL if the number has none */
struct slot *slot_create(int fd);             /* finds or makes it; NULL and errno on failure */
struct slot *slot_of(weft_io io);             /* NULL if it was never a handle */
struct slot *handle_lock(weft_io io);         /* NULL, and no lock, if the handle is closed */
bool fd_is_ready(const struct waiter *entry); /* for a wait_kind */
bool was_closed(const struct fd_waiter *waiter);
void slot_deliver(struct worker *self, weft_io tag, uint32_t events);

/* Asks poll, without waiting, which of the events a descriptor has now. Returns them, or minus the
 * error. */
int poll_now(int fd, int events);

/* These four need the slot's lock held. */
struct worker *home_of(const struct slot *slot); /* or NULL */
int slot_watch(struct slot *slot, struct fd_waiter *waiter, bool just_tried);
void slot_retire(struct slot *slot);
void slot_wake_all(struct slot *slot);

/* poller.c. A handle can outlive a run, but the run's epolls cannot. So each epoll has a number
 * that is never used again: first_epoll_number plus its worker's index. */
extern unsigned first_epoll_number;
int epoll_of(const struct worker *worker);

/* Starts a detached fiber on the calling worker. If there is no memory for one, it returns false
 * and adds `retry` to the heap, to expire a little later. */
bool spawn_or_retry(const char *name, size_t stack_size, void (*fn)(void *), void *arg,
                    struct timer *retry);
