#include <stdatomic.h>
#include <weft/internal/clock.h>

static _Atomic weft_time virtual_now;

/* The only function that reads the clock, so that replacing time takes one variable. */
weft_time weft_now(void)
{
    weft_time frozen = virtual_now;
    if (frozen)
        return frozen;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

weft_time weft_after(weft_time duration)
{
    if (duration == WEFT_FOREVER)
        return WEFT_FOREVER;
    weft_time now = weft_now();
    if (duration <= 0)
        return now;
    return duration < WEFT_FOREVER - now ? now + duration : WEFT_FOREVER;
}

void clock_set_virtual(weft_time now)
{
    virtual_now = now;
}

bool clock_is_virtual(void)
{
    return virtual_now != 0;
}
