/* The poller: one epoll and one heap of alarms for each worker. */
#pragma once

#include "heap.h"

#include <sys/epoll.h>
#include <weft/internal/worker.h>

/* How long to leave a callback whose fiber could not be spawned before trying again. */
#define SPAWN_RETRY (10 * WEFT_MS)

/* Only a worker touches its own heap. Others send it an errand, which runs in its next poll. */
struct errand {
    struct list link;
    void (*run)(struct errand *);
};

struct poller {
    _Alignas(64) int index; /* its worker's */
    int epoll;
    int bell; /* an eventfd in the epoll; writing to it interrupts the poll */
    struct heap alarms;
    weft_time last_poll;
    int interval; /* switches between polls while the worker is busy */

    struct spinlock lock; /* guards `errands` */
    struct list errands;
};

/* Gives every worker a poller, unless they have one. It needs a hold on the run. Returns 0 or an
 * errno value. */
int pollers_start(void);

/* Once they are started: the calling worker's poller, NULL on another thread; a worker's poller. */
struct poller *this_poller(void);
struct poller *poller_of(const struct worker *worker);

/* Any thread may call it. */
void poller_send(struct poller *poller, struct errand *errand);

/* For alarms and errands: runs fn(arg) in a new fiber on this worker. False without memory. */
bool poller_spawn(const struct poller *poller, void (*fn)(void *), void *arg, const char *name);

/* epoll_wait until the moment `until`, or 0 not to wait. Returns the number of events. */
int wait_for_events(int epoll, struct epoll_event *events, int max, weft_time until);
