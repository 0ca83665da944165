/* The read-write lock. Readers and writers stand in one queue, and are let in from its front. */
#include <stdlib.h>
#include <weft/internal/event.h>
#include <weft/internal/waiters.h>
#include <weft/sync.h>

struct weft_rwlock {
    struct spinlock lock; /* guards the rest */
    weft_fiber *_Atomic writer;
    long readers;
    struct list waiters;
};

struct request {
    struct waiter waiter;
    bool write;
};

weft_rwlock *weft_rwlock_create(void)
{
    weft_rwlock *rwlock = calloc(1, sizeof *rwlock);
    if (rwlock)
        list_init(&rwlock->waiters);
    return rwlock;
}

void weft_rwlock_destroy(weft_rwlock *rwlock)
{
    if (!rwlock)
        return;
    require_no_waiters(&rwlock->waiters, &rwlock->lock, "read-write lock");
    if (rwlock->writer || rwlock->readers > 0)
        panic("a read-write lock was destroyed while it is locked");
    free(rwlock);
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

/* Lets in waiters from the front while there is room. Call it with the lock held; it unlocks. */
static void admit(weft_rwlock *rwlock)
{
    struct list admitted;
    list_init(&admitted);
    list_for_each (link, &rwlock->waiters) {
        struct request *request = container_of(link, struct request, waiter.link);
        if (!has_room(rwlock, request->write))
            break;
        if (waiter_claim(&request->waiter)) {
            enter(rwlock, request->waiter.fiber, request->write);
            list_append(&admitted, link);
        }
    }
    spin_unlock(&rwlock->lock);
    wake_all_claimed(&admitted, 0);
}

static int acquire(weft_rwlock *rwlock, weft_fiber *self, bool write)
{
    int error = checkpoint(self);
    if (error)
        return errno_result(error);

    spin_lock(&rwlock->lock);
    if (rwlock->writer == self)
        panic("a fiber cannot lock a read-write lock that it holds");
    if (list_is_empty(&rwlock->waiters) && has_room(rwlock, write)) {
        enter(rwlock, self, write);
        spin_unlock(&rwlock->lock);
        self->mutexes_held += write;
        return 0;
    }
    struct request request = {.write = write};
    self->blocker = &rwlock->writer;
    error = wait_in(&rwlock->waiters, &rwlock->lock, &request.waiter, self,
                    write ? "write lock" : "read lock");
    note_event(EVENT_UNBLOCK, self, NULL);
    self->mutexes_held += write && !error;
    if (error) {
        /* Those behind us may have been waiting only because we were. */
        spin_lock(&rwlock->lock);
        admit(rwlock);
    }
    return errno_result(error);
}

int weft_rwlock_read_lock(weft_rwlock *rwlock)
{
    return acquire(rwlock, fiber_self("weft_rwlock_read_lock"), false);
}

int weft_rwlock_write_lock(weft_rwlock *rwlock)
{
    return acquire(rwlock, fiber_self("weft_rwlock_write_lock"), true);
}

void weft_rwlock_unlock(weft_rwlock *rwlock)
{
    weft_fiber *self = fiber_self("weft_rwlock_unlock");
    spin_lock(&rwlock->lock);
    self->mutexes_held -= rwlock->writer == self;
    if (rwlock->writer == self)
        rwlock->writer = NULL;
    else if (rwlock->readers > 0)
        rwlock->readers--;
    else
        panic("only a fiber that holds a read-write lock may unlock it");
    admit(rwlock);
}
