/* Who runs next, and what time it is.
 *
 * The threads are real, so thread-locals and stacks need no care. They pass a baton, and all but
 * its holder sleep on a futex. By default a thread keeps the baton until it blocks, yields, spins
 * or has had a long turn, and then the next in order gets it. That schedule is fair, so a correct
 * program ends under it. choices.c adds the departures from it.
 *
 * Time is virtual. A step takes a few nanoseconds, and when all threads are blocked the clock jumps
 * to the earliest deadline. */
#include "races.h"

#include <linux/futex.h>
#include <stdarg.h>

enum {
    TURN_STEPS = 2000,      /* a long turn */
    SPIN_STEPS = 100,       /* a thread that changes nothing in this many steps is spinning */
    FAST_STEPS = 100000,    /* later steps take longer, so that a busy loop reaches its deadline */
    STALLS_MAX = 16,        /* keeps stalls from adding up to a long timeout */
    IDLE_TURNS_MAX = 10000, /* turns in which no thread changes anything */
    JUMPS_MAX = 2000,       /* times that all threads wait for the clock, in a minute or more */
};

#define START_TIME (1000 * SECOND)

_Thread_local struct thread *self;
int64_t now = START_TIME;
bool under_debugger;

static int64_t next_deadline = NEVER;
static long turn_began, last_progress, idle_turns;

void trace(const char *note, bool chosen)
{
    if (run->tracing && run->event_count < EVENTS_MAX)
        run->events[run->event_count++] = (struct event){self->at, note, self->id, chosen};
}

void finish(enum verdict verdict, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(run->message, sizeof run->message, format, args);
    va_end(args);
    run->verdict = verdict;
    if (under_debugger) {
        dprintf(STDERR_FILENO, "%s: %s\n", verdict_names[verdict], run->message);
        raise(SIGTRAP);
    }
    _exit(0);
}

void expire_deadlines(void)
{
    next_deadline = fire_timerfds();
    for (int i = 0; i < run->thread_count; i++) {
        struct thread *thread = &run->threads[i];
        if (thread->state == BLOCKED && thread->deadline <= now) {
            thread->state = RUNNABLE;
            thread->timed_out = true;
        } else if (thread->state == BLOCKED && thread->deadline < next_deadline) {
            next_deadline = thread->deadline;
        }
    }
}

/* Lists the other threads that can run, starting after this one. */
static unsigned list_others(struct thread **others)
{
    unsigned count = 0;
    for (int i = self->id + 1; i < self->id + run->thread_count; i++) {
        struct thread *thread = &run->threads[i < run->thread_count ? i : i - run->thread_count];
        if (thread->state == RUNNABLE)
            others[count++] = thread;
    }
    return count;
}

void wait_for_turn(void)
{
    int error = errno;
    while (!self->baton)
        REAL(syscall)(SYS_futex, &self->baton, FUTEX_WAIT_PRIVATE, 0, NULL);
    self->baton = 0;
    errno = error;
}

/* Never inlined, so that a debugger can stop at each switch. */
static __attribute__((noinline)) void switch_thread(struct thread *next)
{
    bool ended = self->state == ENDED;
    turn_began = last_progress = run->steps;
    run->switches++;
    run->running = next->id;
    next->baton = 1;
    REAL(syscall)(SYS_futex, &next->baton, FUTEX_WAKE_PRIVATE, 1);
    if (!ended)
        wait_for_turn();
}

/* No thread can run. Lets time pass, or finds that it would not help. */
static void all_are_blocked(void)
{
    static long jumps;
    int ended = 0;
    for (int i = 0; i < run->thread_count; i++)
        ended += run->threads[i].state == ENDED;
    if (ended == run->thread_count)
        _exit(0); /* the first thread has called pthread_exit */
    if (wake_for_descriptors(next_deadline == NEVER))
        return;
    if (next_deadline == NEVER)
        finish(DEADLOCK, "every thread waits, and nothing can wake one");
    if (++jumps > JUMPS_MAX && now > START_TIME + 60 * SECOND)
        finish(LIVELOCK, "for over a minute, threads have only timed out and waited again");
    now = next_deadline;
}

/* Gives the baton to another thread, or keeps it if only this one can run. */
static void pass_baton(const char *note)
{
    struct thread *others[THREADS_MAX];
    expire_deadlines();
    unsigned count = list_others(others);
    if (count || self->state != RUNNABLE)
        trace(note, false);
    while (!count && self->state != RUNNABLE) {
        all_are_blocked();
        expire_deadlines();
        count = list_others(others);
    }
    if (count)
        switch_thread(others[choose(PICK, count)]);
    turn_began = last_progress = run->steps;
}

/* The thread has changed something that another could see. */
void made_progress(void)
{
    last_progress = run->steps;
    idle_turns = 0;
}

void yield_turn(const char *note)
{
    /* Threads that spin may be waiting for one that sleeps, so time passes faster and faster. */
    now += ++idle_turns * 200;
    if (idle_turns > IDLE_TURNS_MAX && next_deadline == NEVER)
        finish(LIVELOCK, "the threads that can run only spin, and none changes anything");
    drain_store_buffer();
    pass_baton(note);
}

/* The thread is about to do something at `at`. Others may run first. */
void step(place at, enum step kind)
{
    static int stalls;
    self->at = at;
    if (++run->steps > STEPS_MAX)
        finish(LIVELOCK, "the run has not ended after %d steps", STEPS_MAX);
    now += run->steps < FAST_STEPS ? 10 : MICROSECOND;

    /* A switch matters most while a store is in the buffer, or just after time has passed. */
    enum decision decision = has_buffered_stores() ? PREEMPT_LIKELY : PREEMPT;

    /* A real thread can lose its core at any point, and a short timeout then passes. */
    if (kind != PLAIN_STEP && choose(STALL, stalls < STALLS_MAX ? 2 : 1)) {
        stalls++;
        decision = PREEMPT_LIKELY;
        now += MILLISECOND + MICROSECOND;
        trace("1 ms passes before", true);
    }
    if (now >= next_deadline)
        expire_deadlines();

    struct thread *others[THREADS_MAX];
    unsigned option =
        choose(kind == PLAIN_STEP ? PREEMPT_PLAIN : decision, 1 + list_others(others));
    if (option) {
        trace("is preempted before", true);
        switch_thread(others[option - 1]);
    } else if (run->steps - last_progress > SPIN_STEPS) {
        yield_turn("spins at");
    } else if (run->steps - turn_began > TURN_STEPS) {
        drain_store_buffer();
        pass_baton("has had a long turn at");
    }
    trace(NULL, false);
}

/* A step for a call to libc. These calls lock or enter the kernel, so each is a full fence. */
void begin_call(place at, const char *call)
{
    self->call = call;
    step(at, SYNC_STEP);
    drain_store_buffer();
}

/* Waits for wake(object), for self->fds or for the deadline. Returns false if the deadline came. */
bool block_on(const void *object, int64_t deadline)
{
    self->state = BLOCKED;
    self->object = object;
    self->deadline = deadline;
    self->timed_out = false;
    pass_baton("waits in");
    self->held_by = NULL;
    self->futex_bits = 0;
    return !self->timed_out;
}

/* Wakes up to `count` of the threads that wait for `object`, and returns how many. POSIX does not
 * say which, so that is a choice. `bits` matters only to futexes. */
int wake(const void *object, int count, uint32_t bits)
{
    struct thread *waiters[THREADS_MAX];
    int waiting = 0, woken = 0;
    for (int i = 0; i < run->thread_count; i++) {
        struct thread *thread = &run->threads[i];
        if (thread->state == BLOCKED && thread->object == object &&
            (!thread->futex_bits || (thread->futex_bits & bits)))
            waiters[waiting++] = thread;
    }
    for (; woken < count && waiting > 0; woken++) {
        unsigned index = count - woken < waiting ? choose(PICK, waiting) : 0;
        waiters[index]->state = RUNNABLE;
        waiters[index] = waiters[--waiting];
        made_progress();
    }
    return woken;
}

void end_thread(void)
{
    if (has_buffered_stores())
        step(self->at, SYNC_STEP);
    drain_store_buffer();
    self->state = ENDED;
    wake(self, THREADS_MAX, ~0U);
    pass_baton("ends after");
    self = NULL;
}
