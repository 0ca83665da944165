/* Timers.
 *
 * Any thread may change what a timer should do, under its lock. Only its home, the worker that set
 * it first, may touch the heap. So every change ends in settle(), which on the home makes the heap
 * agree with the timer, and elsewhere sends the home an errand to do that. An alarm that rings in
 * between is stale, so ringing checks the timer once more.
 *
 * A timer has a home, and a hold on the run, while it is set, is firing, or has an errand on its
 * way. Whoever ends the last of these frees it if it was destroyed meanwhile. */
#include "poller.h"

#include <stdlib.h>
#include <weft/internal/clock.h>
#include <weft/internal/waiters.h>
#include <weft/internal/zero.h>
#include <weft/timer.h>

struct weft_timer {
    void (*fn)(void *);
    void *arg;
    struct alarm alarm;
    struct errand errand;

    struct spinlock lock; /* guards the rest */
    bool set, firing, errand_sent;
    bool closing, destroyed; /* weft_timer_destroy has begun, has finished */
    weft_time due, period;
    struct poller *home;
    weft_fiber *firing_fiber;
    struct list destroyer;
};

/* Returns false if that must be left to an errand: on another thread, or for lack of memory. */
static bool update_heap(weft_timer *timer)
{
    if (timer->home != this_poller())
        return false;
    heap_remove(&timer->home->alarms, &timer->alarm);
    return !timer->set || timer->firing ||
           heap_add(&timer->home->alarms, &timer->alarm, timer->due) == 0;
}

/* Call it with the timer locked; it unlocks, and may free the timer. */
static void settle(weft_timer *timer)
{
    if (timer->home && !update_heap(timer) && !timer->errand_sent) {
        timer->errand_sent = true;
        poller_send(timer->home, &timer->errand);
    }
    bool at_rest = !timer->set && !timer->firing && !timer->errand_sent;
    bool leaves_home = at_rest && timer->home, unwanted = at_rest && timer->destroyed;
    if (leaves_home)
        timer->home = NULL;
    spin_unlock(&timer->lock);

    if (unwanted)
        free(timer);
    if (leaves_home)
        runtime_release();
}

static void run_errand(struct errand *errand)
{
    weft_timer *timer = container_of(errand, weft_timer, errand);
    spin_lock(&timer->lock);
    timer->errand_sent = false;
    settle(timer);
}

static void fire(void *arg)
{
    weft_timer *timer = arg;
    spin_lock(&timer->lock);
    timer->firing_fiber = weft_self();
    spin_unlock(&timer->lock);

    timer->fn(timer->arg);

    spin_lock(&timer->lock);
    timer->firing = false;
    timer->firing_fiber = NULL;
    struct waiter *destroyer = claim_first(&timer->destroyer);
    settle(timer);
    wake_claimed(destroyer, 0);
}

/* The first moment after `now` that is a whole number of periods after `due`. */
static weft_time next_due(weft_time due, weft_time period, weft_time now)
{
    weft_time last = now - (now - due) % period;
    return period < WEFT_FOREVER - last ? last + period : WEFT_FOREVER;
}

static void ring(struct alarm *alarm)
{
    weft_timer *timer = container_of(alarm, weft_timer, alarm);
    weft_time now = weft_now();
    spin_lock(&timer->lock);
    if (timer->set && timer->due <= now) {
        timer->firing = poller_spawn(timer->home, fire, timer, "timer");
        if (!timer->firing)
            timer->due = now + SPAWN_RETRY;
        else if (timer->period > 0)
            timer->due = next_due(timer->due, timer->period, now);
        else
            timer->set = false;
    }
    settle(timer);
}

weft_timer *weft_timer_create(void (*fn)(void *), void *arg)
{
    if (!fn) {
        errno = EINVAL;
        return NULL;
    }
    weft_timer *timer = malloc(sizeof *timer);
    if (timer) {
        zero(timer, sizeof *timer);
        timer->fn = fn;
        timer->arg = arg;
        timer->alarm.ring = ring;
        timer->errand.run = run_errand;
        list_init(&timer->destroyer);
    }
    return timer;
}

/* The caller holds the timer's lock. Returns 0 or an errno value. */
static int find_home(weft_timer *timer)
{
    if (!runtime_hold())
        return ESRCH;
    int error = pollers_start();
    if (error) {
        runtime_release();
        return error;
    }
    struct worker *here = this_worker();
    timer->home = poller_of(here ? here : &runtime.workers[0]);
    return 0;
}

int weft_timer_set(weft_timer *timer, weft_time delay, weft_time period)
{
    if (period < 0)
        return errno_result(EINVAL);
    weft_time due = weft_after(delay);

    spin_lock(&timer->lock);
    int error = timer->home ? 0 : find_home(timer);
    if (!error) {
        timer->set = !timer->closing; /* a last firing may try to set it again */
        timer->due = due;
        timer->period = period;
    }
    settle(timer);
    return errno_result(error);
}

bool weft_timer_cancel(weft_timer *timer)
{
    spin_lock(&timer->lock);
    bool was_set = timer->set;
    timer->set = false;
    settle(timer);
    return was_set;
}

/* Call it with the timer locked; it returns so too. */
static void wait_for_firing(weft_timer *timer, weft_fiber *self)
{
    if (self) {
        struct waiter waiter;
        weft_scope scope = weft_shield();
        wait_in(&timer->destroyer, &timer->lock, &waiter, self, "timer");
        weft_scope_end(scope);
    } else {
        /* A thread cannot park. */
        struct timespec pause = to_timespec(WEFT_MS);
        spin_unlock(&timer->lock);
        SYSCALL(SYS_nanosleep, &pause, NULL);
    }
    spin_lock(&timer->lock);
}

void weft_timer_destroy(weft_timer *timer)
{
    if (!timer)
        return;
    weft_fiber *self = weft_self();
    spin_lock(&timer->lock);
    timer->set = false;
    timer->closing = true;
    while (timer->firing && !(self && self == timer->firing_fiber))
        wait_for_firing(timer, self);
    timer->destroyed = true;
    settle(timer);
}
