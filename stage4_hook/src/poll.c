/* poll and epoll_wait. The answer always comes from the real call with a timeout of zero; the park
 * only says when to ask again. */
#include "hook.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

/* The mask of ppoll unblocks some signals for the length of the wait. A parked fiber cannot do
 * that, because other fibers use its thread. So it also waits on a signalfd, a descriptor that is
 * readable while one of those signals is pending. The next poll then runs the handler. Returns
 * that descriptor, or -1 if the mask unblocks nothing. */
static int watch_signals(const sigset_t *mask)
{
    sigset_t wanted;
    if (!mask || pthread_sigmask(SIG_BLOCK, NULL, &wanted) != 0)
        return -1;
    bool any = false;
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(mask, number))
            sigdelset(&wanted, number);
        any |= sigismember(&wanted, number) == 1;
    }
    return any ? signalfd(-1, &wanted, SFD_CLOEXEC) : -1;
}

/* Parks until one of the entries may be ready. Returns 0 to look again, or an errno value. */
static int wait_for_entries(struct call *call, const struct pollfd *entries, nfds_t count,
                            weft_time until)
{
    if (call->overdue)
        break_polled(entries, count);
    struct fd_waiter *waiters = calloc(count + 1, sizeof *waiters);
    if (!waiters)
        return ENOMEM;
    size_t used = 0;
    for (nfds_t i = 0; i < count; i++)
        if (entries[i].fd >= 0)
            waiters[used++] =
                (struct fd_waiter){.fd = entries[i].fd, .events = (uint16_t)entries[i].events};
    int signals = watch_signals(call->mask);
    if (signals >= 0)
        waiters[used++] = (struct fd_waiter){.fd = signals, .events = POLLIN};

    int error = call_wait(call, waiters, used, until);
    if (signals >= 0)
        close(signals);
    free(waiters);
    return error == EBADF ? 0 : error; /* to poll, a closed descriptor is POLLNVAL */
}

int poll_until(struct pollfd *entries, nfds_t count, weft_time until, const sigset_t *mask)
{
    struct call call = call_begin();
    call.mask = mask;
    int error = call_check(&call); /* before a yield, for the reason that checkpoint gives */
    /* A poll that cannot wait gives others a turn only if it finds nothing: it may be spinning. */
    bool could_wait = time_left(until) > 0;
    if (could_wait)
        spend_budget(call.self);
    while (!error) {
        long ready = SYSCALL(SYS_ppoll, entries, count, &(struct timespec){0}, mask, NSIG / 8L);
        /* Under its own mask, a signal is this call's. Otherwise call_wait decides whose it is. */
        if (ready == -EINTR && !mask)
            ready = 0;
        if (ready == 0 && !could_wait)
            spend_budget(call.self);
        if (ready != 0 || time_left(until) == 0)
            return call_end(&call, ready);
        error = wait_for_entries(&call, entries, count, until);
    }
    return call_end(&call, -error);
}

static weft_time after_milliseconds(int timeout)
{
    return timeout < 0 ? WEFT_FOREVER : weft_after(timeout * WEFT_MS);
}

HOOK(int, poll, struct pollfd *entries, nfds_t count, int timeout)
{
    return can_park() ? poll_until(entries, count, after_milliseconds(timeout), NULL)
                      : REAL(poll)(entries, count, timeout);
}

HOOK(int, ppoll, struct pollfd *entries, nfds_t count, const struct timespec *timeout,
     const sigset_t *mask)
{
    if (!is_valid_timeout(timeout) || !can_park())
        return REAL(ppoll)(entries, count, timeout, mask);
    return poll_until(entries, count, after_timeout(timeout), mask);
}

/* An epoll descriptor is itself readable while it has events. */
static int epoll_until(int epoll, struct epoll_event *events, int max, weft_time until,
                       const sigset_t *mask)
{
    struct call call = call_begin();
    long result = -call_check(&call);
    if (time_left(until) > 0)
        spend_budget(call.self);
    while (result >= 0 && (result = SYSCALL(SYS_epoll_pwait, epoll, events, max, 0, NULL, 0L)) == 0)
        if ((result = poll_until(&(struct pollfd){epoll, POLLIN, 0}, 1, until, mask)) <= 0)
            return result;
    return call_end(&call, result);
}

HOOK(int, epoll_pwait, int epoll, struct epoll_event *events, int max, int timeout,
     const sigset_t *mask)
{
    return can_park() ? epoll_until(epoll, events, max, after_milliseconds(timeout), mask)
                      : REAL(epoll_pwait)(epoll, events, max, timeout, mask);
}

EXPORT int epoll_wait(int epoll, struct epoll_event *events, int max, int timeout)
{
    return epoll_pwait(epoll, events, max, timeout, NULL);
}

HOOK(int, epoll_pwait2, int epoll, struct epoll_event *events, int max,
     const struct timespec *timeout, const sigset_t *mask)
{
    if (!is_valid_timeout(timeout) || !can_park())
        return REAL(epoll_pwait2)(epoll, events, max, timeout, mask);
    return epoll_until(epoll, events, max, after_timeout(timeout), mask);
}
