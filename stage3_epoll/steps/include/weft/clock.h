/* Time: one clock, in nanoseconds. */
#pragma once

#include <stdint.h>

/* ---- Step 3.1 ---- */

/* A moment on the clock, or a duration. The largest is 292 years. */
typedef int64_t weft_time;

#define WEFT_US INT64_C(1000)
#define WEFT_MS INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)
#define WEFT_FOREVER INT64_MAX /* a moment that never comes, or a duration that never ends */

/* The time now, by CLOCK_MONOTONIC. Any thread may call it. */
weft_time weft_now(void);

/* The moment `duration` from now: WEFT_FOREVER if that is too far, and now if it is negative. */
weft_time weft_after(weft_time duration);
