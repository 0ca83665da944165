/* The default backend. It has no events and no clock: a worker sleeps until its bell is rung. */
#include "scheduler.h"

#include <linux/futex.h>

static void futex_poll(struct worker *worker, bool wait)
{
    if (!wait)
        return;
    /* The kernel sleeps only if the word is still 0, so a ring that came first is not lost. */
    SYSCALL(SYS_futex, &worker->bell, FUTEX_WAIT_PRIVATE, 0, NULL);
    worker->bell = 0;
}

static void futex_interrupt(struct worker *worker)
{
    if (atomic_exchange(&worker->bell, 1) == 0)
        SYSCALL(SYS_futex, &worker->bell, FUTEX_WAKE_PRIVATE, 1);
}

/* Whoever sets a deadline first installs a backend that keeps time. So a fiber gets here only if
 * that backend could not get its descriptors. */
static int futex_arm(struct worker *worker, weft_fiber *fiber)
{
    (void)worker, (void)fiber;
    return EMFILE;
}

const struct backend futex_backend = {
    .poll = futex_poll, .interrupt = futex_interrupt, .arm = futex_arm};
