#include "fake_clock.h"

#include <weft/internal/clock.h>

#define START (1000 * WEFT_SECOND)

void fake_clock_start(void)
{
    clock_set_virtual(START);
}

void fake_clock_advance(weft_time duration)
{
    clock_set_virtual(weft_after(duration));
}

weft_time fake_clock_elapsed(void)
{
    return weft_now() - START;
}
