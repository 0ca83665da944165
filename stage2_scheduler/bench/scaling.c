/* How much faster two workers finish migratable fibers that only compute and yield. */
#include <bench.h>
#include <stdlib.h>
#include <weft/fiber.h>

enum { FIBERS = 64, SLICES = 100, STEPS = 20000 };

static void compute(void *arg)
{
    (void)arg;
    volatile unsigned result = 1; /* so that the loop is not optimised away */
    for (int slice = 0; slice < SLICES; slice++) {
        unsigned seed = result;
        for (int step = 0; step < STEPS; step++)
            seed = seed * seed + 1;
        result = seed;
        weft_yield();
    }
}

static void start(void *arg)
{
    struct weft_fiber_options options = {.detached = true, .migratable = true};
    for (int i = 0; i < FIBERS; i++)
        if (!weft_spawn_with(compute, arg, &options))
            exit(1);
}

static double time_on(int workers)
{
    double began = bench_now();
    if (weft_run(workers, start, NULL) < 0)
        exit(1);
    return bench_now() - began;
}

static double speed_up(void *arg)
{
    (void)arg;
    return time_on(1) / time_on(2);
}

int main(void)
{
    bench_sample("scaling/two-workers", "times", speed_up, NULL);
    return 0;
}
