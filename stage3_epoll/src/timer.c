/* Timers.
 *
 * Any thread may change a timer, under its lock. But the timer is in the heap of the worker that
 * set it first, its "home", and only that worker may touch that heap. So every change ends in
 * finish_change. On the home, it updates the heap. On any other thread, it posts a message that
 * asks the home to do so. The heap is out of date until then, so `expire` checks the timer again.
 *
 * A timer has a home, and a hold on the run, while it is set, is firing, or has a message on its
 * way. If it is destroyed during that time, it is freed when the last of these three ends. */
#include "slot.h"

#include <stdlib.h>
#include <weft/internal/zero.h>
#include <weft/timer.h>

struct weft_timer {
    void (*fn)(void *);
    void *arg;
    atomic_size_t stack_size;
    struct timer entry; /* in the home's heap */
    struct message update;

    struct wait_lock lock; /* guards the rest; only weft_timer_destroy waits under it */
    bool set, firing, update_posted;
    bool closing, destroyed; /* weft_timer_destroy has begun, has finished */
    weft_time due, period;
    struct worker *home;
    weft_fiber *_Atomic firing_fiber;
    struct list destroyer;
};

/* Call it with the timer locked; it unlocks, and may free the timer. */
static void finish_change(weft_timer *timer)
{
    bool may_be_in_heap = timer->home && !timer->firing; /* if firing, `fire` comes here later */
    if (may_be_in_heap && timer->home == this_worker()) {
        run_backend.remove_timer(timer->home, &timer->entry);
        timer->entry.when = timer->due;
        if (timer->set)
            run_backend.add_timer(timer->home, &timer->entry);
    } else if (may_be_in_heap && !timer->update_posted) {
        timer->update_posted = true;
        worker_post(timer->home, &timer->update);
    }
    bool at_rest = !timer->set && !timer->firing && !timer->update_posted;
    bool leaves_home = at_rest && timer->home, unwanted = at_rest && timer->destroyed;
    if (leaves_home)
        timer->home = NULL;
    wait_unlock(&timer->lock);

    if (unwanted)
        free(timer);
    if (leaves_home)
        runtime_release();
}

static void update(struct message *message)
{
    weft_timer *timer = container_of(message, weft_timer, update);
    wait_lock(&timer->lock);
    timer->update_posted = false;
    finish_change(timer);
}

static void fire(void *arg)
{
    weft_timer *timer = arg;
    timer->firing_fiber = weft_self();
    weft_self()->stack_advice = "call weft_timer_set_stack_size";
    timer->fn(timer->arg);

    wait_lock(&timer->lock);
    timer->firing = false;
    timer->firing_fiber = NULL;
    wake_first(&timer->destroyer, 0);
    finish_change(timer);
}

/* The first moment after `now` that is a whole number of periods after `due`. */
static weft_time next_due(weft_time due, weft_time period, weft_time now)
{
    weft_time last = now - (now - due) % period;
    return period < WEFT_FOREVER - last ? last + period : WEFT_FOREVER;
}

static void expire(struct timer *entry)
{
    weft_timer *timer = container_of(entry, weft_timer, entry);
    weft_time now = weft_now();
    wait_lock(&timer->lock);
    if (!timer->firing && timer->set && timer->due <= now) {
        timer->firing = true;
        timer->set = timer->period > 0;
        if (timer->set)
            timer->due = next_due(timer->due, timer->period, now);
    }
    bool firing = timer->firing;
    size_t stack_size = timer->stack_size;
    finish_change(timer);
    /* Without the lock, because a spawn may call mmap. If it fails, we come here again. */
    if (firing)
        spawn_or_retry("timer", stack_size, fire, timer, entry);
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
        timer->entry.expire = expire;
        timer->update.run = update;
        list_init(&timer->destroyer);
    }
    return timer;
}

int weft_timer_set_stack_size(weft_timer *timer, size_t size)
{
    if (size > WEFT_STACK_MAX || (size > 0 && size < WEFT_STACK_MIN))
        return errno_result(EINVAL);
    timer->stack_size = size;
    return 0;
}

int weft_timer_set(weft_timer *timer, weft_time delay, weft_time period)
{
    if (period < 0)
        return errno_result(EINVAL);
    weft_time due = weft_after(delay);

    wait_lock(&timer->lock);
    if (!timer->home && runtime_hold())
        timer->home = this_worker() ? this_worker() : &runtime.workers[0];
    int error = timer->home ? 0 : ESRCH;
    timer->set = !error && !timer->closing; /* a last firing may try to set it again */
    timer->due = due;
    timer->period = period;
    finish_change(timer);
    return errno_result(error);
}

bool weft_timer_cancel(weft_timer *timer)
{
    wait_lock(&timer->lock);
    bool was_set = timer->set;
    timer->set = false;
    finish_change(timer);
    return was_set;
}

void weft_timer_destroy(weft_timer *timer)
{
    static const struct wait_kind destroying = {"timer", .shielded = true, .untimed = true,
                                                .external = true};
    if (!timer)
        return;
    weft_fiber *self = weft_self();
    wait_lock(&timer->lock);
    timer->set = false;
    timer->closing = true;
    while (timer->firing && !(self && self == timer->firing_fiber)) {
        if (self) {
            wait_in(&timer->destroyer, &timer->lock, &destroying, timer);
        } else { /* a thread cannot park */
            wait_unlock(&timer->lock);
            SYSCALL(SYS_nanosleep, &(struct timespec){0, WEFT_MS}, NULL);
        }
        wait_lock(&timer->lock);
    }
    timer->destroyed = true;
    finish_change(timer);
}
