/* The pool. A semaphore counts the resources that may still be lent, and keeps the waiters in
 * order. An entry is allocated before its resource is opened, so giving back needs no memory. */
#include <limits.h>
#include <stdlib.h>
#include <weft/deadline.h>
#include <weft/hooks.h>
#include <weft/internal/errors.h>
#include <weft/internal/hooks.h>
#include <weft/internal/list.h>
#include <weft/internal/sized.h>
#include <weft/internal/spinlock.h>
#include <weft/pool.h>
#include <weft/sync.h>

enum { DEFAULT_LIMIT = 16 };
#define CLOSE_TIMEOUT WEFT_SECOND

struct entry {
    struct list link;
    void *resource;
    /* The borrower's id, deadline and count of interrupted calls, at the take. */
    uint64_t fiber;
    weft_time deadline;
    unsigned interruptions;
};

struct weft_pool {
    struct weft_pool_options options;
    weft_semaphore *turns;
    struct spinlock lock;
    struct list idle, lent;
};

weft_pool *weft_pool_create_sized(const struct weft_pool_options *given, size_t given_size)
{
    struct weft_pool_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return NULL;
    if (!options.open || !options.close || options.limit > INT_MAX || options.max_wait < 0) {
        errno_set(EINVAL);
        return NULL;
    }
    weft_pool *pool = malloc(sizeof *pool);
    weft_semaphore *turns = weft_semaphore_create(options.limit ? options.limit : DEFAULT_LIMIT);
    if (!pool || !turns) {
        free(pool);
        weft_semaphore_destroy(turns);
        return NULL;
    }
    *pool = (weft_pool){.options = options, .turns = turns};
    list_init(&pool->idle);
    list_init(&pool->lent);
    return pool;
}

static void close_entry(weft_pool *pool, struct entry *entry)
{
    weft_scope scope = weft_shield();
    weft_library_timeout(CLOSE_TIMEOUT);
    pool->options.close(entry->resource, pool->options.arg);
    weft_scope_end(scope);
    free(entry);
}

/* The newest idle entry, or NULL. It is the least likely to have been closed by its peer. */
static struct entry *pop_idle(weft_pool *pool)
{
    spin_lock(&pool->lock);
    struct list *newest = list_is_empty(&pool->idle) ? NULL : pool->idle.prev;
    if (newest)
        list_remove(newest);
    spin_unlock(&pool->lock);
    return newest ? container_of(newest, struct entry, link) : NULL;
}

void weft_pool_destroy(weft_pool *pool)
{
    if (!pool)
        return;
    if (!list_is_empty(&pool->lent))
        panic("weft_pool_destroy while a resource is lent out");
    for (struct entry *entry; (entry = pop_idle(pool));)
        close_entry(pool, entry);
    weft_semaphore_destroy(pool->turns);
    free(pool);
}

static struct entry *find_or_open(weft_pool *pool)
{
    const struct weft_pool_options *options = &pool->options;
    struct entry *entry;
    while ((entry = pop_idle(pool))) {
        if (!options->check || (options->check(entry->resource, options->arg) && weft_check() == 0))
            return entry;
        close_entry(pool, entry);
        /* Past our deadline every check fails, and we would close all the idle resources. */
        if (weft_check() < 0)
            return NULL;
    }
    entry = malloc(sizeof *entry);
    if (entry && (entry->resource = options->open(options->arg)))
        return entry;
    weft_check(); /* if the time is up, that is a better errno than the one that `open` left */
    free(entry);
    return NULL;
}

void *weft_pool_take(weft_pool *pool)
{
    weft_scope scope = weft_timeout(pool->options.max_wait ? pool->options.max_wait : WEFT_FOREVER);
    int result = weft_semaphore_wait(pool->turns);
    weft_scope_end(scope);
    if (result < 0)
        return NULL;
    scope = weft_library_timeout(WEFT_FOREVER); /* `open` and `check` may call a library */
    struct entry *entry = find_or_open(pool);
    weft_scope_end(scope);
    if (!entry) {
        weft_semaphore_post(pool->turns);
        return NULL;
    }
    entry->fiber = weft_fiber_id(weft_self());
    entry->deadline = weft_current_deadline();
    entry->interruptions = hook_interruptions();
    spin_lock(&pool->lock);
    list_append(&pool->lent, &entry->link);
    spin_unlock(&pool->lock);
    return entry->resource;
}

static struct entry *remove_lent(weft_pool *pool, const void *resource)
{
    spin_lock(&pool->lock);
    list_for_each (link, &pool->lent) {
        struct entry *entry = container_of(link, struct entry, link);
        if (entry->resource == resource) {
            list_remove(link);
            spin_unlock(&pool->lock);
            return entry;
        }
    }
    panic("a resource was given back to a pool that has not lent it out");
}

static bool was_interrupted(const struct entry *entry)
{
    return weft_check() < 0 || weft_now() >= entry->deadline ||
           (entry->fiber == weft_fiber_id(weft_self()) &&
            entry->interruptions != hook_interruptions());
}

static void take_back(weft_pool *pool, void *resource, bool broken)
{
    int error = errno_get();
    struct entry *entry = remove_lent(pool, resource);
    if (broken || was_interrupted(entry)) {
        close_entry(pool, entry); /* before the post, or the limit could be passed */
    } else {
        spin_lock(&pool->lock);
        list_append(&pool->idle, &entry->link);
        spin_unlock(&pool->lock);
    }
    weft_semaphore_post(pool->turns);
    errno_set(error);
}

void weft_pool_give(weft_pool *pool, void *resource)
{
    take_back(pool, resource, false);
}

void weft_pool_discard(weft_pool *pool, void *resource)
{
    take_back(pool, resource, true);
}
