/* A fiber's life: spawn, run, end, and be joined or detached. It is freed by whichever comes
 * second, its end or the join or detach. */
#include "scheduler.h"

#include <ctype.h>
#include <weft/internal/sized.h>
#include <weft/internal/waiters.h>
#include <weft/internal/zero.h>

static void fiber_main(void *arg)
{
    weft_fiber *self = weft_self();
    self->fn(arg);

    while (self->cleanups) {
        struct cleanup *cleanup = self->cleanups;
        self->cleanups = cleanup->next;
        weft_shield();
        cleanup->run(cleanup);
    }
    if (self->mutexes_held > 0)
        panic("a fiber must unlock its mutexes before it ends");
}

static void copy_name(weft_fiber *fiber, const char *name)
{
    int length = 0;
    for (; name && name[length] && length < WEFT_NAME_MAX; length++)
        fiber->name[length] = iscntrl((unsigned char)name[length]) ? '?' : name[length];
    fiber->name[length] = '\0';
}

static weft_fiber *fiber_create(void (*fn)(void *), void *arg,
                                const struct weft_fiber_options *options)
{
    bool no_such_worker = options->worker < 0 || options->worker >= runtime.workers_asked;
    if (!fn || (options->pinned && (no_such_worker || options->migratable))) {
        errno = EINVAL;
        return NULL;
    }
    weft_fiber *fiber = coro_create(sizeof *fiber, fiber_main, arg, options->stack_size);
    if (!fiber)
        return NULL;

    zero((char *)fiber + sizeof fiber->coro, sizeof *fiber - sizeof fiber->coro);
    fiber->fn = fn;
    fiber->deadline = WEFT_FOREVER;
    fiber->movable = !options->pinned;
    fiber->migratable = options->migratable;
    fiber->detached = options->detached;
    copy_name(fiber, options->name);
    list_init(&fiber->joiner);
    list_init(&fiber->parker);
    return fiber;
}

static void fiber_start(weft_fiber *fiber, const struct weft_fiber_options *options)
{
    spin_lock(&runtime.lock);
    list_append(&runtime.fibers, &fiber->all);
    spin_unlock(&runtime.lock);

    struct worker *here = this_worker();
    if (options->pinned) {
        fiber->worker = &runtime.workers[options->worker % runtime.worker_count];
        send_home(fiber);
    } else if (here) {
        queue_share(here, fiber);
    } else {
        /* As in send_home, the run must outlast our use of the worker. */
        runtime_hold();
        queue_share(&runtime.workers[fiber->coro.id % runtime.worker_count], fiber);
        runtime_release();
    }
}

weft_fiber *fiber_spawn(void (*fn)(void *), void *arg, const struct weft_fiber_options *options,
                        void *site)
{
    static const struct weft_fiber_options defaults;
    if (!options)
        options = &defaults;
    if (!runtime_hold()) {
        errno = ESRCH;
        return NULL;
    }
    weft_fiber *fiber = fiber_create(fn, arg, options);
    if (!fiber) {
        runtime_release();
        return NULL;
    }
    fiber->spawn_site = site;
    fiber->born = coarse_ms();
    note_event(EVENT_SPAWN, fiber, NULL);
    fiber_start(fiber, options);
    return fiber;
}

weft_fiber *weft_spawn(void (*fn)(void *), void *arg)
{
    return fiber_spawn(fn, arg, NULL, __builtin_return_address(0));
}

weft_fiber *weft_spawn_with_sized(void (*fn)(void *), void *arg,
                                  const struct weft_fiber_options *given, size_t given_size)
{
    struct weft_fiber_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return NULL;
    return fiber_spawn(fn, arg, &options, __builtin_return_address(0));
}

/* The run loop calls it once the fiber has ended and is off its stack. */
void fiber_bury(weft_fiber *fiber)
{
    spin_lock(&runtime.lock);
    list_remove(&fiber->all);
    spin_unlock(&runtime.lock);

    spin_lock(&fiber->lock);
    atomic_store_explicit(&fiber->state, WEFT_FIBER_DONE, memory_order_release);
    bool detached = fiber->detached;
    struct waiter *joiner = claim_first(&fiber->joiner);
    spin_unlock(&fiber->lock);

    if (detached)
        weft_coro_destroy(&fiber->coro);
    wake_claimed(joiner, 0);
    runtime_release();
}

/* Takes the fiber's lock, on behalf of the one join or detach that it may have. */
static void lock_as_owner(weft_fiber *fiber)
{
    spin_lock(&fiber->lock);
    if (fiber->detached || !list_is_empty(&fiber->joiner))
        panic("a fiber can be joined or detached only once");
}

int weft_join(weft_fiber *fiber)
{
    lock_as_owner(fiber);
    if (fiber->state == WEFT_FIBER_DONE) {
        spin_unlock(&fiber->lock);
    } else {
        weft_fiber *self = fiber_self("weft_join");
        if (self == fiber)
            panic("a fiber cannot join itself");
        struct waiter waiter;
        weft_fiber *_Atomic awaited = fiber;
        self->blocker = &awaited;
        int error = wait_in(&fiber->joiner, &fiber->lock, &waiter, self, "join");
        note_event(EVENT_UNBLOCK, self, NULL);
        if (error)
            return errno_result(error);
    }
    weft_coro_destroy(&fiber->coro);
    return 0;
}

int weft_detach(weft_fiber *fiber)
{
    lock_as_owner(fiber);
    fiber->detached = true;
    bool ended = fiber->state == WEFT_FIBER_DONE;
    spin_unlock(&fiber->lock);
    if (ended)
        weft_coro_destroy(&fiber->coro);
    return 0;
}

void fiber_add_cleanup(weft_fiber *self, struct cleanup *cleanup)
{
    cleanup->next = self->cleanups;
    self->cleanups = cleanup;
}

void fiber_remove_cleanup(weft_fiber *self, struct cleanup *cleanup)
{
    struct cleanup **place = &self->cleanups;
    while (*place && *place != cleanup)
        place = &(*place)->next;
    if (*place)
        *place = cleanup->next;
}

uint64_t weft_fiber_id(const weft_fiber *fiber)
{
    return fiber->coro.id;
}

enum weft_fiber_state weft_fiber_state(const weft_fiber *fiber)
{
    int state = fiber->state;
    return state == FIBER_PARKED_SHIELDED ? WEFT_FIBER_PARKED : state;
}

const char *weft_fiber_name(const weft_fiber *fiber)
{
    return fiber->name;
}

void weft_set_name(const char *name)
{
    copy_name(fiber_self("weft_set_name"), name);
}
