/* What the hooks can tell the rest of the library. */
#pragma once

/* A number that changes each time that a hooked call of this fiber meets a deadline or a
 * cancellation. If it has changed, a library that the fiber called may have been cut short. */
unsigned hook_interruptions(void);
