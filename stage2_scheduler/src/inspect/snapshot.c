/* Figures about a run. Nothing is counted while fibers run, so asking costs a walk over them. */
#include <weft/inspect.h>
#include <weft/internal/worker.h>

/* It reads fields that belong to other threads. A stale value only misplaces one fiber. */
__attribute__((no_sanitize("thread"))) static void count_fiber(const weft_fiber *fiber,
                                                               struct weft_stats *stats,
                                                               struct weft_worker_stats *workers,
                                                               int capacity)
{
    struct weft_worker_stats elsewhere = {0};
    const struct worker *worker = fiber->worker;
    struct weft_worker_stats *home =
        worker && worker->index < capacity ? &workers[worker->index] : &elsewhere;

    stats->fibers++;
    switch (weft_fiber_state(fiber)) {
    case WEFT_FIBER_READY:
        stats->ready++;
        home->queued += !fiber->movable;
        break;
    case WEFT_FIBER_RUNNING:
        stats->running++;
        home->fiber = fiber->coro.id;
        break;
    default:
        stats->parked++;
        home->parked++;
    }
}

int weft_snapshot(struct weft_stats *stats, struct weft_worker_stats *workers, int capacity)
{
    if (!runtime_hold())
        return errno_result(ESRCH);
    *stats = (struct weft_stats){.workers = runtime.worker_count};
    for (int i = 0; i < stats->workers && i < capacity; i++) {
        size_t shared = runtime.workers[i].shared_count;
        workers[i] = (struct weft_worker_stats){.asleep = runtime.workers[i].rest != WORKER_AWAKE,
                                                .queued = shared,
                                                .stealable = shared};
    }
    spin_lock(&runtime.lock);
    list_for_each (link, &runtime.fibers)
        count_fiber(container_of(link, weft_fiber, all), stats, workers, capacity);
    spin_unlock(&runtime.lock);
    runtime_release();
    return 0;
}
