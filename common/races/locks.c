/* Locks, semaphores, conditions, once and barriers.
 *
 * A lock stays glibc's own object, so every kind of mutex keeps its rules. We only ever try it. If
 * it is busy, the thread blocks here until an unlock, and then tries again. */
#include "races.h"

#include <semaphore.h>
#include <threads.h>

/* A try gives EBUSY also to a thread that holds an error-checking mutex. A lock whose time has
 * passed tells the two apart. */
static int try_mutex(void *mutex)
{
    int error = REAL(pthread_mutex_trylock)(mutex);
    if (error == EBUSY && sync_object(mutex)->holder == self &&
        REAL(pthread_mutex_timedlock)(mutex, &(struct timespec){0}) == EDEADLK)
        return EDEADLK;
    return error;
}

static int try_read(void *lock)
{
    return REAL(pthread_rwlock_tryrdlock)(lock);
}

static int try_write(void *lock)
{
    return REAL(pthread_rwlock_trywrlock)(lock);
}

static int try_spin(void *lock)
{
    return REAL(pthread_spin_trylock)(lock);
}

static int try_semaphore(void *semaphore)
{
    int error = errno, result = REAL(sem_trywait)(semaphore);
    errno = error;
    return result ? EBUSY : 0;
}

enum { ONLY_TRY = -1 }; /* in place of a deadline */

static int take(void *lock, int (*try)(void *), int64_t deadline)
{
    check_not_freed(lock, "locks");
    struct sync_object *object = sync_object(lock);
    int error;
    while ((error = try(lock)) == EBUSY && deadline != ONLY_TRY) {
        self->held_by = object->holder;
        if (!block_on(lock, deadline))
            return ETIMEDOUT;
    }
    if (error)
        return deadline == ONLY_TRY && error == EDEADLK ? EBUSY : error;
    acquire(lock);
    object->holder = try == try_semaphore ? NULL : self;
    return 0;
}

/* Call it with the result of glibc's unlock. */
static int given_back(void *lock, int error)
{
    check_not_freed(lock, "unlocks");
    if (!error) {
        release(lock);
        wake(lock, THREADS_MAX, ~0U);
    }
    return error;
}

static int as_errno(int error)
{
    if (error)
        errno = error == EBUSY ? EAGAIN : error;
    return error ? -1 : 0;
}

/* Defines libc's function `name`. In a run, it is a step and then returns `result`. */
#define DEFINE(name, parameters, arguments, result)                                                \
    int name parameters                                                                            \
    {                                                                                              \
        if (!self)                                                                                 \
            return REAL(name) arguments;                                                           \
        begin_call(CALLER, #name);                                                                 \
        return result;                                                                             \
    }

/* The four ways to take a lock. `finally` turns an error number into the function's result. */
#define TAKE(type, try, finally, plain_name, try_name, timed_name, clock_name)                     \
    DEFINE(plain_name, (type * lock), (lock), finally(take(lock, try, NEVER)))                     \
    DEFINE(try_name, (type * lock), (lock), finally(take(lock, try, ONLY_TRY)))                    \
    DEFINE(timed_name, (type * lock, const struct timespec *until), (lock, until),                 \
           finally(take(lock, try, to_deadline(CLOCK_REALTIME, until))))                           \
    DEFINE(clock_name, (type * lock, clockid_t clock, const struct timespec *until),               \
           (lock, clock, until), finally(take(lock, try, to_deadline(clock, until))))

#define GIVE(type, name)                                                                           \
    DEFINE(name, (type * lock), (lock), given_back((void *)lock, REAL(name)(lock)))

/* clang-format off */
TAKE(pthread_mutex_t, try_mutex, (int), pthread_mutex_lock, pthread_mutex_trylock,
     pthread_mutex_timedlock, pthread_mutex_clocklock)
TAKE(pthread_rwlock_t, try_read, (int), pthread_rwlock_rdlock, pthread_rwlock_tryrdlock,
     pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock)
TAKE(pthread_rwlock_t, try_write, (int), pthread_rwlock_wrlock, pthread_rwlock_trywrlock,
     pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock)
TAKE(sem_t, try_semaphore, as_errno, sem_wait, sem_trywait, sem_timedwait, sem_clockwait)
DEFINE(pthread_spin_lock, (pthread_spinlock_t *lock), (lock), take((void *)lock, try_spin, NEVER))
DEFINE(pthread_spin_trylock, (pthread_spinlock_t *lock), (lock),
       take((void *)lock, try_spin, ONLY_TRY))
GIVE(pthread_mutex_t, pthread_mutex_unlock)
GIVE(pthread_rwlock_t, pthread_rwlock_unlock)
GIVE(pthread_spinlock_t, pthread_spin_unlock)
GIVE(sem_t, sem_post)
/* clang-format on */

static int wait_for_signal(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline)
{
    check_not_freed(cond, "waits on");
    int error = given_back(mutex, REAL(pthread_mutex_unlock)(mutex));
    if (error)
        return error;
    if (choose(WAKE_EARLY, 2))
        trace("wakes with no signal, as POSIX allows, from", true);
    else if (!block_on(cond, deadline))
        error = ETIMEDOUT;
    step(self->at, SYNC_STEP);
    take(mutex, try_mutex, NEVER);
    return error;
}

static int signal_waiters(pthread_cond_t *cond, int count)
{
    check_not_freed(cond, "signals");
    wake(cond, count, ~0U);
    return 0;
}

/* No call returns a condition's clock. glibc has kept it in this bit since 2.25. */
static clockid_t clock_of(const pthread_cond_t *cond)
{
    return cond->__data.__wrefs & 2 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

/* clang-format off */
DEFINE(pthread_cond_wait, (pthread_cond_t *cond, pthread_mutex_t *mutex), (cond, mutex),
       wait_for_signal(cond, mutex, NEVER))
DEFINE(pthread_cond_timedwait,
       (pthread_cond_t *cond, pthread_mutex_t *mutex, const struct timespec *until),
       (cond, mutex, until), wait_for_signal(cond, mutex, to_deadline(clock_of(cond), until)))
DEFINE(pthread_cond_clockwait,
       (pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until),
       (cond, mutex, clock, until), wait_for_signal(cond, mutex, to_deadline(clock, until)))
DEFINE(pthread_cond_signal, (pthread_cond_t *cond), (cond), signal_waiters(cond, 1))
DEFINE(pthread_cond_broadcast, (pthread_cond_t *cond), (cond), signal_waiters(cond, THREADS_MAX))
/* clang-format on */

/* One thread at a time is let into glibc's function, so none ever waits there. */
static int run_once(pthread_once_t *once, void (*initialize)(void))
{
    struct sync_object *object = sync_object(once);
    while ((self->held_by = object->holder))
        block_on(once, NEVER);
    pthread_once_t before = *once;
    object->holder = self;
    REAL(pthread_once)(once, initialize);
    object->holder = NULL;
    if (*once != before) {
        drain_store_buffer();
        release(once);
    }
    acquire(once);
    wake(once, THREADS_MAX, ~0U);
    return 0;
}

static int as_c11(int error)
{
    if (error == EBUSY || error == ETIMEDOUT)
        return error == EBUSY ? thrd_busy : thrd_timedout;
    return error ? thrd_error : thrd_success;
}

/* C11's objects are pthread objects under other names. */
/* clang-format off */
DEFINE(pthread_once, (pthread_once_t *once, void (*fn)(void)), (once, fn), run_once(once, fn))
DEFINE(mtx_lock, (mtx_t *lock), (lock), as_c11(take(lock, try_mutex, NEVER)))
DEFINE(mtx_trylock, (mtx_t *lock), (lock), as_c11(take(lock, try_mutex, ONLY_TRY)))
DEFINE(mtx_timedlock, (mtx_t *lock, const struct timespec *until), (lock, until),
       as_c11(take(lock, try_mutex, to_deadline(CLOCK_REALTIME, until))))
DEFINE(mtx_unlock, (mtx_t *lock), (lock), as_c11(given_back(lock, REAL(mtx_unlock)(lock))))
DEFINE(cnd_wait, (cnd_t *cond, mtx_t *lock), (cond, lock),
       as_c11(wait_for_signal((void *)cond, (void *)lock, NEVER)))
DEFINE(cnd_timedwait, (cnd_t *cond, mtx_t *lock, const struct timespec *until), (cond, lock, until),
       as_c11(wait_for_signal((void *)cond, (void *)lock, to_deadline(CLOCK_REALTIME, until))))
DEFINE(cnd_signal, (cnd_t *cond), (cond), signal_waiters((void *)cond, 1))
DEFINE(cnd_broadcast, (cnd_t *cond), (cond), signal_waiters((void *)cond, THREADS_MAX))
/* clang-format on */

void call_once(once_flag *once, void (*initialize)(void))
{
    OUTSIDE_A_RUN(call_once, once, initialize);
    begin_call(CALLER, __func__);
    run_once((pthread_once_t *)once, initialize);
}

/* The barrier's own memory holds two counts, and glibc never sees it. */
struct barrier {
    unsigned count, arrived;
};

int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes,
                         unsigned count)
{
    (void)attributes;
    *(struct barrier *)barrier = (struct barrier){.count = count};
    return count ? 0 : EINVAL;
}

int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    return ((struct barrier *)barrier)->arrived ? EBUSY : 0;
}

int pthread_barrier_wait(pthread_barrier_t *address)
{
    struct barrier *barrier = (struct barrier *)address;
    if (!self)
        return EINVAL;
    begin_call(CALLER, __func__);
    release(barrier);
    bool last = ++barrier->arrived == barrier->count;
    if (last) {
        barrier->arrived = 0;
        wake(barrier, THREADS_MAX, ~0U);
    } else {
        block_on(barrier, NEVER);
    }
    acquire(barrier);
    return last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}
