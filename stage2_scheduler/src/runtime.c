/* Starting and stopping a run.
 *
 * A "hold" is a reason for the run to go on, and runtime.holds counts them. A worker has one while
 * it has any fiber, even a parked one, so the run never ends before a fiber does. Once the count is
 * zero it cannot rise again, and the thread that lowered it to zero stops the workers. */
#include "scheduler.h"

#include <inttypes.h>
#include <stdio.h>

struct runtime runtime;

/* Held while the workers are told to stop, perhaps by a thread that weft_run does not join. */
static struct spinlock stop_lock;

static void (*first_fn)(void *);

bool runtime_hold(void)
{
    long holds = runtime.holds;
    while (holds > 0)
        if (atomic_compare_exchange_weak(&runtime.holds, &holds, holds + 1))
            return true;
    return false;
}

void runtime_release(void)
{
    if (--runtime.holds > 0)
        return;
    spin_lock(&stop_lock);
    runtime.stopping = true;
    for (int i = 0; i < runtime.worker_count; i++)
        worker_wake(&runtime.workers[i]);
    spin_unlock(&stop_lock);
}

static void name_running_fiber(char *text, size_t size)
{
    weft_fiber *self = weft_self();
    if (self && self->name[0])
        snprintf(text, size, "fiber %" PRIu64 " \"%s\"", self->coro.id, self->name);
    else if (self)
        snprintf(text, size, "fiber %" PRIu64, self->coro.id);
}

static void first_main(void *arg)
{
    weft_self()->fn = first_fn; /* for a debugger to show */
    for (struct extension *extension = extensions; extension; extension = extension->next)
        if (extension->run_begins)
            extension->run_begins();
    first_fn(arg);
}

static void *worker_thread(void *worker)
{
    bound_worker = worker;
    worker_loop(worker);
    return NULL;
}

/* Returns 0 or an errno value, once every worker has stopped. */
static int run_workers(void *arg)
{
    int error = 0, started = 1;
    while (started < runtime.worker_count && !error) {
        struct worker *worker = &runtime.workers[started];
        error = pthread_create(&worker->thread, NULL, worker_thread, worker);
        started += !error;
    }

    bound_worker = &runtime.workers[0];
    runtime.holds = 1; /* from now on, a spawn can succeed */
    struct weft_fiber_options options = {.name = "main", .pinned = true, .detached = true};
    if (!error && !weft_spawn_with(first_main, arg, &options))
        error = errno;
    runtime_release();
    worker_loop(&runtime.workers[0]);
    bound_worker = NULL;

    for (int i = 1; i < started; i++)
        pthread_join(runtime.workers[i].thread, NULL);
    spin_lock(&stop_lock); /* lets the last runtime_release finish */
    spin_unlock(&stop_lock);
    for (struct extension *extension = extensions; extension; extension = extension->next)
        if (extension->run_ends)
            extension->run_ends();
    return error;
}

static void begin_run(int workers)
{
    for (int i = 0; i < workers; i++) {
        struct worker *worker = &runtime.workers[i];
        *worker = (struct worker){.index = i, .until_poll = -1};
        list_init(&worker->local);
        list_init(&worker->shared);
        list_init(&worker->fibers);
    }
    runtime.stopping = false;
    runtime.worker_count = runtime.workers_asked = workers;
    panic_culprit = name_running_fiber;
    note_event(EVENT_BEGIN, NULL, NULL);
}

int weft_run(int workers, void (*fn)(void *), void *arg)
{
    static atomic_bool busy;
    if (workers < 0 || workers > WEFT_WORKERS_MAX || !fn)
        return errno_result(EINVAL);
    if (atomic_exchange(&busy, true))
        return errno_result(EBUSY);

    first_fn = fn;
    begin_run(workers ? workers : usable_cpus(""));
    int error = run_backend.open ? run_backend.open() : 0;
    if (!error)
        error = run_workers(arg);
    note_event(EVENT_END, NULL, NULL);
    if (run_backend.close)
        run_backend.close();
    runtime.worker_count = 0;
    busy = false;
    return errno_result(error);
}

int weft_worker_index(void)
{
    struct worker *worker = this_worker();
    return worker ? worker->index : -1;
}

int weft_worker_count(void)
{
    return runtime.worker_count;
}
