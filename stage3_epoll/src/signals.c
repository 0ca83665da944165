/* Signals as events. A signal handler may safely do very little. Ours sets a flag and writes to an
 * eventfd, a descriptor that a fiber can wait for. Linux also has signalfd, but that needs the
 * signals blocked in every thread, and a library does not control every thread. */
#include "slot.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <weft/signals.h>

struct weft_signals {
    weft_io eventfd;
    pid_t process; /* a forked child shares the eventfd, and must not write to it */
};

static struct {
    weft_signals *_Atomic owner;
    atomic_bool pending;
    struct sigaction before;
} catches[NSIG];

static atomic_int handlers_running;

static void on_signal(int number)
{
    int saved = errno;
    handlers_running++;
    weft_signals *owner = catches[number].owner;
    if (owner && owner->process == getpid()) {
        catches[number].pending = true;
        SYSCALL(SYS_write, fd_of(owner->eventfd), &(uint64_t){1}, sizeof(uint64_t));
    }
    handlers_running--;
    errno = saved;
}

/* Returns 0 or an errno value. */
static int catch_signal(weft_signals *signals, int number)
{
    if (number <= 0 || number >= NSIG)
        return EINVAL;
    weft_signals *owner = NULL;
    if (!atomic_compare_exchange_strong(&catches[number].owner, &owner, signals))
        return owner == signals ? 0 : EBUSY;
    catches[number].pending = false;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    if (sigaction(number, &action, &catches[number].before) == 0)
        return 0;
    catches[number].owner = NULL;
    return EINVAL;
}

weft_signals *weft_signals_open(const int *numbers, int count)
{
    /* Each read takes one signal, so each of several waiting fibers can get its own. */
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    weft_io io = fd < 0 ? -1 : handle_create(fd, FD_OTHER);
    if (io < 0)
        return NULL;
    weft_signals *signals = malloc(sizeof *signals);
    if (!signals) {
        weft_close(io);
        return NULL;
    }
    *signals = (weft_signals){io, getpid()};
    for (int i = 0; i < count; i++) {
        int error = catch_signal(signals, numbers[i]);
        if (error) {
            weft_signals_close(signals);
            errno = error;
            return NULL;
        }
    }
    return signals;
}

int weft_signals_wait(weft_signals *signals)
{
    int error = checkpoint(fiber_self("weft_signals_wait"));
    if (error)
        return errno_result(error);
    for (;;) {
        for (int number = 1; number < NSIG; number++)
            if (catches[number].owner == signals &&
                atomic_exchange(&catches[number].pending, false))
                return number;
        uint64_t count;
        if (weft_read(signals->eventfd, &count, sizeof count) < 0)
            return -1;
    }
}

void weft_signals_close(weft_signals *signals)
{
    if (!signals)
        return;
    for (int number = 1; number < NSIG; number++) {
        if (catches[number].owner == signals) {
            sigaction(number, &catches[number].before, NULL);
            catches[number].owner = NULL;
        }
    }
    while (handlers_running > 0) /* one on another thread may still have the set */
        SYSCALL(SYS_sched_yield);
    weft_close(signals->eventfd);
    free(signals);
}
