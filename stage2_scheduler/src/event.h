/* The one call from the scheduler to its diagnostics, which are in inspect/. A first reading of the
 * scheduler can skip every note_event. */
#pragma once

#include <weft/fiber.h>
#include <weft/internal/errors.h>

enum event {
    /* These are on by default. */
    EVENT_BEGIN, /* a run, before it has threads */
    EVENT_END,
    EVENT_WORKER_BEGIN,
    EVENT_WORKER_END,
    EVENT_SLEEP, /* a worker has nothing to do */
    EVENT_AWAKE,
    EVENT_BLOCK, /* a fiber has parked, with no deadline, in a wait that has an owner */
    EVENT_UNBLOCK,
    EVENT_SPAWN, /* `detail` is the code that called */

    /* These are on only while a tool needs them. */
    EVENT_PICK, /* the worker's loop is about to take a fiber from its queue */
    EVENT_RUN,
    EVENT_STOP, /* `detail` points to the stop_reason */
    EVENT_WAKE,
    EVENT_STEAL, /* `detail` is the victim */
    EVENT_POLL,  /* a busy worker has polled its back end */
};

/* A bit for each event that is on. It changes only between runs. */
extern unsigned events_wanted __attribute__((visibility("hidden")));

void handle_event(enum event event, weft_fiber *fiber, void *detail);

static inline bool event_is_wanted(enum event event)
{
    return RARELY(events_wanted & (1U << event));
}

static inline void note_event(enum event event, weft_fiber *fiber, void *detail)
{
    if (event_is_wanted(event))
        handle_event(event, fiber, detail);
}
