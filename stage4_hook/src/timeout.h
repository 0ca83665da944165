/* Converting libc's timeouts to weft_time. A length that is too large becomes WEFT_FOREVER. */
#pragma once

#include <sys/time.h>
#include <weft/internal/clock.h>

static inline weft_time from_parts(time_t seconds, long fraction, weft_time unit)
{
    __int128 sum = (__int128)seconds * WEFT_SECOND + (__int128)fraction * unit;
    return sum < WEFT_FOREVER ? (weft_time)sum : WEFT_FOREVER;
}

static inline weft_time from_timespec(const struct timespec *span)
{
    return from_parts(span->tv_sec, span->tv_nsec, 1);
}

static inline weft_time read_clock(clockid_t clock)
{
    struct timespec now;
    if (clock == CLOCK_MONOTONIC)
        return weft_now();
    return clock_gettime(clock, &now) == 0 ? from_timespec(&now) : WEFT_FOREVER;
}

/* In these two, NULL is no timeout. */
static inline bool is_valid_timeout(const struct timespec *span)
{
    return !span || (span->tv_sec >= 0 && span->tv_nsec >= 0 && span->tv_nsec < WEFT_SECOND);
}

static inline weft_time after_timeout(const struct timespec *span)
{
    return span ? weft_after(from_timespec(span)) : WEFT_FOREVER;
}

static inline weft_time time_left(weft_time until)
{
    weft_time now = weft_now();
    return until > now ? until - now : 0;
}
