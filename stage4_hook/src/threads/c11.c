/* C11's <threads.h>. glibc builds these on its pthread functions, but calls inside glibc do not
 * reach our hooks. So we define the same thin wrappers again. */
#include "../hook.h"

#include <threads.h>

_Static_assert(sizeof(mtx_t) == sizeof(pthread_mutex_t) && sizeof(cnd_t) == sizeof(pthread_cond_t),
               "C11's objects must be the pthread ones");

static int status(int error)
{
    if (error == EBUSY || error == ETIMEDOUT)
        return error == EBUSY ? thrd_busy : thrd_timedout;
    return error == 0 ? thrd_success : thrd_error;
}

#define WRAP(name, parameters, call)                                                               \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        return status(call);                                                                       \
    }

WRAP(mtx_lock, (mtx_t * mutex), pthread_mutex_lock((void *)mutex))
WRAP(mtx_trylock, (mtx_t * mutex), pthread_mutex_trylock((void *)mutex))
WRAP(mtx_timedlock, (mtx_t * mutex, const struct timespec *until),
     pthread_mutex_timedlock((void *)mutex, until))
WRAP(mtx_unlock, (mtx_t * mutex), pthread_mutex_unlock((void *)mutex))
WRAP(cnd_wait, (cnd_t * cond, mtx_t *mutex), pthread_cond_wait((void *)cond, (void *)mutex))
WRAP(cnd_timedwait, (cnd_t * cond, mtx_t *mutex, const struct timespec *until),
     pthread_cond_timedwait((void *)cond, (void *)mutex, until))
WRAP(cnd_signal, (cnd_t * cond), pthread_cond_signal((void *)cond))
WRAP(cnd_broadcast, (cnd_t * cond), pthread_cond_broadcast((void *)cond))

EXPORT void call_once(once_flag *flag, void (*init)(void))
{
    pthread_once((pthread_once_t *)flag, init);
}

EXPORT int thrd_join(thrd_t thread, int *result)
{
    void *value;
    int error = pthread_join(thread, &value);
    if (!error && result)
        *result = (int)(intptr_t)value;
    return status(error);
}

EXPORT int thrd_sleep(const struct timespec *span, struct timespec *left)
{
    int error = clock_nanosleep(CLOCK_REALTIME, 0, span, left);
    return error == 0 ? 0 : error == EINTR ? -1 : -2;
}

EXPORT void thrd_yield(void)
{
    sched_yield();
}
