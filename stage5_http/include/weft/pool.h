/* A pool lends out resources that are costly to make, such as database connections, each to one
 * fiber at a time. Make these calls on fibers; fibers on any workers may share a pool. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <weft/clock.h>

WEFT_API_BEGIN

typedef struct weft_pool weft_pool;

/* The functions run on the fiber that calls the pool, inside weft_library_timeout, and may wait.
 * Zero is the default for every field but the first two. */
struct weft_pool_options {
    void *(*open)(void *arg);                 /* returns a new resource, or NULL with errno */
    void (*close)(void *resource, void *arg); /* runs shielded, with a timeout of 1 s */
    bool (*check)(void *resource, void *arg); /* whether an idle resource may be lent again */
    void *arg;
    size_t limit;       /* resources that exist at once: 16 */
    weft_time max_wait; /* how long weft_pool_take may wait: no limit */
};

/* Makes a pool that has no resources yet. Errors: EINVAL, ENOMEM. */
WEFT_SIZED weft_pool *weft_pool_create(const struct weft_pool_options *options);

/* Closes the idle resources and frees the pool. None may be lent out. NULL is ignored. */
void weft_pool_destroy(weft_pool *pool);

/* Lends the resource that was given back last, or opens a new one. At the limit it waits, in order
 * of arrival. Errors: ETIMEDOUT, ECANCELED, ENOMEM, and those of `open`. */
void *weft_pool_take(weft_pool *pool);

/* Gives a resource back. It cannot fail, even on a cancelled fiber, and leaves errno alone.
 *
 * A resource whose use was interrupted may still get the answer to its last question, and the next
 * user would read that answer as its own. So it is closed instead if the fiber is cancelled or past
 * its deadline, if the deadline that was in force at weft_pool_take has passed, or if a deadline
 * has ended one of its hooked calls since then. */
void weft_pool_give(weft_pool *pool, void *resource);

/* The same, for a resource that the caller knows to be broken: it is always closed. */
void weft_pool_discard(weft_pool *pool, void *resource);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

weft_pool *weft_pool_create_sized(const struct weft_pool_options *options, size_t size);
WEFT_SIZED weft_pool *weft_pool_create(const struct weft_pool_options *options)
{
    return weft_pool_create_sized(options, sizeof *options);
}

WEFT_API_END
