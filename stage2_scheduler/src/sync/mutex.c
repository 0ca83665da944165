/* The mutex, and the condition variable that goes with it. Unlocking makes the first waiter the
 * owner before it wakes, so a fiber that comes later can never take the mutex first. */
#include <stdlib.h>
#include <weft/internal/wait.h>
#include <weft/sync.h>

#define CONVOY_PATIENCE (50 * WEFT_US)

/* lock_object(mutex) guards changes. The atomics may be read without it. */
struct weft_mutex {
    weft_fiber *_Atomic owner;            /* NULL if unlocked, and then nobody waits */
    struct worker *_Atomic owners_worker; /* where it was when it got the mutex */
    struct list waiters;
};

struct weft_cond {
    struct list waiters;
};

weft_mutex *weft_mutex_create(void)
{
    weft_mutex *mutex = calloc(1, sizeof *mutex);
    if (mutex)
        list_init(&mutex->waiters);
    return mutex;
}

void weft_mutex_destroy(weft_mutex *mutex)
{
    if (mutex && mutex->owner)
        panic("a mutex was destroyed while it is locked");
    free(mutex);
}

static weft_fiber *get_owner(const void *mutex)
{
    return ((const weft_mutex *)mutex)->owner;
}

/* The owner is stored last: once it is NULL, the mutex may be destroyed. */
static void set_owner(weft_mutex *mutex, weft_fiber *owner)
{
    struct worker *worker = owner ? owner->worker : NULL;
    atomic_store_explicit(&mutex->owners_worker, worker, memory_order_relaxed);
    atomic_store_explicit(&mutex->owner, owner, memory_order_release);
}

/* A mutex that is handed to a fiber of a sleeping worker stays locked until that worker wakes,
 * which takes microseconds. Its other users queue up meanwhile, their workers go to sleep too, and
 * from then on every lock costs a wake-up. This is called a convoy. So a fiber that finds the owner
 * on another worker first yields for a moment. Its worker stays awake, and the queue can empty. */
static void avoid_convoy(const weft_mutex *mutex, const weft_fiber *self)
{
    enum { YIELDS_MAX = 1000 }; /* for a virtual clock, which stands still */
    const struct worker *worker = mutex->owners_worker;
    if (!worker || worker == self->worker)
        return;
    weft_time limit = weft_after(CONVOY_PATIENCE);
    for (int i = 0; i < YIELDS_MAX && mutex->owner && weft_now() < limit; i++)
        weft_yield();
}

void weft_mutex_lock(weft_mutex *mutex)
{
    static const struct wait_kind locking = {"mutex", .shielded = true, .untimed = true,
                                             .owner = get_owner};
    weft_fiber *self = fiber_self("weft_mutex_lock");
    if (mutex->owner == self)
        panic("a fiber cannot lock a mutex that it holds");
    spend_budget(self);
    avoid_convoy(mutex, self);

    struct wait_lock *lock = lock_object(mutex);
    if (mutex->owner) {
        wait_in(&mutex->waiters, lock, &locking, mutex);
    } else {
        set_owner(mutex, self);
        wait_unlock(lock);
    }
    self->locks_held++;
}

bool weft_mutex_try_lock(weft_mutex *mutex)
{
    weft_fiber *self = fiber_self("weft_mutex_try_lock");
    spend_budget(self);

    struct wait_lock *lock = lock_object(mutex);
    bool taken = !mutex->owner;
    if (taken)
        set_owner(mutex, self);
    wait_unlock(lock);
    self->locks_held += taken;
    return taken;
}

void weft_mutex_unlock(weft_mutex *mutex)
{
    weft_fiber *self = fiber_self("weft_mutex_unlock");
    if (mutex->owner != self)
        panic("only the fiber that locked a mutex may unlock it");
    self->locks_held--;

    struct wait_lock *lock = lock_object(mutex);
    struct waiter *next = wake_first(&mutex->waiters, 0);
    set_owner(mutex, next ? next->fiber : NULL);
    wait_unlock(lock);
}

weft_cond *weft_cond_create(void)
{
    weft_cond *cond = malloc(sizeof *cond);
    if (cond)
        list_init(&cond->waiters);
    return cond;
}

void weft_cond_destroy(weft_cond *cond)
{
    if (cond)
        require_no_waiters(cond, &cond->waiters, "condition variable");
    free(cond);
}

int weft_cond_wait(weft_cond *cond, weft_mutex *mutex)
{
    static const struct wait_kind waiting = {.name = "condition"};
    weft_fiber *self = fiber_self("weft_cond_wait");
    if (mutex->owner != self)
        panic("weft_cond_wait needs the mutex locked");
    int error = checkpoint(self);
    if (error)
        return errno_result(error);

    /* Join the queue before unlocking the mutex, or a signal could pass in between. */
    struct waiter waiter;
    struct wait_lock *lock = lock_object(cond);
    wait_begin(self, &waiting, cond);
    wait_add(self, &waiter, &cond->waiters, lock);
    wait_unlock(lock);
    weft_mutex_unlock(mutex);

    error = park(self);
    weft_mutex_lock(mutex);
    return errno_result(error);
}

void weft_cond_signal(weft_cond *cond)
{
    struct wait_lock *lock = lock_object(cond);
    wake_first(&cond->waiters, 0);
    wait_unlock(lock);
}

void weft_cond_broadcast(weft_cond *cond)
{
    struct wait_lock *lock = lock_object(cond);
    wake_all(&cond->waiters, 0);
    wait_unlock(lock);
}
