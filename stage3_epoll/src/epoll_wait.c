/* epoll_wait with a deadline in nanoseconds, on any kernel and either clock. */
#include "poller.h"

#include <limits.h>
#include <string.h>
#include <weft/internal/clock.h>

/* epoll_pwait2 came with Linux 5.11. Emulators lack it too, and some sandboxes forbid it. */
static atomic_bool milliseconds_only;

static long wait_for(int epoll, struct epoll_event *events, int max, weft_time timeout)
{
    if (timeout > 0 && timeout != WEFT_FOREVER && !milliseconds_only) {
        struct timespec span = to_timespec(timeout);
        long count = SYSCALL(SYS_epoll_pwait2, epoll, events, max, &span, NULL, 0L);
        if (count != -ENOSYS && count != -EPERM)
            return count;
        milliseconds_only = true;
    }
    /* Round up: waking early would only spin until the alarm is due. */
    weft_time ms = timeout / WEFT_MS + (timeout % WEFT_MS != 0);
    if (ms > INT_MAX)
        ms = timeout == WEFT_FOREVER ? -1 : INT_MAX;
    return SYSCALL(SYS_epoll_pwait, epoll, events, max, (int)ms, NULL, 0L);
}

int wait_for_events(int epoll, struct epoll_event *events, int max, weft_time until)
{
    weft_time timeout = until;
    bool skip = false;
    if (until != 0 && until != WEFT_FOREVER) {
        weft_time now = weft_now();
        timeout = until > now ? until - now : 0;
        skip = timeout > 0 && clock_is_virtual();
    }

    long count = wait_for(epoll, events, max, skip ? 0 : timeout);
    if (count < 0 && count != -EINTR)
        panic("a worker's epoll failed (%s); did the program close a descriptor of Weft's?",
              strerror((int)-count));

    /* Virtual time passes only when there is nothing else to do, and then all at once. */
    if (skip && count == 0)
        clock_set_virtual(until);
    return count < 0 ? 0 : (int)count;
}
