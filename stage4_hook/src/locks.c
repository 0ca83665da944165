/* pthread locks. These still block the worker; the hooks only count how many a fiber holds.
 *
 * A hooked call sometimes yields although it did not have to wait, to give other fibers a turn.
 * Under a lock, the next fiber to want that lock would block the worker that its holder needs. */
#include "hook.h"

#include <threads.h>

/* Passes on the result of a call that takes (+1) or releases (-1) a lock. */
static int count_lock(int result, int change)
{
    weft_fiber *self = weft_self();
    /* The count stops at zero, for a lock that was taken before the fiber began. */
    if (self && (result == 0 || result == EOWNERDEAD) && hook_state(self)->no_yield + change >= 0)
        hook_state(self)->no_yield += change;
    return result;
}

#define HOOK_LOCK(name, type, change)                                                              \
    HOOK(int, name, __typeof__(type) *lock)                                                        \
    {                                                                                              \
        return count_lock(REAL(name)(lock), change);                                               \
    }

#define HOOK_TIMED_LOCK(name, type)                                                                \
    HOOK(int, name, __typeof__(type) *lock, const struct timespec *until)                          \
    {                                                                                              \
        return count_lock(REAL(name)(lock, until), +1);                                            \
    }

#define HOOK_CLOCK_LOCK(name, type)                                                                \
    HOOK(int, name, __typeof__(type) *lock, clockid_t clock, const struct timespec *until)         \
    {                                                                                              \
        return count_lock(REAL(name)(lock, clock, until), +1);                                     \
    }

HOOK_LOCK(pthread_mutex_lock, pthread_mutex_t, +1)
HOOK_LOCK(pthread_mutex_trylock, pthread_mutex_t, +1)
HOOK_TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_t)
HOOK_CLOCK_LOCK(pthread_mutex_clocklock, pthread_mutex_t)
HOOK_LOCK(pthread_mutex_unlock, pthread_mutex_t, -1)

HOOK_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t, +1)
HOOK_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t, +1)
HOOK_LOCK(pthread_rwlock_tryrdlock, pthread_rwlock_t, +1)
HOOK_LOCK(pthread_rwlock_trywrlock, pthread_rwlock_t, +1)
HOOK_TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_t)
HOOK_TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_t)
HOOK_CLOCK_LOCK(pthread_rwlock_clockrdlock, pthread_rwlock_t)
HOOK_CLOCK_LOCK(pthread_rwlock_clockwrlock, pthread_rwlock_t)
HOOK_LOCK(pthread_rwlock_unlock, pthread_rwlock_t, -1)

HOOK_LOCK(pthread_spin_lock, pthread_spinlock_t, +1)
HOOK_LOCK(pthread_spin_trylock, pthread_spinlock_t, +1)
HOOK_LOCK(pthread_spin_unlock, pthread_spinlock_t, -1)

HOOK_LOCK(mtx_lock, mtx_t, +1)
HOOK_LOCK(mtx_trylock, mtx_t, +1)
HOOK_TIMED_LOCK(mtx_timedlock, mtx_t)
HOOK_LOCK(mtx_unlock, mtx_t, -1)

/* It holds a lock for as long as `init` runs. */
HOOK(int, pthread_once, pthread_once_t *once, void (*init)(void))
{
    count_lock(0, +1);
    int result = REAL(pthread_once)(once, init);
    count_lock(0, -1);
    return result;
}
