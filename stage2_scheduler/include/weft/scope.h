/* Ending a fiber's waits early. To "cancel" a fiber is to ask it to stop. A "deadline" is the time
 * by which its waits must end. A "scope" is a part of its code with a deadline or shield of its
 * own.
 *
 * Once a fiber is cancelled or past its deadline, the wait that it is in fails with ECANCELED or
 * ETIMEDOUT. Each later call that could wait fails too, even if it had no need to wait. So a loop
 * of such calls always ends. A call that fails this way has done nothing, unless its comment says
 * so. */
#pragma once

#include <weft/clock.h>
#include <weft/fiber.h>

WEFT_API_BEGIN

/* Cancels a fiber. This cannot be undone. The fiber goes on running, and should return when its
 * waits fail. Any thread may call it. */
void weft_cancel(weft_fiber *fiber);

/* Fails with ECANCELED or ETIMEDOUT if a wait would fail now, and otherwise returns 0. Call it now
 * and then in a long computation. */
int weft_check(void);

/* The settings from before a scope began. One scope may be inside another, and must end first. */
typedef struct {
    weft_time outer_deadline;
    bool outer_shielded;
} weft_scope;

/* Begins a "shielded" scope, for clean-up code that has to wait. In it, cancellation and the
 * deadlines of outer scopes do not end waits. A deadline that is set inside it does. */
weft_scope weft_shield(void);

/* Ends a scope. It does not change errno. */
void weft_scope_end(weft_scope scope);

WEFT_API_END
