/* Which fiber holds which lock. glibc records only the thread, which all fibers of a worker share.
 *
 * Each fiber keeps a list of the locks that it holds. That is cheap, because nobody else reads the
 * list. Only when the fiber is suspended (it yields or parks) are its locks published: copied into
 * a hash table that any thread can search. They leave the table when it resumes. */
#include "threads.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct extension held_extension = {.state_size = sizeof(struct held)};

AT_LOAD static void add_state(void)
{
    extension_add(&held_extension);
}

/* A lock that suspended fibers hold. Entries are reused but never freed, so a search needs no lock.
 * The wait lock of a chain's address guards changes to it. */
static struct entry {
    struct entry *next;
    const void *_Atomic lock;  /* NULL while the entry is free */
    weft_fiber *_Atomic fiber; /* one of the holders, or NULL; a read lock may have several */
    int count;
} * _Atomic table[1 << HASH_BITS];

static struct entry *find(size_t chain, const void *lock)
{
    struct entry *entry = table[chain];
    while (entry && entry->lock != lock)
        entry = entry->next;
    return entry;
}

bool is_held_by_suspended(const void *lock)
{
    return find(hash_of(lock), lock);
}

weft_fiber *suspended_holder(const void *lock)
{
    struct entry *entry = find(hash_of(lock), lock);
    return entry ? entry->fiber : NULL;
}

/* A switch has no way to report a failure, so the first entries need no allocation. */
static void add_entry(size_t chain)
{
    enum { RESERVED = 16384 };
    static struct entry reserved[RESERVED];
    static atomic_size_t made;
    size_t index = made++;
    struct entry *entry = index < RESERVED ? &reserved[index] : calloc(1, sizeof *entry);
    if (!entry)
        panic("out of memory, in a wait with a pthread lock held");
    entry->next = table[chain];
    while (!atomic_compare_exchange_weak(&table[chain], &entry->next, entry))
        continue;
}

/* Adds the fiber to the lock's entry if it is `leaving` its thread, and otherwise removes it. */
static void publish(const void *lock, weft_fiber *self, bool leaving)
{
    size_t chain = hash_of(lock);
    struct wait_lock *guard = lock_object(&table[chain]);
    struct entry *entry;
    while (!(entry = find(chain, lock) ?: find(chain, NULL))) {
        wait_unlock(guard); /* an allocator may unlock a mutex, which may take a wait lock */
        add_entry(chain);
        wait_lock(guard);
    }
    entry->count += leaving ? 1 : -1;
    if (leaving || entry->fiber == self)
        entry->fiber = leaving ? self : NULL;
    entry->lock = entry->count > 0 ? lock : NULL;
    wait_unlock(guard);
}

static void on_switch(struct switch_hook *hook, weft_fiber *self, bool leaving)
{
    struct held *held = container_of(hook, struct held, hook);
    held->woke_waiter_of = NULL;
    if (held->count == 0)
        return;
    self->locks_held += leaving ? held->count : -held->count; /* for the deadlock report */
    for (int i = 0; i < held->count; i++)
        publish(held->locks[i], self, leaving);
    /* glibc lets only the thread that took a lock release it, so a holder must not migrate. */
    if (leaving)
        held->migratable = self->migratable;
    self->migratable = held->migratable && !leaving;
}

static void unmap_list(struct cleanup *cleanup)
{
    struct held *held = container_of(cleanup, struct held, cleanup);
    munmap((void *)held->locks, held->capacity * sizeof *held->locks);
    held->locks = held->few;
    held->capacity = sizeof held->few / sizeof *held->few;
    held->count = 0;
}

/* It must not call malloc, which may be the very code that is taking the lock. */
void grow_held(struct held *held)
{
    weft_fiber *self = weft_self();
    if (!held->locks) {
        held->locks = held->few;
        held->capacity = sizeof held->few / sizeof *held->few;
        held->hook.run = on_switch;
        fiber_add_switch_hook(self, &held->hook);
        return;
    }
    size_t size = held->capacity * sizeof *held->locks, larger = 128 * size;
    bool first = held->locks == held->few;
    void *list = first ? mmap(NULL, larger, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0)
                       : mremap((void *)held->locks, size, larger, MREMAP_MAYMOVE);
    if (list == MAP_FAILED)
        panic("out of memory, for the list of the pthread locks that the fiber holds");
    if (first) {
        memcpy(list, (void *)held->few, size);
        held->cleanup.run = unmap_list;
        fiber_add_cleanup(self, &held->cleanup);
    }
    held->locks = list;
    held->capacity *= 128;
}
