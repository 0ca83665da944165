/* Sleeping, and deadlines. <weft/scope.h> explains deadlines and scopes. */
#pragma once

#include <weft/scope.h>

WEFT_API_BEGIN

/* Waits for `duration`, or until the moment `when`. Never returns 0 early. Other fibers get a turn
 * however short the sleep is. */
int weft_sleep(weft_time duration);
int weft_sleep_until(weft_time when);

/* Begins a scope in which every wait of this fiber fails with ETIMEDOUT from `when` on, or once
 * `duration` has passed. An outer deadline that is earlier still holds.
 *
 *     weft_scope scope = weft_timeout(200 * WEFT_MS);
 *     ssize_t got = weft_read(peer, buffer, sizeof buffer);
 *     weft_scope_end(scope);
 */
weft_scope weft_deadline(weft_time when);
weft_scope weft_timeout(weft_time duration);

/* The deadline in force for the calling fiber, or WEFT_FOREVER. */
weft_time weft_current_deadline(void);

WEFT_API_END
