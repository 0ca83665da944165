/* Mutexes, read-write locks and spin locks.
 *
 * A fiber that finds a lock taken parks at once if the holder is a suspended fiber, because that
 * fiber may need this very worker. Any other holder is running on a thread of its own, and usually
 * unlocks in microseconds. Then the fiber blocks its worker for a moment first, as a thread would.
 * That is faster, and it keeps short critical sections from switching fibers at all. */
#include "threads.h"

#include <limits.h>

/* For how many milliseconds a fiber blocks its worker before it parks. */
static const long patience[] = {
    [CALLER_OTHER] = 10, [CALLER_MAYBE_ALLOCATOR] = 1000, [CALLER_ALLOCATOR] = LONG_MAX};

struct lock_kind {
    struct wait_kind wait; /* first, so that a thread_wait's `kind` leads back here */
    int (*try)(void *lock);
    int (*block)(void *lock, clockid_t clock, const struct timespec *until); /* NULL is never */
};

/* Takes the result of a call that locks, and passes it on. `self` is NULL on a plain thread. */
static inline int note_locked(weft_fiber *self, const void *lock, int result)
{
    if (self && (result == 0 || result == EOWNERDEAD)) {
        struct held *held = extension_state(&held_extension, self);
        if (held->count == held->capacity)
            held_make_room(self, held);
        held->locks[held->count++] = lock;
    }
    return result;
}

/* Gives the lock's place in the calling fiber's list, or NULL. */
static inline const void **find_held(struct held *held, const void *lock)
{
    for (int i = held->count - 1; i >= 0; i--)
        if (held->locks[i] == lock)
            return &held->locks[i];
    return NULL;
}

/* Returns whether the calling fiber held the lock. */
static inline bool note_unlocked(const void *lock)
{
    weft_fiber *self = weft_self();
    struct held *held = self ? extension_state(&held_extension, self) : NULL;
    const void **place = held ? find_held(held, lock) : NULL;
    if (place)
        *place = held->locks[--held->count];
    return place;
}

static bool holds(weft_fiber *self, const void *lock)
{
    return find_held(extension_state(&held_extension, self), lock);
}

static int attempt_lock(struct thread_wait *wait)
{
    /* A suspended fiber will unlock through a hook, and after it has seen that we wait. */
    wait->wake_is_sure = is_held_by_suspended(wait->object) || holds(wait->call.self, wait->object);
    return ((const struct lock_kind *)wait->kind)->try(wait->object);
}

/* If others have parked for this lock already, its holder is known to be slow. */
static bool should_park(const void *lock, enum caller caller)
{
    const struct crowd *crowd = &crowds[hash_of(lock)];
    return is_held_by_suspended(lock) ||
           (caller == CALLER_OTHER && crowd->count > 0 && crowd->newest == lock);
}

static int wait_for_lock(const struct lock_kind *kind, void *lock, clockid_t clock,
                         const struct timespec *until, const void *return_address)
{
    struct thread_wait wait = {.kind = &kind->wait, .object = lock, .attempt = attempt_lock};
    if (!call_begin(&wait.call))
        return kind->block(lock, clock, until);
    if (!set_until(&wait, clock, until))
        return EINVAL;

    /* If the fiber itself is the holder, glibc's blocking call says whether that is an error. */
    enum caller caller = caller_kind(return_address);
    for (long tries = patience[caller]; tries > 0; tries--) {
        if (!holds(wait.call.self, lock) && should_park(lock, caller))
            break;
        weft_time left = time_left(wait.until);
        struct timespec soon =
            to_timespec(read_clock(CLOCK_REALTIME) + (left < WEFT_MS ? left : WEFT_MS));
        int result = kind->block(lock, CLOCK_REALTIME, &soon);
        if (result != ETIMEDOUT || left == 0)
            return result;
    }
    int result = thread_wait(&wait);
    if (result == ETIMEDOUT) /* the last wake may have come to us, and the others count on it */
        wake_fibers(lock, 1);
    return result;
}

static inline int take(const struct lock_kind *kind, void *lock, clockid_t clock,
                       const struct timespec *until, const void *return_address)
{
    weft_fiber *self = weft_self();
    if (!self)
        return kind->block(lock, clock, until);
    int result = kind->try(lock);
    if (result == EBUSY)
        result = wait_for_lock(kind, lock, clock, until, return_address);
    return note_locked(self, lock, result);
}

static inline int try_to_take(const struct lock_kind *kind, void *lock)
{
    struct call call;
    int result = kind->try(lock);
    if (result == EBUSY && is_held_by_suspended(lock) && call_begin(&call))
        spend_budget(call.self); /* the caller may be spinning, and the holder needs a turn */
    return note_locked(weft_self(), lock, result);
}

/* Defines the four hooks that take one kind of lock, and the kind's `block`. */
#define HOOK_LOCK(kind, type, plain, try, timed, clocked)                                          \
    static const struct lock_kind kind;                                                            \
    HOOK(int, try, type *lock)                                                                     \
    {                                                                                              \
        return try_to_take(&(kind), lock);                                                         \
    }                                                                                              \
    HOOK(int, plain, type *lock)                                                                   \
    {                                                                                              \
        return take(&(kind), lock, 0, NULL, CALLER);                                               \
    }                                                                                              \
    HOOK(int, timed, type *lock, const struct timespec *until)                                     \
    {                                                                                              \
        return take(&(kind), lock, CLOCK_REALTIME, until, CALLER);                                 \
    }                                                                                              \
    HOOK(int, clocked, type *lock, clockid_t clock, const struct timespec *until)                  \
    {                                                                                              \
        return take(&(kind), lock, clock, until, CALLER);                                          \
    }                                                                                              \
    static int block_##kind(void *lock, clockid_t clock, const struct timespec *until)             \
    {                                                                                              \
        if (!until)                                                                                \
            return REAL(plain)(lock);                                                              \
        return clock == CLOCK_REALTIME ? REAL(timed)(lock, until)                                  \
                                       : REAL(clocked)(lock, clock, until);                        \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses) */
HOOK_LOCK(mutex, pthread_mutex_t, pthread_mutex_lock, pthread_mutex_trylock,
          pthread_mutex_timedlock, pthread_mutex_clocklock)
HOOK_LOCK(reader, pthread_rwlock_t, pthread_rwlock_rdlock, pthread_rwlock_tryrdlock,
          pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock)
HOOK_LOCK(writer, pthread_rwlock_t, pthread_rwlock_wrlock, pthread_rwlock_trywrlock,
          pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A recursive or error-checking mutex remembers the thread that holds it. So glibc takes one that
 * a suspended fiber holds for our own. The field is public: static initialisers set it. */
static inline bool seems_ours(const pthread_mutex_t *lock)
{
    int type = __atomic_load_n(&lock->__data.__kind, __ATOMIC_RELAXED) & 3;
    return (type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK) &&
           is_held_by_suspended(lock);
}

__attribute__((always_inline)) static inline int try_mutex(void *lock)
{
    return seems_ours(lock) ? EBUSY : REAL(pthread_mutex_trylock)(lock);
}

static int try_reader(void *lock)
{
    return REAL(pthread_rwlock_tryrdlock)(lock);
}

static int try_writer(void *lock)
{
    return REAL(pthread_rwlock_trywrlock)(lock);
}

/* With its hooks off, a fiber cannot wait for another fiber of its worker. It must not walk in. */
static int block_or_refuse(void *lock, clockid_t clock, const struct timespec *until)
{
    weft_fiber *holder = seems_ours(lock) ? suspended_holder(lock) : NULL;
    bool same_thread = holder && ((pthread_mutex_t *)lock)->__data.__owner == gettid();
    if (same_thread)
        panic("with its hooks off, it wants a pthread mutex that a fiber of its worker holds");
    return block_mutex(lock, clock, until);
}

static const struct lock_kind mutex = {
    {"pthread mutex", .owner = suspended_holder}, try_mutex, block_or_refuse};
static const struct lock_kind reader = {
    {"pthread read lock", .owner = suspended_holder}, try_reader, block_reader};
static const struct lock_kind writer = {
    {"pthread write lock", .owner = suspended_holder}, try_writer, block_writer};

HOOK(int, pthread_mutex_unlock, pthread_mutex_t *lock)
{
    if (!note_unlocked(lock) && seems_ours(lock))
        return EPERM;
    int result = REAL(pthread_mutex_unlock)(lock);
    wake_fibers(lock, 1);
    return result;
}

HOOK(int, pthread_rwlock_unlock, pthread_rwlock_t *lock)
{
    note_unlocked(lock);
    int result = REAL(pthread_rwlock_unlock)(lock);
    wake_fibers(lock, INT_MAX);
    return result;
}

/* A spin lock has no timed form, so block_spinner makes one. */
static const struct lock_kind spinner;

HOOK(int, pthread_spin_trylock, pthread_spinlock_t *lock)
{
    return try_to_take(&spinner, (void *)lock);
}

HOOK(int, pthread_spin_lock, pthread_spinlock_t *lock)
{
    return take(&spinner, (void *)lock, 0, NULL, CALLER);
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

static int block_spinner(void *lock, clockid_t clock, const struct timespec *until)
{
    if (!until)
        return REAL(pthread_spin_lock)(lock);
    while (try_spinner(lock) != 0)
        if (read_clock(clock) >= from_timespec(until))
            return ETIMEDOUT;
    return 0;
}

static const struct lock_kind spinner = {
    {"pthread spin lock", .owner = suspended_holder}, try_spinner, block_spinner};
