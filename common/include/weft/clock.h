/* Time, in nanoseconds, from the monotonic clock: the one that only moves forward. */
#pragma once

#include <stdint.h>
#include <weft/api.h>

WEFT_API_BEGIN

/* A moment on the clock, or a duration. The largest value is about 292 years. */
typedef int64_t weft_time;

#define WEFT_US INT64_C(1000)
#define WEFT_MS INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)
#define WEFT_FOREVER INT64_MAX

/* The time now. It never goes back, and setting the wall clock does not move it. */
weft_time weft_now(void);

/* The moment `duration` from now: WEFT_FOREVER if that is too far, and now if it is negative. */
weft_time weft_after(weft_time duration);

WEFT_API_END
