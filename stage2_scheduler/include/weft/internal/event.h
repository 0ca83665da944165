/* The one door from the scheduler to its diagnostics, which are in src/inspect. A first reading of
 * the scheduler can skip every note_event. */
#pragma once

#include <weft/internal/fiber.h>

enum event {
    /* These are rare or come before a wait, and are on by default. */
    EVENT_BEGIN, /* a run, before it has threads */
    EVENT_END,
    EVENT_WORKER_BEGIN,
    EVENT_WORKER_END,
    EVENT_SLEEP, /* a worker has nothing to do */
    EVENT_AWAKE,
    EVENT_BLOCK, /* a fiber with a blocker has parked, and has no deadline */
    EVENT_UNBLOCK,

    /* These are on only while a tool needs them. */
    EVENT_SPAWN,
    EVENT_PICK, /* a worker is about to take a fiber from its queue */
    EVENT_RUN,
    EVENT_STOP,
    EVENT_WAKE,
    EVENT_STEAL, /* `detail` is the victim */
    EVENT_POLL,  /* a busy worker has polled its backend */
};

/* A bit for each event that is on. It changes only between runs. */
extern unsigned events_wanted __attribute__((visibility("hidden")));

void handle_event(enum event event, weft_fiber *fiber, void *detail);

static inline void note_event(enum event event, weft_fiber *fiber, void *detail)
{
    if (__builtin_expect(events_wanted & (1U << event), 0))
        handle_event(event, fiber, detail);
}

/* Milliseconds, from a clock that is cheap to read because it moves only with the kernel's tick. */
int64_t coarse_ms(void);
