/* Timers: a function that runs later, once or again and again.
 *
 * Each call of the function, a "firing", is on a new fiber, so the function may wait. A firing
 * never begins before the last one has ended. While a timer is set, weft_run does not return. Any
 * thread may make these calls, and so may the timer's own function. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <weft/clock.h>

WEFT_API_BEGIN

typedef struct weft_timer weft_timer;

/* Makes a timer that is not set. Errors: EINVAL (no function), ENOMEM. */
weft_timer *weft_timer_create(void (*fn)(void *), void *arg);

/* Gives later firings a stack of `size` bytes; 0 is the default. Errors: EINVAL (see <weft/coro.h>
 * for the limits). */
int weft_timer_set_stack_size(weft_timer *timer, size_t size);

/* Sets or resets the timer to fire after `delay`, and then every `period` unless that is 0. A
 * period counts from when the last firing was due, so one late firing does not delay the rest.
 * Firings that were missed are dropped.
 * Errors: EINVAL (a negative period), ESRCH (weft_run is not running). */
int weft_timer_set(weft_timer *timer, weft_time delay, weft_time period);

/* Unsets the timer, and returns whether it was set. A firing that has begun goes on. */
bool weft_timer_cancel(weft_timer *timer);

/* Cancels and frees the timer. It first waits, shielded, for a firing that has begun, unless it is
 * called from that firing; so `arg` can be freed afterwards. NULL is ignored. */
void weft_timer_destroy(weft_timer *timer);

WEFT_API_END
