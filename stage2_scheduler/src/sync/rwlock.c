/* The read-write lock. Readers and writers wait in one queue, and get the lock in that order. */
#include <stdlib.h>
#include <weft/internal/wait.h>
#include <weft/sync.h>

/* lock_object(rwlock) guards it. */
struct weft_rwlock {
    weft_fiber *_Atomic writer;
    long readers;
    struct list waiters;
    /* A fiber whose wait has failed uses this struct once more, perhaps after weft_rwlock_destroy.
     * So we count 1 for each waiting fiber and 1 until the destroy, and free the struct at zero. */
    long references;
};

static weft_fiber *get_writer(const void *rwlock)
{
    return ((const weft_rwlock *)rwlock)->writer;
}

static const struct wait_kind reading = {"read lock", .owner = get_writer};
static const struct wait_kind writing = {"write lock", .owner = get_writer};

weft_rwlock *weft_rwlock_create(void)
{
    weft_rwlock *rwlock = malloc(sizeof *rwlock);
    if (rwlock) {
        *rwlock = (weft_rwlock){.references = 1};
        list_init(&rwlock->waiters);
    }
    return rwlock;
}

static bool has_room(const weft_rwlock *rwlock, bool write)
{
    return !rwlock->writer && (!write || rwlock->readers == 0);
}

static void enter(weft_rwlock *rwlock, weft_fiber *fiber, bool write)
{
    if (write)
        rwlock->writer = fiber;
    else
        rwlock->readers++;
}

/* Lets in waiters from the front while there is room. */
static void admit(weft_rwlock *rwlock)
{
    for (struct waiter *waiter; (waiter = first_waiter(&rwlock->waiters));) {
        bool write = waiter->fiber->wait.kind == &writing;
        if (!has_room(rwlock, write))
            break;
        if (wake(waiter, 0))
            enter(rwlock, waiter->fiber, write);
    }
}

static void drop_reference(weft_rwlock *rwlock)
{
    struct wait_lock *lock = lock_object(rwlock);
    admit(rwlock); /* if a waiting writer has given up, the readers behind it may now enter */
    bool last = --rwlock->references == 0;
    wait_unlock(lock);
    if (last)
        free(rwlock);
}

void weft_rwlock_destroy(weft_rwlock *rwlock)
{
    if (!rwlock)
        return;
    require_no_waiters(rwlock, &rwlock->waiters, "read-write lock");
    if (rwlock->writer || rwlock->readers > 0)
        panic("a read-write lock was destroyed while it is locked");
    drop_reference(rwlock);
}

/* Returns 0 or an errno value. */
static int acquire(weft_rwlock *rwlock, weft_fiber *self, bool write)
{
    int error = checkpoint(self);
    if (error)
        return error;
    if (rwlock->writer == self)
        panic("a fiber cannot lock a read-write lock that it holds");

    struct wait_lock *lock = lock_object(rwlock);
    if (!first_waiter(&rwlock->waiters) && has_room(rwlock, write)) {
        enter(rwlock, self, write);
        wait_unlock(lock);
        return 0;
    }
    rwlock->references++;
    error = wait_in(&rwlock->waiters, lock, write ? &writing : &reading, rwlock);
    drop_reference(rwlock);
    return error;
}

/* A fiber that ends with a read lock leaves it locked. */
static void forget_hold(struct cleanup *hold)
{
    free(hold);
}

/* The lock only counts its readers. Each reader remembers the lock, as one of its cleanups. */
int weft_rwlock_read_lock(weft_rwlock *rwlock)
{
    weft_fiber *self = fiber_self("weft_rwlock_read_lock");
    struct cleanup *hold = malloc(sizeof *hold);
    int error = hold ? acquire(rwlock, self, false) : ENOMEM;
    if (error) {
        free(hold);
        return errno_result(error);
    }
    *hold = (struct cleanup){.run = forget_hold, .key = rwlock};
    list_append(&self->cleanups, &hold->link); /* at the back: a destructor may still unlock it */
    return 0;
}

int weft_rwlock_write_lock(weft_rwlock *rwlock)
{
    weft_fiber *self = fiber_self("weft_rwlock_write_lock");
    int error = acquire(rwlock, self, true);
    self->locks_held += !error;
    return errno_result(error);
}

void weft_rwlock_unlock(weft_rwlock *rwlock)
{
    weft_fiber *self = fiber_self("weft_rwlock_unlock");
    bool write = rwlock->writer == self;
    if (write) {
        self->locks_held--;
    } else {
        struct cleanup *hold = fiber_find_cleanup(self, rwlock);
        if (!hold)
            panic("only a fiber that holds a read-write lock may unlock it");
        list_remove(&hold->link);
        free(hold);
    }

    struct wait_lock *lock = lock_object(rwlock);
    if (write)
        rwlock->writer = NULL;
    else
        rwlock->readers--;
    admit(rwlock);
    wait_unlock(lock);
}
