/* Sleeping, and deadlines for every other wait. */
#pragma once

#include <weft/clock.h>
#include <weft/fiber.h>

/* ---- Step 3.1: timers, on one worker ----
 *
 * Any number of fibers may sleep. They wake in the order of the moments at which their sleeps end.
 * A sleep never ends early, not even for a signal, and it does end while other fibers are always
 * ready. When all fibers sleep, the worker sleeps too, until the first moment: it uses no CPU time,
 * even if less than a millisecond is left.
 *
 * Not asked for: the order of sleeps that end at the same moment, and what a sleep does when there
 * is no memory for its timer. It may fail with ENOMEM.
 */

/* Waits for `duration`, or until the moment `when`, and returns 0. The fibers that are ready get a
 * turn even if the duration is 0 or negative, or the moment has passed. */
int weft_sleep(weft_time duration);
int weft_sleep_until(weft_time when);

/* ---- Step 3.4: deadlines ----
 *
 * A deadline belongs to the fiber that set it; the fibers that it spawns start with none. When the
 * deadline comes, the call in which the fiber waits fails with ETIMEDOUT. That goes for sleeps,
 * weft_park, weft_join, channels and sockets, but not for weft_mutex_lock and weft_yield.
 *
 * From then on, each of those calls that has to wait fails too. One that need not wait may either
 * succeed or fail with ETIMEDOUT.
 *
 * A call that timed out has taken nothing and left nothing behind: the value, the wake or the bytes
 * that come later are there for the next call, of this fiber or another. A deadline whose scope has
 * ended has no effect of any kind, and does not keep weft_run from returning.
 *
 * Not asked for: whether a sleep succeeds if it ends at the very moment of the deadline. A sleep
 * whose moment has passed counts as a call that need not wait.
 */

/* What was in force before a scope began. You may change what it holds. */
typedef struct {
    weft_time outer_deadline;
} weft_scope;

/* Begins a scope whose deadline is `when`, or `duration` from now. Scopes nest, and end in reverse
 * order. An outer deadline that is earlier still holds inside.
 *
 *     weft_scope scope = weft_timeout(200 * WEFT_MS);
 *     ssize_t got = weft_read(peer, buffer, sizeof buffer);
 *     weft_scope_end(scope);
 */
weft_scope weft_deadline(weft_time when);
weft_scope weft_timeout(weft_time duration);

/* Ends a scope, and puts the outer deadline back in force. It leaves errno alone. */
void weft_scope_end(weft_scope scope);
