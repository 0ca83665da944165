/* The price of staying put. Eight fibers start on worker 0, and only then is worker 1 free. Fibers
 * that have run stay where they are, unless they are migratable. */
#include <stdatomic.h>
#include <stdio.h>
#include <weft/clock.h>
#include <weft/fiber.h>

enum { FIBERS = 8, SLICES = 25 };

static atomic_int slices_on[2];
static atomic_bool worker_1_busy, all_started;

static void keep_worker_1_busy(void *arg)
{
    (void)arg;
    worker_1_busy = true;
    while (!all_started)
        continue;
}

static void compute(void *arg)
{
    (void)arg;
    for (int slice = 0; slice < SLICES; slice++) {
        weft_yield();
        for (weft_time end = weft_after(WEFT_MS); weft_now() < end;)
            continue;
        slices_on[weft_worker_index()]++;
    }
}

static void start(void *options)
{
    struct weft_fiber_options on_1 = {.detached = true, .pinned = true, .worker = 1};
    if (!weft_spawn_with(keep_worker_1_busy, NULL, &on_1))
        return;
    while (!worker_1_busy)
        continue;
    for (int i = 0; i < FIBERS; i++)
        weft_spawn_with(compute, NULL, options);
    weft_yield(); /* each of them runs to its first yield */
    all_started = true;
}

int main(void)
{
    for (int migratable = 0; migratable <= 1; migratable++) {
        struct weft_fiber_options options = {.detached = true, .migratable = migratable};
        slices_on[0] = slices_on[1] = 0;
        worker_1_busy = all_started = false;
        weft_time began = weft_now();
        if (weft_run(2, start, &options) < 0) {
            perror("weft_run");
            return 1;
        }
        printf("%-10s worker 0 ran %3d slices, worker 1 ran %3d, in %d ms\n",
               migratable ? "migratable" : "default", slices_on[0], slices_on[1],
               (int)((weft_now() - began) / WEFT_MS));
    }
    return 0;
}
