/* Starting and stopping a run.
 *
 * A run lasts while anything holds it. Each fiber is a hold, parked or not, so no fiber is ever
 * abandoned. Once the count is zero it cannot rise again, and whoever took it there stops the
 * workers. */
#include "scheduler.h"

#include <inttypes.h>
#include <stdio.h>

struct runtime runtime;

bool runtime_hold(void)
{
    long holds = runtime.holds;
    while (holds > 0)
        if (atomic_compare_exchange_weak(&runtime.holds, &holds, holds + 1))
            return true;
    return false;
}

static void interrupt_workers(const struct backend *backend)
{
    for (int i = 0; i < runtime.worker_count; i++)
        backend->interrupt(&runtime.workers[i]);
}

/* Under the lock, which end_run takes: the caller may be a thread that weft_run does not join. */
static void stop_workers(void)
{
    spin_lock(&runtime.lock);
    runtime.stopping = true;
    interrupt_workers(runtime.backend);
    spin_unlock(&runtime.lock);
}

void runtime_release(void)
{
    if (--runtime.holds == 0)
        stop_workers();
}

void runtime_set_backend(const struct backend *backend)
{
    /* Workers asleep in the old backend would not hear the new one's interrupts. */
    interrupt_workers(atomic_exchange(&runtime.backend, backend));
    /* Nor would one about to sleep in the new backend hear a waker that has just read the old. */
    interrupt_workers(backend);
}

void runtime_add_cleanup(struct cleanup *cleanup)
{
    spin_lock(&runtime.lock);
    cleanup->next = runtime.cleanups;
    runtime.cleanups = cleanup;
    spin_unlock(&runtime.lock);
}

static void name_running_fiber(char *text, size_t size)
{
    weft_fiber *self = weft_self();
    if (self && self->name[0])
        snprintf(text, size, "fiber %" PRIu64 " \"%s\"", self->coro.id, self->name);
    else if (self)
        snprintf(text, size, "fiber %" PRIu64, self->coro.id);
}

static void begin_run(int workers)
{
    for (int i = 0; i < workers; i++) {
        struct worker *worker = &runtime.workers[i];
        *worker = (struct worker){.index = i};
        list_init(&worker->local);
        list_init(&worker->shared);
        list_init(&worker->inbox);
    }
    list_init(&runtime.fibers);
    runtime.backend = &futex_backend;
    runtime.run++;
    runtime.process = getpid();
    runtime.stopping = false;
    runtime.worker_count = runtime.workers_asked = workers;
    panic_culprit = name_running_fiber;
    note_event(EVENT_BEGIN, NULL, NULL);
}

static void end_run(void)
{
    note_event(EVENT_END, NULL, NULL);
    spin_lock(&runtime.lock);
    struct cleanup *next = runtime.cleanups;
    runtime.cleanups = NULL;
    spin_unlock(&runtime.lock);
    while (next) {
        struct cleanup *cleanup = next;
        next = cleanup->next;
        cleanup->run(cleanup);
    }
    runtime.worker_count = 0;
}

static void *worker_thread(void *worker)
{
    worker_bind(worker);
    worker_loop(worker);
    return NULL;
}

/* Opens the run to spawns. Returns 0 or an errno value. */
static int spawn_first(void (*fn)(void *), void *arg)
{
    struct weft_fiber_options options = {.name = "main", .pinned = true, .detached = true};
    runtime.holds = 1; /* ours, until the fiber has its own */
    weft_fiber *first = weft_spawn_with(fn, arg, &options);
    int error = first ? 0 : errno;
    runtime.first_fiber = first ? first->coro.id : 0; /* pinned here, so it has yet to run */
    runtime_release();
    return error;
}

/* Returns 0 or an errno value, once every worker has stopped. */
static int run_workers(void (*fn)(void *), void *arg)
{
    int error = 0, started = 1;
    while (started < runtime.worker_count && !error) {
        struct worker *worker = &runtime.workers[started];
        error = pthread_create(&worker->thread, NULL, worker_thread, worker);
        started += !error;
    }

    runtime.workers[0].thread = pthread_self();
    worker_bind(&runtime.workers[0]);
    if (error)
        stop_workers();
    else
        error = spawn_first(fn, arg);
    worker_loop(&runtime.workers[0]);
    worker_bind(NULL);

    for (int i = 1; i < started; i++)
        pthread_join(runtime.workers[i].thread, NULL);
    return error;
}

static int usable_cpus(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) < 0 || CPU_COUNT(&cpus) > WEFT_WORKERS_MAX)
        return WEFT_WORKERS_MAX; /* the call fails when there are too many for the set */
    return CPU_COUNT(&cpus);
}

int weft_run(int workers, void (*fn)(void *), void *arg)
{
    static atomic_bool busy;
    if (workers < 0 || workers > WEFT_WORKERS_MAX || !fn)
        return errno_result(EINVAL);
    if (atomic_exchange(&busy, true))
        return errno_result(EBUSY);

    begin_run(workers ? workers : usable_cpus());
    int error = run_workers(fn, arg);
    end_run();
    busy = false;
    return errno_result(error);
}

int weft_worker_count(void)
{
    return runtime.worker_count;
}
