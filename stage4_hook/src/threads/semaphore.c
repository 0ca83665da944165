/* POSIX semaphores. They have no holder, so a fiber that finds one empty parks at once. */
#include "threads.h"

#include <semaphore.h>

HOOK(int, sem_trywait, sem_t *semaphore)
{
    struct call call;
    int result = REAL(sem_trywait)(semaphore);
    if (result < 0 && call_begin(&call))
        spend_budget(call.self); /* the caller may be spinning */
    return result;
}

static int attempt_take(struct thread_wait *wait)
{
    return REAL(sem_trywait)(wait->object) == 0 ? 0 : EBUSY;
}

static int take(const struct call *call, sem_t *semaphore, clockid_t clock,
                const struct timespec *until)
{
    static const struct wait_kind kind = {.name = "POSIX semaphore"};
    struct thread_wait wait = {*call, &kind, semaphore, .attempt = attempt_take};
    wait.interruptible = true;
    wait.call.restarts = !until;
    if (!set_until(&wait, clock, until))
        return call_end(call, -EINVAL);
    let_woken_go_first(semaphore);
    return call_end(call, attempt_take(&wait) == 0 ? 0 : -thread_wait(&wait));
}

HOOK(int, sem_wait, sem_t *semaphore)
{
    struct call call;
    return call_begin(&call) ? take(&call, semaphore, 0, NULL) : REAL(sem_wait)(semaphore);
}

HOOK(int, sem_timedwait, sem_t *semaphore, const struct timespec *until)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(sem_timedwait)(semaphore, until);
    return take(&call, semaphore, CLOCK_REALTIME, until);
}

HOOK(int, sem_clockwait, sem_t *semaphore, clockid_t clock, const struct timespec *until)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(sem_clockwait)(semaphore, clock, until);
    return take(&call, semaphore, clock, until);
}

HOOK(int, sem_post, sem_t *semaphore)
{
    int result = REAL(sem_post)(semaphore);
    wake_fibers(semaphore, 1);
    return result;
}
