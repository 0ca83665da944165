/* A spinlock: a lock between threads, where a thread that finds it taken tries again in a loop.
 * Hold it only for a few lines of code that never wait. A spinlock that is all zeros is unlocked.
 *
 * Unlocking is one store and touches nothing afterwards, so the next holder may free the lock. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <weft/internal/errors.h>

struct spinlock {
    atomic_bool held;
};

/* Not inline, so that the usual case, a free lock, stays a few instructions. */
static NOT_INLINED __attribute__((cold, unused)) void spin_until_locked(struct spinlock *lock)
{
    enum { SPINS_BEFORE_YIELD = 200 };
    do {
        /* If it takes this long, the holder is probably not running. Let it have our core. */
        for (unsigned spins = 1; atomic_load_explicit(&lock->held, memory_order_relaxed); spins++)
            if (spins % SPINS_BEFORE_YIELD == 0)
                SYSCALL(SYS_sched_yield);
    } while (atomic_exchange_explicit(&lock->held, true, memory_order_acquire));
}

static inline void spin_lock(struct spinlock *lock)
{
    if (atomic_exchange_explicit(&lock->held, true, memory_order_acquire))
        spin_until_locked(lock);
}

static inline void spin_unlock(struct spinlock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}
