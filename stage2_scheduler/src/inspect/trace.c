/* The trace: a ring of the latest events, saved in the Chrome trace-event format.
 *
 * timeline.awk reads the file too, and relies on one event to a line, with "name" last. */
#include "inspect.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RECORDS = 1 << 18 };

struct record {
    weft_time start, end;
    uint64_t fiber;
    const char *reason;
    short event, worker, victim; /* worker -1 is any other thread */
    char name[WEFT_NAME_MAX + 1];
};

static struct spinlock lock; /* guards the next two */
static struct record *ring;
static uint64_t recorded;
static weft_time origin;
static pid_t owner;

static const char *reason_to_stop(const weft_fiber *fiber, const void *detail)
{
    enum stop_reason reason = *(const enum stop_reason *)detail;
    return reason == STOP_END ? "end" : reason == STOP_YIELD ? "yield" : fiber->wait.kind->name;
}

void trace_event(enum event event, const weft_fiber *fiber, const void *detail)
{
    struct worker *self = this_worker();
    weft_time now = weft_now();
    struct record record = {now, now, .event = event, .worker = self ? self->index : -1};

    /* A turn, a nap and a poll each last from the worker's event before. */
    if (event != EVENT_SPAWN && event != EVENT_WAKE && event != EVENT_STEAL) {
        record.start = activities[record.worker].since;
        activities[record.worker].since = now;
        if (event != EVENT_STOP && event != EVENT_AWAKE && event != EVENT_POLL)
            return;
    }
    if (fiber) {
        record.fiber = fiber->coro.id;
        memcpy(record.name, fiber->name, sizeof record.name);
        if (event == EVENT_STOP || event == EVENT_WAKE)
            record.reason =
                event == EVENT_STOP ? reason_to_stop(fiber, detail) : fiber->wait.kind->name;
    }
    if (event == EVENT_STEAL)
        record.victim = ((const struct worker *)detail)->index;
    spin_lock(&lock);
    ring[recorded++ % RECORDS] = record;
    spin_unlock(&lock);
}

/* Microseconds, without printf's %f, whose point depends on the locale. */
static void say_time(const char *key, weft_time time)
{
    say(",\"%s\":%" PRId64 ".%03d", key, time / WEFT_US, (int)(time % WEFT_US));
}

static RACY void say_record(const struct record *record)
{
    static const char *const kinds[] = {
        [EVENT_STOP] = "run",    [EVENT_AWAKE] = "idle",  [EVENT_POLL] = "poll",
        [EVENT_SPAWN] = "spawn", [EVENT_STEAL] = "steal", [EVENT_WAKE] = "wake"};
    int event = record->event;
    bool span = event == EVENT_STOP || !record->fiber;
    say(",\n{\"cat\":\"%s\",\"ph\":\"%s\",\"pid\":1,\"tid\":%d", kinds[event], span ? "X" : "i",
        record->worker + 1);
    say_time("ts", record->start - origin);
    if (span)
        say_time("dur", record->end - record->start);
    if (record->fiber) {
        say(",\"args\":{\"fiber\":%" PRIu64, record->fiber);
        if (event == EVENT_STEAL)
            say(",\"from\":%d", record->victim);
        else if (event != EVENT_SPAWN)
            say(",\"reason\":\"%s\"", record->reason);
        say("}");
    }
    say(",\"name\":\"");
    if (event != EVENT_STOP)
        say("%s%s", kinds[event], record->fiber ? " " : "");
    if (*record->name)
        say_escaped(record->name);
    else if (record->fiber)
        say("fiber %" PRIu64, record->fiber);
    say("\"}");
}

/* Nothing may be recording: the run is over, or this is a report's process. */
RACY void trace_save(void)
{
    if (!settings.trace)
        return;
    int fd = open(settings.trace, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    uint64_t first = recorded > RECORDS ? recorded - RECORDS : 0;
    int error = fd < 0 ? errno : 0;
    if (!error) {
        output_to(fd);
        say("{\"otherData\":{\"dropped\":%" PRIu64 "},\"traceEvents\":[", first);
        for (int lane = 0; lane <= runtime.worker_count; lane++) {
            say("%s\n{\"ph\":\"M\",\"pid\":1,\"tid\":%d,\"name\":\"thread_name\",", lane ? "," : "",
                lane);
            say(lane ? "\"args\":{\"name\":\"worker %d\"}}"
                     : "\"args\":{\"name\":\"other threads\"}}",
                lane - 1);
        }
        for (uint64_t i = first; i < recorded; i++)
            say_record(&ring[i % RECORDS]);
        say("\n]}\n");
        error = output_flush() ? 0 : errno;
        close(fd);
    }
    output_to(STDERR_FILENO);
    if (error)
        say("weft: cannot write %s: %s\n", settings.trace, strerrordesc_np(error));
    output_flush();
}

static void write_trace(void *arg)
{
    (void)arg;
    trace_save();
}

/* For a program that calls exit during the run. */
static void save_at_exit(void)
{
    if (runtime.worker_count == 0 || getpid() != owner)
        return;
    report_finish(report_start(STDERR_FILENO, write_trace, NULL));
}

/* The runs of one process share the ring and the time axis. */
void trace_begin(void)
{
    owner = getpid();
    if (ring)
        return;
    ring = calloc(RECORDS, sizeof *ring);
    if (!ring)
        panic("there is no memory for WEFT_TRACE");
    origin = weft_now();
    atexit(save_at_exit);
}
