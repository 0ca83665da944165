/* The plainest back end: a worker sleeps on a semaphore. These functions are weak, which means that
 * the linker takes others of the same names in their place, if the program has any. */
#include "scheduler.h"

#include <semaphore.h>

static sem_t wake_ups[WEFT_WORKERS_MAX];

__attribute__((weak)) int backend_open(struct worker *worker)
{
    return sem_init(&wake_ups[worker->index], 0, 0) < 0 ? errno : 0;
}

__attribute__((weak)) void backend_close(struct worker *worker)
{
    sem_destroy(&wake_ups[worker->index]);
}

/* Wakes the fibers whose events have come. With `sleep`, it first waits for one or an interrupt. */
__attribute__((weak)) void backend_poll(struct worker *worker, bool sleep)
{
    if (sleep)
        sem_wait(&wake_ups[worker->index]);
}

/* Ends the worker's sleep, or its next one if it is awake. Any thread may call it. */
__attribute__((weak)) void backend_interrupt(struct worker *worker)
{
    sem_post(&wake_ups[worker->index]);
}

/* Switches away until fiber_wake. If the back end itself ended the wait, it gives the reason. */
__attribute__((weak)) int backend_suspend(weft_fiber *self)
{
    (void)self;
    weft_coro_yield();
    return 0;
}
