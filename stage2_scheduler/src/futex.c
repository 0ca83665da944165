/* The default back end. It has no events and no timers: a worker sleeps until it is woken. It uses
 * futex, the Linux system call with which a thread sleeps on a variable and another wakes it. */
#include "scheduler.h"

#include <linux/futex.h>

/* The kernel sleeps only if the state is still ASLEEP, so a wake that came first is not lost. */
static void futex_poll(struct worker *self, bool wait)
{
    if (wait)
        SYSCALL(SYS_futex, &self->state, FUTEX_WAIT_PRIVATE, WORKER_ASLEEP, NULL);
}

static void futex_wake(struct worker *worker)
{
    SYSCALL(SYS_futex, &worker->state, FUTEX_WAKE_PRIVATE, 1);
}

__attribute__((weak)) const struct backend run_backend = {.poll = futex_poll, .wake = futex_wake};
