/* The table of descriptors: a slot for each number. slot.c explains the protocol. */
#pragma once

#include <sys/epoll.h>
#include <weft/internal/fdwait.h>
#include <weft/internal/worker.h>
#include <weft/io.h>

enum fd_kind { FD_OTHER, FD_SOCKET, FD_TCP };

/* The atomic fields can be read without the lock. Different workers often use slots that are next
 * to each other, so each slot has cache lines of its own. */
struct slot {
    _Alignas(64) struct wait_lock lock;
    struct list waiters;         /* of struct fd_waiter */
    uint32_t wanted;             /* at least the events that they wait for */
    _Atomic uint32_t generation; /* changes whenever the number gets a new owner */

    /* The rest is for an owned descriptor. */
    _Atomic weft_io handle; /* 0 if it is not owned */
    atomic_int users;       /* calls that are using the number right now */
    enum fd_kind kind;
    struct worker *home; /* whose epoll it is in, if `run` is still run_number */
    unsigned run;
    atomic_bool short_read_drains;     /* a read that does not fill its buffer has taken all */
    struct worker *_Atomic drained_by; /* see is_drained in io.h */
};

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
struct slot *slot_find(int fd);       /* NULL if the number has none */
struct slot *slot_create(int fd);     /* finds or makes it; NULL and errno on failure */
struct slot *slot_of(weft_io io);     /* NULL if it was never a handle */
struct slot *handle_lock(weft_io io); /* NULL, and no lock, if the handle is closed */
bool was_closed(const struct fd_waiter *waiter);
void slot_deliver(struct worker *self, weft_io tag, uint32_t events);

/* Asks poll, without waiting, which of the events a descriptor has now. Returns them, or minus the
 * error. */
int poll_now(int fd, int events);

/* These three need the slot's lock held. */
int slot_watch(struct slot *slot, struct fd_waiter *waiter, bool just_tried);
void slot_retire(struct slot *slot);
void slot_wake_all(struct slot *slot);

/* handle.c. Makes a handle for a descriptor that has just been opened. */
weft_io handle_create(int fd, enum fd_kind kind);

/* poller.c */
extern unsigned run_number; /* counts the runs, to tell this one's epolls from earlier ones */
int epoll_of(const struct worker *worker);

/* Starts a detached fiber on the calling worker. If there is no memory for one, it returns false
 * and adds `retry` to the heap, to expire a little later. */
bool spawn_or_retry(const char *name, size_t stack_size, void (*fn)(void *), void *arg,
                    struct timer *retry);
