/* Figures about a run. Nothing is counted while fibers run, so asking costs a walk over them. */
#include "inspect.h"

#include <sys/mman.h>
#include <weft/inspect.h>
#include <weft/internal/sized.h>

/* It reads fields that belong to other threads. A stale value only misplaces one fiber. */
static RACY void count_fiber(const weft_fiber *fiber, struct weft_stats *stats,
                             struct weft_worker_stats *home)
{
    stats->fibers++;
    switch (weft_fiber_state(fiber)) {
    case WEFT_FIBER_READY:
        stats->ready++;
        home->queued++;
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

int weft_snapshot_sized(struct weft_stats *out, struct weft_worker_stats *workers_out, int capacity,
                        size_t stats_size, size_t worker_size)
{
    if (!runtime_hold())
        return errno_result(ESRCH);
    struct weft_stats stats = {.workers = runtime.worker_count};
    struct weft_worker_stats workers[stats.workers];
    for (int i = 0; i < stats.workers; i++) {
        struct worker *worker = &runtime.workers[i];
        spin_lock(&worker->lock);
        workers[i] = (struct weft_worker_stats){.asleep = worker->state != WORKER_AWAKE,
                                                .stealable = worker->shared_count};
        list_for_each (link, &worker->fibers)
            count_fiber(container_of(link, weft_fiber, sibling), &stats, &workers[i]);
        spin_unlock(&worker->lock);
    }
    runtime_release();

    sized_write(out, stats_size, &stats, sizeof stats);
    for (int i = 0; i < stats.workers && i < capacity; i++)
        sized_write((char *)workers_out + i * worker_size, worker_size, &workers[i],
                    sizeof *workers);
    return 0;
}

/* The kernel gives a stack a page when it is first touched, so the lowest one marks the peak. */
RACY size_t weft_stack_peak(const weft_fiber *fiber)
{
    unsigned char resident[256];
    size_t page = getpagesize(), pages = fiber->coro.stack->size / page;
    for (size_t first = 0; first < pages; first += sizeof resident) {
        size_t count = pages - first < sizeof resident ? pages - first : sizeof resident;
        if (mincore(fiber->coro.stack->base + first * page, count * page, resident) < 0)
            break;
        for (size_t i = 0; i < count; i++)
            if (resident[i] & 1)
                return (pages - first - i) * page;
    }
    return fiber->coro.stack->size;
}

/* Drops the pages that the stack's last fiber touched: all those below the first frame. */
void forget_stack_use(weft_fiber *fiber)
{
    size_t page = getpagesize(),
           unused = (char *)fiber->coro.context.saved - fiber->coro.stack->base;
#ifndef ASM_SWITCH
    unused -= 256; /* makecontext writes a few words below the context */
#endif
    madvise(fiber->coro.stack->base, unused / page * page, MADV_DONTNEED);
}
