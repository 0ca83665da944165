/* POSIX semaphores. They have no holder, so a fiber that finds one empty parks at once. */
#include "threads.h"

#include <semaphore.h>

HOOK(int, sem_trywait, sem_t *semaphore)
{
    int result = REAL(sem_trywait)(semaphore);
    if (result < 0)
        may_be_spinning();
    return result;
}

static int attempt_take(struct thread_wait *wait)
{
    return REAL(sem_trywait)(wait->object) == 0 ? 0 : EBUSY;
}

static int take(sem_t *semaphore, weft_time until)
{
    static const struct wait_kind kind = {.name = "POSIX semaphore"};
    struct thread_wait wait = {call_begin(), &kind, semaphore, until, .attempt = attempt_take};
    wait.interruptible = true;
    let_woken_go_first(semaphore);
    return call_end(&wait.call, until >= 0 && attempt_take(&wait) == 0 ? 0 : -thread_wait(&wait));
}

HOOK(int, sem_wait, sem_t *semaphore)
{
    return can_park() ? take(semaphore, WEFT_FOREVER) : REAL(sem_wait)(semaphore);
}

HOOK(int, sem_timedwait, sem_t *semaphore, const struct timespec *until)
{
    return can_park() ? take(semaphore, moment_of(CLOCK_REALTIME, until))
                      : REAL(sem_timedwait)(semaphore, until);
}

HOOK(int, sem_clockwait, sem_t *semaphore, clockid_t clock, const struct timespec *until)
{
    return can_park() ? take(semaphore, moment_of(clock, until))
                      : REAL(sem_clockwait)(semaphore, clock, until);
}

HOOK(int, sem_post, sem_t *semaphore)
{
    int result = REAL(sem_post)(semaphore);
    wake_fibers(semaphore, 1);
    return result;
}
