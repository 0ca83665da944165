/* Ending waits from outside: cancellation, and scopes that change what may end a wait.
 *
 * Once a fiber is cancelled or past its deadline, the wait that it is in fails with ECANCELED or
 * ETIMEDOUT. So does each later call that could wait, even one that would not have had to, so a
 * loop ends however busy it is. A call that fails this way has done nothing, unless it says so.
 */
#pragma once

#include <weft/clock.h>
#include <weft/fiber.h>

WEFT_API_BEGIN

/* Cancels a fiber for good. It goes on running, and should return when its waits fail.
 * Any thread may call it. */
void weft_cancel(weft_fiber *fiber);

/* For long computations: fails as a wait would now, or returns 0. */
int weft_check(void);

/* What was in force before a scope began. Scopes nest, and end in reverse order. */
typedef struct {
    weft_time outer_deadline;
    bool outer_shielded;
} weft_scope;

/* Begins a scope for clean-up: in it, cancellation and outer deadlines do not end waits.
 * A deadline set inside the scope does. */
weft_scope weft_shield(void);

/* Ends a scope. It leaves errno alone. */
void weft_scope_end(weft_scope scope);

WEFT_API_END
