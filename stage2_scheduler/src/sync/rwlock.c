/* The read-write lock. Readers and writers wait in one queue, and get the lock in that order. */
#include <stdlib.h>
#include <weft/internal/wait.h>
#include <weft/sync.h>

/* lock_object(rwlock) guards it. */
struct weft_rwlock {
    weft_fiber *_Atomic writer;
    struct list readers; /* of struct hold */
    struct list waiters; /* a waiter's data is its hold, or NULL for a writer */
    /* A fiber whose wait has failed uses this struct once more, perhaps after weft_rwlock_destroy.
     * So we count 1 for each waiting fiber and 1 until the destroy, and free the struct at zero. */
    long references;
};

/* One fiber's read lock. It is in the lock's list, and is also one of the fiber's cleanups. */
struct hold {
    struct cleanup cleanup;
    struct list link;
    weft_rwlock *rwlock;
    uint64_t fiber_id; /* not a pointer, because the fiber may end first */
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
        list_init(&rwlock->readers);
        list_init(&rwlock->waiters);
    }
    return rwlock;
}

static bool has_room(const weft_rwlock *rwlock, bool write)
{
    return !rwlock->writer && (!write || list_is_empty(&rwlock->readers));
}

static void enter(weft_rwlock *rwlock, weft_fiber *fiber, struct hold *hold)
{
    if (hold)
        list_append(&rwlock->readers, &hold->link);
    else
        rwlock->writer = fiber;
}

/* Lets in waiters from the front while there is room. */
static void admit(weft_rwlock *rwlock)
{
    for (struct waiter *waiter; (waiter = first_waiter(&rwlock->waiters));) {
        if (!has_room(rwlock, !waiter->data))
            break;
        if (wake(waiter, 0))
            enter(rwlock, waiter->fiber, waiter->data);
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
    if (!has_room(rwlock, true))
        panic("a read-write lock was destroyed while it is locked");
    drop_reference(rwlock);
}

/* `hold` is NULL for a writer. Returns 0 or an errno value. */
static int acquire(weft_rwlock *rwlock, weft_fiber *self, struct hold *hold)
{
    int error = checkpoint(self);
    if (error)
        return error;
    if (rwlock->writer == self)
        panic("a fiber cannot lock a read-write lock that it holds");

    struct wait_lock *lock = lock_object(rwlock);
    if (!first_waiter(&rwlock->waiters) && has_room(rwlock, !hold)) {
        enter(rwlock, self, hold);
        wait_unlock(lock);
        return 0;
    }
    rwlock->references++;
    error = wait_with_data(self, &rwlock->waiters, lock, hold ? &reading : &writing, rwlock, hold);
    drop_reference(rwlock);
    return error;
}

/* A fiber that ends with a read lock leaves it locked, so the hold stays in the lock's list. */
static void keep_hold(struct cleanup *cleanup)
{
    (void)cleanup;
}

/* A lock may have thousands of readers, or a fiber thousands of cleanups. The hold is in both
 * lists, so we search both at once, and take only as long as the shorter one needs. */
static struct hold *find_hold(weft_rwlock *rwlock, weft_fiber *self)
{
    struct list *own = &self->cleanups, *reader = &rwlock->readers;
    while ((own = own->prev) != &self->cleanups && (reader = reader->next) != &rwlock->readers) {
        struct cleanup *cleanup = container_of(own, struct cleanup, link);
        if (cleanup->run == keep_hold && ((struct hold *)cleanup)->rwlock == rwlock)
            return (struct hold *)cleanup;
        if (container_of(reader, struct hold, link)->fiber_id == self->coro.id)
            return container_of(reader, struct hold, link);
    }
    return NULL;
}

int weft_rwlock_read_lock(weft_rwlock *rwlock)
{
    weft_fiber *self = fiber_self("weft_rwlock_read_lock");
    struct hold *hold = malloc(sizeof *hold);
    if (!hold)
        return -1;
    *hold = (struct hold){.cleanup.run = keep_hold, .rwlock = rwlock, .fiber_id = self->coro.id};
    int error = acquire(rwlock, self, hold);
    if (error)
        free(hold);
    else /* at the back: a destructor may still unlock it */
        list_append(&self->cleanups, &hold->cleanup.link);
    return errno_result(error);
}

int weft_rwlock_write_lock(weft_rwlock *rwlock)
{
    weft_fiber *self = fiber_self("weft_rwlock_write_lock");
    int error = acquire(rwlock, self, NULL);
    self->locks_held += !error;
    return errno_result(error);
}

void weft_rwlock_unlock(weft_rwlock *rwlock)
{
    weft_fiber *self = fiber_self("weft_rwlock_unlock");
    struct wait_lock *lock = lock_object(rwlock);
    struct hold *hold = find_hold(rwlock, self);
    if (hold) {
        list_remove(&hold->link);
        list_remove(&hold->cleanup.link);
    } else if (rwlock->writer == self) {
        rwlock->writer = NULL;
        self->locks_held--;
    } else {
        wait_unlock(lock);
        panic("only a fiber that holds a read-write lock may unlock it");
    }
    admit(rwlock);
    wait_unlock(lock);
    free(hold);
}
