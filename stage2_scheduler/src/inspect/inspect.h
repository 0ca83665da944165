/* What the files of the diagnostics need from each other. */
#pragma once

#include "../scheduler.h"

#include <inttypes.h>
#include <signal.h>

/* For functions that read what other threads are changing, and allow for it. */
#define RACY __attribute__((no_sanitize("thread")))

/* events.c: the environment as the run began. */
extern struct settings {
    bool reports; /* of crashes and deadlocks, and on SIGQUIT */
    bool replay, stack_peak;
    uint64_t seed, watchdog_ms;
    const char *trace, *deadlock_dot;
} settings;

/* What each worker is doing, for other threads to watch. The two counts rise at each start and
 * each end, so they are odd in between, and the same value twice means the same nap or turn. */
extern struct activity {
    _Alignas(64) atomic_ulong naps;
    atomic_ulong turns; /* counted only for the watchdog */
    pid_t thread_id;
    weft_time since; /* the worker's last event in the trace */
} activities[WEFT_WORKERS_MAX];

/* What the diagnostics keep in each fiber. */
struct fiber_notes {
    void *spawn_site;
    struct timespec born;     /* by the clock of coarse_ms */
    weft_fiber *next_blocked; /* see cycle.c */
    bool blocked;
};
struct fiber_notes *notes_of(const weft_fiber *fiber);

/* The fiber that a parked fiber waits for, or NULL. */
static inline RACY weft_fiber *owner_awaited_by(const weft_fiber *fiber)
{
    return fiber->wait.kind->owner ? fiber->wait.kind->owner(fiber->wait.object) : NULL;
}

/* Milliseconds, from a clock that is cheap to read because it moves only with the kernel's tick. */
int64_t coarse_ms(void);

static inline int64_t milliseconds_of(struct timespec time)
{
    return time.tv_sec * 1000 + time.tv_nsec / WEFT_MS;
}

/* output.c: printing without stdio's locks or malloc, for one writer at a time. */
void output_to(int fd);
bool output_flush(void); /* false if any write since output_to has failed */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_escaped(const char *text); /* for the inside of a JSON or DOT string */

/* unwind.c. All zeros means unknown. */
struct registers {
    uintptr_t pc, sp, frame, link;
};
struct registers registers_of_signal(const void *ucontext);
struct registers registers_of_context(const struct context *context);
void say_backtrace(struct registers registers);

/* symbols.c: a line for the function at `address`, and one for each that it was inlined into. */
const char *describe_address(uintptr_t address);
void symbols_close(void);

/* report.c. report_start runs body(arg) in a copy of the process, where `say` goes to `fd`. Both
 * may be called in a signal handler. report_finish returns 0 or an errno value. */
pid_t report_start(int fd, void (*body)(void *), void *arg);
int report_finish(pid_t reporter);

/* These are for the body of a report. */
extern struct registers running_registers[WEFT_WORKERS_MAX]; /* of each worker's running fiber */
void say_name(const weft_fiber *fiber);
void say_origin(const weft_fiber *fiber);
void say_fiber(const weft_fiber *fiber);
void for_each_fiber(void (*visit)(const weft_fiber *));
void say_all_fibers(void);

/* sample.c: finds where busy workers are, and keeps them there. One thread at a time succeeds. */
bool sampling_begin(void);
long sample_worker(int index); /* the system call that it is stuck in, or -1 */
void sampling_end(void);
int dump_fibers(int fd); /* 0 or an errno value */

/* crash.c */
void handlers_install(void);
void handlers_remove(void);
void signal_stack_install(void);
void signal_stack_remove(void);

/* cycle.c */
void cycle_block(weft_fiber *fiber);
void cycle_unblock(weft_fiber *fiber);
void draw_waits(const weft_fiber *cycle); /* NULL draws every fiber */

/* stuck.c */
void check_stuck(void);

/* monitor.c */
extern atomic_bool monitor_started;
void monitor_start(void);
void monitor_stop(void);

/* replay.c */
void replay_begin(void);
void replay_pick(struct worker *self);
void replay_turn(struct worker *self);

/* snapshot.c */
void forget_stack_use(weft_fiber *fiber);

/* trace.c */
void trace_begin(void);
void trace_event(enum event event, const weft_fiber *fiber, const void *detail);
void trace_save(void);
