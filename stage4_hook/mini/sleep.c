/* The hooked sleeps. All three go through nanosleep, and outside a fiber it needs no dlsym:
 * clock_nanosleep does the same, and we have not hooked that. */
#include "../../stage3_epoll/mini/poller.h"

#include <time.h>
#include <unistd.h>

int nanosleep(const struct timespec *time, struct timespec *left)
{
    if (!weft_self() || time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= WEFT_SECOND)
        return result_of(clock_nanosleep(CLOCK_MONOTONIC, 0, time, left));
    bool too_long = time->tv_sec >= WEFT_FOREVER / WEFT_SECOND;
    return weft_sleep(too_long ? WEFT_FOREVER : time->tv_sec * WEFT_SECOND + time->tv_nsec);
}

int usleep(useconds_t us)
{
    return nanosleep(&(struct timespec){us / 1000000, us % 1000000 * WEFT_US}, NULL);
}

unsigned sleep(unsigned seconds)
{
    struct timespec time = {.tv_sec = seconds};
    return nanosleep(&time, &time) < 0 ? time.tv_sec : 0;
}
