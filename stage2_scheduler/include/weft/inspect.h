/* Looking inside a running program. docs/inspecting.md describes these calls, and the tools that
 * need no call: crash and deadlock reports, the watchdog, traces and replay. */
#pragma once

#include <weft/fiber.h>

WEFT_API_BEGIN

struct weft_worker_stats {
    bool asleep;      /* it has nothing to do */
    uint64_t fiber;   /* the id of the fiber that it runs, or 0 */
    size_t queued;    /* ready fibers that wait for it */
    size_t stealable; /* those among them that another worker may take */
    size_t parked;    /* parked fibers that last ran on it */
};

struct weft_stats {
    int workers;
    size_t fibers; /* those that have not ended: the sum of the next three */
    size_t ready, running, parked;
};

/* Fills in `stats`, and an entry of `workers` for each of the first `capacity` workers. Any thread
 * may call it. The workers do not stop, so the figures are not all from exactly the same moment. It
 * visits every fiber, and spawns wait for it: call it each second, not for each request.
 * Errors: ESRCH (weft_run is not running). */
WEFT_SIZED int weft_snapshot(struct weft_stats *stats, struct weft_worker_stats *workers,
                             int capacity);

/* Writes the state, wait reason, age and backtrace of every fiber to `fd`, as SIGQUIT does to
 * standard error. Any thread may call it. That thread blocks until all is written, which takes tens
 * of milliseconds or more, so a server should call it through weft_offload.
 * Errors: ESRCH (weft_run is not running), EBADF, EIO (not all was written), and those of fork. */
int weft_dump(int fd);

/* The most stack that a fiber has used, in bytes, rounded up to whole pages. It can be asked until
 * the fiber is joined. Stacks are reused, so it may count an earlier fiber's use too, unless the
 * environment has WEFT_STACK_PEAK=1. */
size_t weft_stack_peak(const weft_fiber *fiber);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

int weft_snapshot_sized(struct weft_stats *stats, struct weft_worker_stats *workers, int capacity,
                        size_t stats_size, size_t worker_size);
WEFT_SIZED int weft_snapshot(struct weft_stats *stats, struct weft_worker_stats *workers,
                             int capacity)
{
    return weft_snapshot_sized(stats, workers, capacity, sizeof *stats, sizeof *workers);
}

WEFT_API_END
