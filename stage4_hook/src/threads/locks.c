/* Mutexes, read-write locks and spin locks. All of them are taken and released in the same way.
 *
 * A fiber that finds a lock taken parks at once if the holder is a suspended fiber, because that
 * fiber may need this very worker. Any other holder is running on a thread of its own, and usually
 * unlocks in microseconds. Then the fiber blocks its worker for a moment first, as a thread would.
 * That is faster, and it keeps short critical sections from switching fibers at all. */
#include "threads.h"

#include <limits.h>
#include <sys/single_threaded.h>

/* `try` and `block` call glibc. If `until` is NULL, `block` has no timeout. */
static const struct lock_kind {
    struct wait_kind wait; /* first, so that a pointer to it is also a pointer to the lock_kind */
    int (*try)(void *lock);
    int (*block)(void *lock, clockid_t clock, const struct timespec *until);
} mutex, reader, writer, spinner;

/* Readers park at the lock's address plus this, so that an unlock can wake all of them. Of the
 * other waiters, only one need wake. */
enum { READERS = 1 };

/* For how long a fiber blocks its worker before it parks. allocator.c gives the reason. */
static const weft_time longest_block[] = {[CALLER_OTHER] = 10 * WEFT_MS,
                                          [CALLER_MAYBE_ALLOCATOR] = WEFT_SECOND,
                                          [CALLER_ALLOCATOR] = WEFT_FOREVER};

/* Where the lock is in a fiber's list, or NULL. */
static inline const void **place_of(const struct held *held, const void *lock)
{
    for (int i = held ? held->count - 1 : -1; i >= 0; i--)
        if (held->locks[i] == lock)
            return &held->locks[i];
    return NULL;
}

/* Removes the lock from the calling fiber's list. Returns false if it was not there. */
static bool note_unlocked(const void *lock)
{
    struct held *held = running_held();
    const void **place = place_of(held, lock);
    if (place)
        *place = held->locks[--held->count];
    return place;
}

/* glibc cannot move this field, because PTHREAD_MUTEX_INITIALIZER compiles it into programs. */
static int type_of_mutex(const pthread_mutex_t *lock)
{
    return __atomic_load_n(&lock->__data.__kind, __ATOMIC_RELAXED);
}

/* A recursive or error-checking mutex remembers the thread that holds it. So if a suspended fiber
 * of this worker holds one, glibc believes that the running fiber does. */
static inline bool glibc_confuses_holder(const struct lock_kind *kind, const void *lock)
{
    int type = kind == &mutex ? type_of_mutex(lock) & 3 : PTHREAD_MUTEX_NORMAL;
    return (type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK) &&
           is_held_by_suspended(lock);
}

static inline int try_lock(const struct lock_kind *kind, void *lock)
{
    return glibc_confuses_holder(kind, lock) ? EBUSY : kind->try(lock);
}

static int attempt_lock(struct thread_wait *wait)
{
    /* A suspended fiber will unlock through a hook, and will see by then that we wait. */
    wait->wake_is_sure =
        is_held_by_suspended(wait->object) || place_of(running_held(), wait->object);
    return try_lock((const struct lock_kind *)wait->kind, wait->object);
}

/* Blocks the worker for as long as that is better than to park. Returns ETIMEDOUT if the fiber
 * should park now, and otherwise the lock call's result. */
static int block_briefly(const struct lock_kind *kind, struct thread_wait *wait, enum caller caller)
{
    /* If the fiber itself is the holder, glibc's blocking call says whether that is an error. */
    if (place_of(running_held(), wait->object))
        return kind->block(wait->object, CLOCK_REALTIME, &(struct timespec){0});

    /* A millisecond at a time, because the holder may become suspended meanwhile. */
    void *address = (char *)wait->object + wait->offset;
    const struct crowd *crowd = &crowds[hash_of(address)];
    weft_time began = read_clock(CLOCK_BOOTTIME); /* not weft_now, which may be virtual */
    int result = ETIMEDOUT;
    while (result == ETIMEDOUT && time_left(wait->until) > 0 &&
           read_clock(CLOCK_BOOTTIME) - began < longest_block[caller]) {
        bool others_had_to_park = crowd->count > 0 && crowd->newest == address;
        if (is_held_by_suspended(wait->object) || (others_had_to_park && caller == CALLER_OTHER))
            break;
        struct timespec soon = to_timespec(read_clock(CLOCK_REALTIME) + WEFT_MS);
        result = kind->block(wait->object, CLOCK_REALTIME, &soon);
    }
    return result;
}

static int wait_for_lock(const struct lock_kind *kind, void *lock, clockid_t clock,
                         const struct timespec *until, enum caller caller)
{
    if (!can_park()) {
        /* It cannot wait for another fiber of its worker, and glibc would let it in. */
        if (glibc_confuses_holder(kind, lock) &&
            ((pthread_mutex_t *)lock)->__data.__owner == gettid())
            panic("with its hooks off, it wants a pthread mutex that a fiber of its worker holds");
        return kind->block(lock, clock, until);
    }
    weft_time end = moment_of(clock, until);
    struct thread_wait wait = {call_begin(), &kind->wait, lock, end, .attempt = attempt_lock};
    wait.offset = kind == &reader ? READERS : 0;
    int result = block_briefly(kind, &wait, caller);

    /* An unlock wakes only one waiter. If that was us and we go without the lock, we will never
     * unlock it, so we must wake the next waiter now. */
    if (result == ETIMEDOUT && (result = thread_wait(&wait)) != 0)
        wake_fibers(lock, 1);
    return result;
}

/* Adds the lock to the fiber's list, if `result` says that the fiber has it. EOWNERDEAD does: it
 * comes with a robust mutex whose last holder has ended. */
static inline int note_result(struct held *held, const void *lock, int result)
{
    if (!held || (result != 0 && result != EOWNERDEAD))
        return result;
    if (held->count == held->capacity)
        grow_held(held);
    held->locks[held->count++] = lock;
    return result;
}

static int take(const struct lock_kind *kind, void *lock, clockid_t clock,
                const struct timespec *until, const void *return_address)
{
    /* glibc refuses any other clock, even if the lock is free. */
    struct held *held = running_held();
    if (!held || (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC))
        return kind->block(lock, clock, until);
    let_woken_go_first(lock);
    int result = try_lock(kind, lock);
    if (result == EBUSY)
        result = wait_for_lock(kind, lock, clock, until, caller_kind(return_address));
    /* If a plain mutex is in our list already, another fiber has unlocked it for us. */
    if (result == 0 && kind == &mutex && type_of_mutex(lock) == PTHREAD_MUTEX_NORMAL)
        note_unlocked(lock);
    return note_result(held, lock, result);
}

static int try_to_take(const struct lock_kind *kind, void *lock)
{
    int result = try_lock(kind, lock);
    if (result == EBUSY && is_held_by_suspended(lock)) /* the holder needs a turn */
        may_be_spinning();
    return note_result(running_held(), lock, result);
}

/* Defines the "try" hook and the two timed hooks of a kind of lock, and the kind itself. */
#define LOCK_KIND(kind, name, type, plain, try, timed, clocked)                                    \
    HOOK(int, try, type *lock)                                                                     \
    {                                                                                              \
        return try_to_take(&kind, lock);                                                           \
    }                                                                                              \
    HOOK(int, timed, type *lock, const struct timespec *until)                                     \
    {                                                                                              \
        return take(&kind, lock, CLOCK_REALTIME, until, CALLER);                                   \
    }                                                                                              \
    HOOK(int, clocked, type *lock, clockid_t clock, const struct timespec *until)                  \
    {                                                                                              \
        return take(&kind, lock, clock, until, CALLER);                                            \
    }                                                                                              \
    static int try_##kind(void *lock)                                                              \
    {                                                                                              \
        return REAL(try)(lock);                                                                    \
    }                                                                                              \
    static int block_##kind(void *lock, clockid_t clock, const struct timespec *until)             \
    {                                                                                              \
        if (!until)                                                                                \
            return REAL(plain)(lock);                                                              \
        return clock == CLOCK_REALTIME ? REAL(timed)(lock, until)                                  \
                                       : REAL(clocked)(lock, clock, until);                        \
    }                                                                                              \
    static const struct lock_kind kind = {                                                         \
        {name, .owner = suspended_holder}, try_##kind, block_##kind};

static inline bool is_newest(const struct held *held, const void *lock)
{
    return held->count > 0 && held->locks[held->count - 1] == lock;
}

/* Programs take free mutexes all the time, so lock and unlock have a short path for that. With no
 * other thread, glibc's blocking call is safe on a free mutex, and much faster than its "try". */
HOOK(int, pthread_mutex_lock, pthread_mutex_t *lock)
{
    struct held *held = running_held();
    if (RARELY(!held))
        return REAL(pthread_mutex_lock)(lock);
    if (RARELY(type_of_mutex(lock) != PTHREAD_MUTEX_NORMAL || is_newest(held, lock) ||
               held->count == held->capacity || held->woke_waiter_of == lock))
        return take(&mutex, lock, CLOCK_REALTIME, NULL, CALLER);
    held->locks[held->count++] = lock;
    if (__libc_single_threaded && lock->__data.__lock == 0)
        return REAL(pthread_mutex_lock)(lock);
    if (mutex.try(lock) == 0)
        return 0;
    held->count--;
    return take(&mutex, lock, CLOCK_REALTIME, NULL, CALLER);
}

HOOK(int, pthread_mutex_unlock, pthread_mutex_t *lock)
{
    struct held *held = running_held();
    if (held && is_newest(held, lock))
        held->count--;
    else if (held && !note_unlocked(lock) && glibc_confuses_holder(&mutex, lock))
        return EPERM;
    /* With no other thread, no waiter can arrive during the unlock. */
    if (__libc_single_threaded && crowds[hash_of(lock)].count == 0)
        return REAL(pthread_mutex_unlock)(lock);
    int result = REAL(pthread_mutex_unlock)(lock);
    wake_fibers(lock, 1);
    return result;
}

HOOK(int, pthread_rwlock_rdlock, pthread_rwlock_t *lock)
{
    return take(&reader, lock, CLOCK_REALTIME, NULL, CALLER);
}

HOOK(int, pthread_rwlock_wrlock, pthread_rwlock_t *lock)
{
    return take(&writer, lock, CLOCK_REALTIME, NULL, CALLER);
}

HOOK(int, pthread_rwlock_unlock, pthread_rwlock_t *lock)
{
    note_unlocked(lock);
    int result = REAL(pthread_rwlock_unlock)(lock);
    wake_fibers((char *)lock + READERS, INT_MAX);
    wake_fibers(lock, 1);
    return result;
}

LOCK_KIND(mutex, "pthread mutex", pthread_mutex_t, pthread_mutex_lock, pthread_mutex_trylock,
          pthread_mutex_timedlock, pthread_mutex_clocklock)
LOCK_KIND(reader, "pthread read lock", pthread_rwlock_t, pthread_rwlock_rdlock,
          pthread_rwlock_tryrdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock)
LOCK_KIND(writer, "pthread write lock", pthread_rwlock_t, pthread_rwlock_wrlock,
          pthread_rwlock_trywrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock)

HOOK(int, pthread_spin_lock, pthread_spinlock_t *lock)
{
    return take(&spinner, (void *)lock, CLOCK_REALTIME, NULL, CALLER);
}

HOOK(int, pthread_spin_trylock, pthread_spinlock_t *lock)
{
    return try_to_take(&spinner, (void *)lock);
}

HOOK(int, pthread_spin_unlock, pthread_spinlock_t *lock)
{
    note_unlocked((void *)lock);
    int result = REAL(pthread_spin_unlock)(lock);
    wake_fibers((void *)lock, 1);
    return result;
}

static int try_spinner(void *lock)
{
    return REAL(pthread_spin_trylock)(lock);
}

/* A spin lock has no timed form. One try will do for that, because block_briefly repeats it. */
static int block_spinner(void *lock, clockid_t clock, const struct timespec *until)
{
    (void)clock;
    return !until ? REAL(pthread_spin_lock)(lock) : try_spinner(lock) ? ETIMEDOUT : 0;
}

static const struct lock_kind spinner = {
    {"pthread spin lock", .owner = suspended_holder}, try_spinner, block_spinner};
