/* Reads which tools are on, and hands them the scheduler's events. */
#include "inspect.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

unsigned events_wanted = 1U << EVENT_BEGIN;
struct settings settings;
struct activity activities[WEFT_WORKERS_MAX];

static struct extension notes = {.state_size = sizeof(struct fiber_notes)};

AT_LOAD static void add_notes(void)
{
    extension_add(&notes);
}

struct fiber_notes *notes_of(const weft_fiber *fiber)
{
    return extension_state(&notes, fiber);
}

static const char *text_setting(const char *name)
{
    const char *text = secure_getenv(name);
    return text && *text ? text : NULL;
}

/* A wrong value ends the program. To ignore it would give a run that only seems to be watched. */
static uint64_t number_setting(const char *name, uint64_t unset, uint64_t max)
{
    const char *text = text_setting(name);
    if (!text)
        return unset;
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || number > max) {
        fprintf(stderr, "weft: %s must be a whole number from 0 to %" PRIu64 "\n", name, max);
        exit(2);
    }
    return number;
}

static void begin(void)
{
    settings = (struct settings){
        .reports = number_setting("WEFT_REPORTS", 1, 1),
        .replay = text_setting("WEFT_SEED"),
        .seed = number_setting("WEFT_SEED", 0, UINT64_MAX),
        .stack_peak = number_setting("WEFT_STACK_PEAK", 0, 1),
        .watchdog_ms = number_setting("WEFT_WATCHDOG_MS", 0, 86400000),
        .trace = text_setting("WEFT_TRACE"),
        .deadlock_dot = text_setting("WEFT_DEADLOCK_DOT"),
    };
    bool all = settings.replay || settings.stack_peak || settings.watchdog_ms || settings.trace;
    events_wanted = all ? ~0U : (1U << EVENT_PICK) - 1;

    if (settings.replay)
        replay_begin();
    if (settings.trace)
        trace_begin();
    handlers_install();
    if (settings.watchdog_ms)
        monitor_start();
}

static void end(void)
{
    monitor_stop();
    handlers_remove();
    trace_save();
}

static void handle_worker_event(enum event event, struct worker *self)
{
    struct activity *activity = &activities[self->index];
    if (event == EVENT_WORKER_BEGIN) {
        activity->thread_id = gettid();
        signal_stack_install();
    } else if (event == EVENT_WORKER_END) {
        signal_stack_remove();
    } else if (event == EVENT_SLEEP || event == EVENT_AWAKE) {
        activity->naps++;
        if (event == EVENT_SLEEP && !monitor_started)
            check_stuck();
    } else if (event == EVENT_RUN || event == EVENT_STOP) {
        activity->turns++;
        if (event == EVENT_RUN && settings.replay)
            replay_turn(self);
    } else if (event == EVENT_PICK && settings.replay) {
        replay_pick(self);
    }
}

static void note_spawn(weft_fiber *fiber, void *site)
{
    notes_of(fiber)->spawn_site = site;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &notes_of(fiber)->born);
}

static NOT_INLINED void tell_tools(enum event event, weft_fiber *fiber, void *detail)
{
    switch (event) {
    case EVENT_BEGIN:
        begin();
        return;
    case EVENT_END:
        end();
        return;
    case EVENT_BLOCK:
        cycle_block(fiber);
        return;
    case EVENT_UNBLOCK:
        cycle_unblock(fiber);
        return;
    case EVENT_SPAWN:
        note_spawn(fiber, detail);
        if (settings.stack_peak)
            forget_stack_use(fiber);
        break;
    case EVENT_WAKE:
        break;
    default:
        handle_worker_event(event, this_worker());
    }
    if (settings.trace)
        trace_event(event, fiber, detail);
}

/* Every spawn comes here, so that case is kept short. */
void handle_event(enum event event, weft_fiber *fiber, void *detail)
{
    if (event != EVENT_SPAWN || event_is_wanted(EVENT_RUN))
        tell_tools(event, fiber, detail);
    else
        note_spawn(fiber, detail);
}

int64_t coarse_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return milliseconds_of(now);
}
