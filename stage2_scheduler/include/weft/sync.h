/* Locks and counters that park the fiber instead of blocking its worker.
 *
 * All work across workers and serve waiters in order of arrival. A create call fails with ENOMEM.
 * A destroy call ignores NULL, and stops the program if the object is held or waited for.
 */
#pragma once

#include <stdbool.h>
#include <weft/api.h>

WEFT_API_BEGIN

/* A mutex belongs to the fiber that locked it, which must not lock it a second time. Locking
 * ignores cancellation and deadlines, so it cannot fail. If the owner is on another worker, a fiber
 * yields for up to 50 µs before it joins the queue of waiters. */
typedef struct weft_mutex weft_mutex;

weft_mutex *weft_mutex_create(void);
void weft_mutex_destroy(weft_mutex *mutex);
void weft_mutex_lock(weft_mutex *mutex);
bool weft_mutex_try_lock(weft_mutex *mutex);
void weft_mutex_unlock(weft_mutex *mutex);

/* A lock for many readers or one writer. New readers queue behind a waiting writer, so nobody waits
 * for ever; but a reader that locks twice can deadlock. Only the fiber that locked it may unlock
 * it. The lock calls wait, and a read lock can also fail with ENOMEM. */
typedef struct weft_rwlock weft_rwlock;

weft_rwlock *weft_rwlock_create(void);
void weft_rwlock_destroy(weft_rwlock *rwlock);
int weft_rwlock_read_lock(weft_rwlock *rwlock);
int weft_rwlock_write_lock(weft_rwlock *rwlock);
void weft_rwlock_unlock(weft_rwlock *rwlock);

/* A condition variable. A signal wakes one waiter, and a broadcast wakes all. Any thread may call
 * those two. */
typedef struct weft_cond weft_cond;

weft_cond *weft_cond_create(void);
void weft_cond_destroy(weft_cond *cond);

/* Unlocks the mutex and waits for a signal. The mutex is held again on return, failed or not. */
int weft_cond_wait(weft_cond *cond, weft_mutex *mutex);
void weft_cond_signal(weft_cond *cond);
void weft_cond_broadcast(weft_cond *cond);

/* A semaphore is a count. A post adds 1. A wait takes 1, after waiting for the count to be above 0.
 * Any thread may call post and try_wait. */
typedef struct weft_semaphore weft_semaphore;

weft_semaphore *weft_semaphore_create(unsigned count);
void weft_semaphore_destroy(weft_semaphore *semaphore);
int weft_semaphore_wait(weft_semaphore *semaphore);
bool weft_semaphore_try_wait(weft_semaphore *semaphore);
void weft_semaphore_post(weft_semaphore *semaphore);

/* A count of unfinished work, which must not go below zero. Any thread may add and call done. */
typedef struct weft_waitgroup weft_waitgroup;

weft_waitgroup *weft_waitgroup_create(void);
void weft_waitgroup_destroy(weft_waitgroup *waitgroup);
void weft_waitgroup_add(weft_waitgroup *waitgroup, int amount);
void weft_waitgroup_done(weft_waitgroup *waitgroup);

/* Waits until the count is zero. */
int weft_waitgroup_wait(weft_waitgroup *waitgroup);

WEFT_API_END
