/* The memory of a million parked fibers, each with a guard, and what is left once they have ended.
 * It needs 4.5 GiB, and Linux 6.13 for so many guards; with less it reports how many it got. */
#include <bench.h>
#include <stdio.h>
#include <weft/fiber.h>
#include <weft/sync.h>

enum { FIBERS = 1000000 };

static weft_waitgroup *gate;
static long before;

static long memory(void)
{
    return bench_resident_bytes() + bench_page_table_bytes();
}

static void wait_at_gate(void *arg)
{
    (void)arg;
    weft_waitgroup_wait(gate);
}

static void fill(void *arg)
{
    struct weft_fiber_options detached = {.detached = true};
    long count = 0;
    weft_waitgroup_add(gate, 1);
    while (count < FIBERS && weft_spawn_with(wait_at_gate, arg, &detached))
        count++;
    weft_yield();
    printf("# %ld fibers are parked\n", count);
    bench_report("million/each", "KiB", &(double){(double)(memory() - before) / 1024 / count}, 1);
    weft_waitgroup_done(gate);
}

int main(void)
{
    gate = weft_waitgroup_create();
    before = memory();
    if (!gate || weft_run(1, fill, NULL) < 0)
        return 1;
    bench_report("million/left-afterwards", "MiB", &(double){(double)(memory() - before) / 1048576},
                 1);
    return 0;
}
