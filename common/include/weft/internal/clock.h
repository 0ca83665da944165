/* The virtual clock: time that stands still until it is moved. Tests and replays run on it. */
#pragma once

#include <stdbool.h>
#include <time.h>
#include <weft/clock.h>

/* Makes weft_now() return `now` from here on. 0 goes back to the real clock. */
void clock_set_virtual(weft_time now);
bool clock_is_virtual(void);

static inline struct timespec to_timespec(weft_time time)
{
    return (struct timespec){time / WEFT_SECOND, time % WEFT_SECOND};
}
