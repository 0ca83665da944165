/* The hooks of mutexes, read-write locks and spin locks. take.c does the waiting. */
#include "locks.h"

#include <limits.h>
#include <sys/single_threaded.h>

enum { WRITERS = 1 }; /* writers park at the lock's address plus 1, and readers at the address */

static const struct lock_kind mutex, reader, writer, spinner;

/* Defines the two timed hooks of a kind of lock, and the kind's `block`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define HOOK_TIMED(kind, type, plain, timed, clocked)                                              \
    HOOK(int, timed, type *lock, const struct timespec *until)                                     \
    {                                                                                              \
        return lock_take(&kind, lock, CLOCK_REALTIME, until, CALLER);                              \
    }                                                                                              \
    HOOK(int, clocked, type *lock, clockid_t clock, const struct timespec *until)                  \
    {                                                                                              \
        return lock_take(&kind, lock, clock, until, CALLER);                                       \
    }                                                                                              \
    static int block_##kind(void *lock, clockid_t clock, const struct timespec *until)             \
    {                                                                                              \
        if (!until)                                                                                \
            return REAL(plain)(lock);                                                              \
        return clock == CLOCK_REALTIME ? REAL(timed)(lock, until)                                  \
                                       : REAL(clocked)(lock, clock, until);                        \
    }

/* Defines the "try" hook and the plain hook of a kind of lock, and the kind's `try`. */
#define HOOK_LOCK(kind, type, plain, try)                                                          \
    HOOK(int, try, type *lock)                                                                     \
    {                                                                                              \
        return lock_try(&kind, (void *)lock);                                                      \
    }                                                                                              \
    HOOK(int, plain, type *lock)                                                                   \
    {                                                                                              \
        return lock_take(&kind, (void *)lock, CLOCK_REALTIME, NULL, CALLER);                       \
    }                                                                                              \
    static int try_##kind(void *lock)                                                              \
    {                                                                                              \
        return REAL(try)(lock);                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* glibc cannot move this field, because PTHREAD_MUTEX_INITIALIZER compiles it into programs. */
static int type_of_mutex(const pthread_mutex_t *lock)
{
    return __atomic_load_n(&lock->__data.__kind, __ATOMIC_RELAXED);
}

/* A recursive or error-checking mutex remembers the thread that holds it. So if a suspended fiber
 * of this worker holds one, glibc believes that the running fiber does. */
static bool glibc_confuses_holder(const pthread_mutex_t *lock)
{
    int type = type_of_mutex(lock) & 3;
    return (type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK) &&
           is_held_by_suspended(lock);
}

HOOK(int, pthread_mutex_trylock, pthread_mutex_t *lock)
{
    return lock_try(&mutex, lock);
}

static int try_mutex(void *lock)
{
    return glibc_confuses_holder(lock) ? EBUSY : REAL(pthread_mutex_trylock)(lock);
}

/* Programs take free mutexes all the time, so lock and unlock have a short path for that. With no
 * other thread, glibc's blocking call is safe on a free mutex, and much faster than its "try". */
HOOK(int, pthread_mutex_lock, pthread_mutex_t *lock)
{
    struct held *held = running_held();
    if (!held)
        return REAL(pthread_mutex_lock)(lock);
    bool plain = type_of_mutex(lock) == PTHREAD_MUTEX_NORMAL;
    bool listed = held->count > 0 && held->locks[held->count - 1] == lock;
    if (plain && !listed && held->count < held->capacity && held->woke_waiter_of != lock) {
        held->locks[held->count++] = lock;
        if (__libc_single_threaded && lock->__data.__lock == 0)
            return REAL(pthread_mutex_lock)(lock);
        if (REAL(pthread_mutex_trylock)(lock) == 0)
            return 0;
        held->count--;
    }
    int result = lock_take(&mutex, lock, CLOCK_REALTIME, NULL, CALLER);
    if (plain && listed) /* we had it before, and another fiber has unlocked it for us */
        note_unlocked(lock);
    return result;
}

HOOK(int, pthread_mutex_unlock, pthread_mutex_t *lock)
{
    struct held *held = running_held();
    if (held && held->count > 0 && held->locks[held->count - 1] == lock)
        held->count--;
    else if (held && !note_unlocked(lock) && glibc_confuses_holder(lock))
        return EPERM;
    int result = REAL(pthread_mutex_unlock)(lock);
    wake_fibers(lock, 1);
    return result;
}

HOOK_TIMED(mutex, pthread_mutex_t, pthread_mutex_lock, pthread_mutex_timedlock,
           pthread_mutex_clocklock)

/* With its hooks off, a fiber cannot wait for another fiber of its worker. glibc would let it have
 * that fiber's mutex too, so we stop the program. */
static int block_or_refuse(void *lock, clockid_t clock, const struct timespec *until)
{
    if (glibc_confuses_holder(lock) && ((pthread_mutex_t *)lock)->__data.__owner == gettid())
        panic("with its hooks off, it wants a pthread mutex that a fiber of its worker holds");
    return block_mutex(lock, clock, until);
}

HOOK_LOCK(reader, pthread_rwlock_t, pthread_rwlock_rdlock, pthread_rwlock_tryrdlock)
HOOK_LOCK(writer, pthread_rwlock_t, pthread_rwlock_wrlock, pthread_rwlock_trywrlock)
HOOK_TIMED(reader, pthread_rwlock_t, pthread_rwlock_rdlock, pthread_rwlock_timedrdlock,
           pthread_rwlock_clockrdlock)
HOOK_TIMED(writer, pthread_rwlock_t, pthread_rwlock_wrlock, pthread_rwlock_timedwrlock,
           pthread_rwlock_clockwrlock)

HOOK(int, pthread_rwlock_unlock, pthread_rwlock_t *lock)
{
    note_unlocked(lock);
    int result = REAL(pthread_rwlock_unlock)(lock);
    /* Writers wait in a queue of their own, so that only one of them need wake. */
    wake_fibers(lock, INT_MAX);
    wake_fibers((char *)lock + WRITERS, 1);
    return result;
}

HOOK_LOCK(spinner, pthread_spinlock_t, pthread_spin_lock, pthread_spin_trylock)

/* A spin lock has no timed form. One try will do for that, because block_briefly repeats it. */
static int block_spinner(void *lock, clockid_t clock, const struct timespec *until)
{
    (void)clock;
    return !until ? REAL(pthread_spin_lock)(lock) : try_spinner(lock) ? ETIMEDOUT : 0;
}

HOOK(int, pthread_spin_unlock, pthread_spinlock_t *lock)
{
    note_unlocked((void *)lock);
    int result = REAL(pthread_spin_unlock)(lock);
    wake_fibers((void *)lock, 1);
    return result;
}

static weft_fiber *holder_for_writer(const void *queue)
{
    return suspended_holder((const char *)queue - WRITERS);
}

static const struct lock_kind mutex = {
    {"pthread mutex", .owner = suspended_holder}, try_mutex, block_or_refuse, 0};
static const struct lock_kind reader = {
    {"pthread read lock", .owner = suspended_holder}, try_reader, block_reader, 0};
static const struct lock_kind writer = {
    {"pthread write lock", .owner = holder_for_writer}, try_writer, block_writer, WRITERS};
static const struct lock_kind spinner = {
    {"pthread spin lock", .owner = suspended_holder}, try_spinner, block_spinner, 0};
