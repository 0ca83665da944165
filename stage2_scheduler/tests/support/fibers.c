#include "fibers.h"

#include <sched.h>
#include <stdatomic.h>

static void (*first_body)(void);
static bool finished;

static void first_fiber(void *arg)
{
    (void)arg;
    first_body();
    finished = true;
}

void run_on_fibers(int workers, void (*body)(void))
{
    first_body = body;
    finished = false;
    ck_assert_int_eq(weft_run(workers, first_fiber, NULL), 0);
    ck_assert_msg(finished, "weft_run returned before its first fiber had ended");
}

static void run_first_fiber(void)
{
    weft_run(1, first_fiber, NULL);
}

void assert_fiber_panics(void (*body)(void), const char *message)
{
    first_body = body;
    assert_panics(run_first_fiber, message);
}

static weft_fiber *spawn_with(void (*fn)(void *), void *arg, struct weft_fiber_options options)
{
    weft_fiber *fiber = weft_spawn_with(fn, arg, &options);
    ck_assert_msg(fiber, "cannot spawn a fiber: %m");
    return fiber;
}

weft_fiber *spawn(void (*fn)(void *), void *arg)
{
    return spawn_with(fn, arg, (struct weft_fiber_options){0});
}

weft_fiber *spawn_on(int worker, void (*fn)(void *), void *arg)
{
    return spawn_with(fn, arg, (struct weft_fiber_options){.pinned = true, .worker = worker});
}

weft_fiber *spawn_migratable(void (*fn)(void *), void *arg)
{
    return spawn_with(fn, arg, (struct weft_fiber_options){.migratable = true});
}

void join(weft_fiber *fiber)
{
    ck_assert_int_eq(weft_join(fiber), 0);
}

void until_parked(weft_fiber *fiber)
{
    while (weft_fiber_state(fiber) != WEFT_FIBER_PARKED) {
        weft_yield();
        sched_yield(); /* its worker may be waiting for our core */
    }
}

static char marks[256];
static atomic_int mark_count;

void mark_step(char mark)
{
    int index = mark_count++;
    ck_assert_int_lt(index, COUNT(marks) - 1);
    marks[index] = mark;
}

const char *marked_steps(void)
{
    return marks;
}
