/* Hands the scheduler's events to the tools that are on. */
#include <time.h>
#include <weft/internal/event.h>

unsigned events_wanted;

void handle_event(enum event event, weft_fiber *fiber, void *detail)
{
    (void)event, (void)fiber, (void)detail;
}

int64_t coarse_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / WEFT_MS;
}
