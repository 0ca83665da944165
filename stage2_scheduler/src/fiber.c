/* A fiber's life: it is spawned, runs, ends, and is joined or detached. It is freed once it has
 * both ended and been joined or detached. Those two can happen in either order. */
#include "scheduler.h"

#include <ctype.h>
#include <weft/internal/sized.h>

/* A worker has one hold on the run while it has any fiber. So most spawns and ends write to no
 * variable that all workers share. */
static void add_to_worker(struct worker *worker, weft_fiber *fiber)
{
    spin_lock(&worker->lock);
    if (RARELY(list_is_empty(&worker->fibers)))
        runtime.holds++;
    list_append(&worker->fibers, &fiber->sibling);
    fiber->worker = worker;
    spin_unlock(&worker->lock);
}

/* Returns true if it was the worker's last. The caller must then call runtime_release. */
static bool remove_from_worker(weft_fiber *fiber)
{
    struct worker *worker = fiber->worker;
    spin_lock(&worker->lock);
    list_remove(&fiber->sibling);
    bool last = list_is_empty(&worker->fibers);
    spin_unlock(&worker->lock);
    return last;
}

/* Gives a stolen fiber to its thief. */
void fiber_move(weft_fiber *fiber, struct worker *to)
{
    runtime_hold(); /* for the moment in which the fiber belongs to no worker */
    bool was_last = remove_from_worker(fiber);
    add_to_worker(to, fiber);
    if (was_last)
        runtime_release();
    runtime_release();
}

static NOT_INLINED void copy_name(weft_fiber *fiber, const char *name)
{
    int length = 0;
    for (; name && name[length] && length < WEFT_NAME_MAX; length++)
        fiber->name[length] = iscntrl((unsigned char)name[length]) ? '?' : name[length];
    fiber->name[length] = '\0';
}

static bool can_pin(const struct weft_fiber_options *options)
{
    return options->worker >= 0 && options->worker < runtime.workers_asked && !options->migratable;
}

/* Makes a fiber that no worker knows of yet. The caller must be a fiber, or hold the run. */
weft_fiber *fiber_create(void (*fn)(void *), void *arg, const struct weft_fiber_options *options)
{
    if (!fn || (options->pinned && !can_pin(options))) {
        errno = EINVAL;
        return NULL;
    }
    weft_fiber *fiber = coro_create(fiber_size, fiber_main, NULL, options->stack_size);
    if (!fiber)
        return NULL;

    memset((char *)fiber + sizeof fiber->coro, 0, fiber_size - sizeof fiber->coro);
    fiber->coro.yield = weft_yield;
    fiber->coro.arg = fiber;
    fiber->fn = fn;
    fiber->arg = arg;
    fiber->deadline = WEFT_FOREVER;
    fiber->stealable = !options->pinned && runtime.worker_count > 1;
    fiber->migratable = options->migratable;
    fiber->switch_hooks = hooks_of_every_fiber;
    atomic_init(&fiber->detached, options->detached);
    if (options->name)
        copy_name(fiber, options->name);
    list_init(&fiber->joiner);
    list_init(&fiber->parker);
    list_init(&fiber->cleanups);
    return fiber;
}

/* Gives a new fiber to a worker. `site` is the code that asked for it, for reports. */
void fiber_start(weft_fiber *fiber, const struct weft_fiber_options *options, void *site)
{
    note_event(EVENT_SPAWN, fiber, site);
    struct worker *here = bound_worker, *worker = here;
    if (options->pinned)
        worker = &runtime.workers[options->worker % runtime.worker_count];
    else if (!here)
        worker = &runtime.workers[fiber->coro.id % runtime.worker_count];
    add_to_worker(worker, fiber);
    if (worker == here)
        queue_push(worker, fiber);
    else if (fiber->stealable)
        queue_share(worker, fiber);
    else
        fiber_ready(fiber);
}

static HOT_PATH weft_fiber *spawn(void (*fn)(void *), void *arg,
                                  const struct weft_fiber_options *options, size_t options_size,
                                  void *site)
{
    struct weft_fiber_options copy;
    if (RARELY(!options || options_size != sizeof copy)) {
        if (sized_read(&copy, sizeof copy, options, options_size) < 0)
            return NULL;
        options = &copy;
    }
    bool on_fiber = bound_worker && bound_worker->running; /* then the run cannot end now */
    if (RARELY(!on_fiber) && !runtime_hold()) {
        errno = ESRCH;
        return NULL;
    }
    weft_fiber *fiber = fiber_create(fn, arg, options);
    if (fiber)
        fiber_start(fiber, options, site);
    if (RARELY(!on_fiber))
        runtime_release();
    return fiber;
}

weft_fiber *weft_spawn(void (*fn)(void *), void *arg)
{
    return spawn(fn, arg, NULL, 0, __builtin_return_address(0));
}

weft_fiber *weft_spawn_with_sized(void (*fn)(void *), void *arg,
                                  const struct weft_fiber_options *options, size_t options_size)
{
    return spawn(fn, arg, options, options_size, __builtin_return_address(0));
}

/* Called once the fiber has ended and is off its stack. */
HOT_PATH void fiber_finish(weft_fiber *fiber)
{
    bool was_last = remove_from_worker(fiber);
    bool detached = fiber->detached; /* if so, it stays so, and no lock is needed */
    if (!detached) {
        struct wait_lock *lock = lock_object(fiber);
        detached = fiber->detached;
        atomic_store_explicit(&fiber->state, WEFT_FIBER_DONE, memory_order_release);
        wake_first(&fiber->joiner, 0);
        wait_unlock(lock);
    }
    if (detached)
        weft_coro_destroy(&fiber->coro);
    if (was_last)
        runtime_release();
}

/* Takes the fiber's lock for a join or a detach, and checks that there has been no other. */
static struct wait_lock *lock_as_owner(weft_fiber *fiber)
{
    struct wait_lock *lock = lock_object(fiber);
    if (fiber->detached || first_waiter(&fiber->joiner)) {
        wait_unlock(lock);
        panic("a fiber can be joined or detached only once");
    }
    return lock;
}

static weft_fiber *joined_fiber(const void *fiber)
{
    return (weft_fiber *)fiber;
}

int weft_join(weft_fiber *fiber)
{
    static const struct wait_kind joining = {"join", .owner = joined_fiber};
    if (fiber == weft_self())
        panic("a fiber cannot join itself");
    if (fiber->state != WEFT_FIBER_DONE)
        fiber_self("weft_join");

    struct wait_lock *lock = lock_as_owner(fiber);
    int error = 0;
    if (fiber->state == WEFT_FIBER_DONE)
        wait_unlock(lock);
    else
        error = wait_in(&fiber->joiner, lock, &joining, fiber);
    if (!error)
        weft_coro_destroy(&fiber->coro);
    return errno_result(error);
}

int weft_detach(weft_fiber *fiber)
{
    struct wait_lock *lock = lock_as_owner(fiber);
    bool ended = fiber->state == WEFT_FIBER_DONE;
    fiber->detached = true; /* last: from now on its end may free it */
    wait_unlock(lock);
    if (ended)
        weft_coro_destroy(&fiber->coro);
    return 0;
}

/* weft_park and weft_wake are the smallest use of a wait queue. */
int weft_park(void)
{
    static const struct wait_kind parking = {.name = "wake"};
    weft_fiber *self = fiber_self("weft_park");
    int error = checkpoint(self);
    if (error)
        return errno_result(error);

    struct wait_lock *lock = lock_object(self);
    if (!self->wake_pending)
        return errno_result(wait_in(&self->parker, lock, &parking, self));
    self->wake_pending = false;
    wait_unlock(lock);
    return 0;
}

void weft_wake(weft_fiber *fiber)
{
    struct wait_lock *lock = lock_object(fiber);
    if (!wake_first(&fiber->parker, 0))
        fiber->wake_pending = true;
    wait_unlock(lock);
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
