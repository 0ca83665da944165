/* What the scheduler's basic steps cost, on one worker. With any argument: what a channel costs
 * between two workers. */
#include <bench.h>
#include <weft/channel.h>
#include <weft/fiber.h>

static __attribute__((noinline)) void yield_often(void *count)
{
    for (long i = *(long *)count; i > 0; i--)
        weft_yield();
}

/* The two fibers call weft_yield from different places, so the CPU mispredicts each return. */
static void take_turns_with(void (*fn)(void *), long count)
{
    long each = count / 2;
    weft_fiber *other = weft_spawn(fn, &each);
    for (long i = 0; i < each; i++)
        weft_yield();
    weft_join(other);
}

static void yields(long count)
{
    take_turns_with(yield_often, count);
}

/* Here they run the same code, as the fibers of a server do. */
static void yields_in_one_place(long count)
{
    long each = count / 2;
    weft_fiber *other = weft_spawn(yield_often, &each);
    yield_often(&each);
    weft_join(other);
}

/* The division leaves the "inexact" flag set in one fiber's floating-point status alone. This is
 * timed first, while the flag is still clear in the other. */
static void divide_and_yield(void *count)
{
    static volatile double quotient = 1;
    quotient = quotient / 3;
    yield_often(count);
}

static void yields_after_division(long count)
{
    take_turns_with(divide_and_yield, count);
}

static void nothing(void *arg)
{
    (void)arg;
}

/* In batches of 100, so that the stacks come from the pool. */
static void spawns(long count)
{
    struct weft_fiber_options detached = {.detached = true};
    for (long i = 1; i <= count; i++) {
        weft_spawn_with(nothing, NULL, &detached);
        if (i % 100 == 0)
            weft_yield();
    }
}

static weft_channel *there, *back;

static void send_back(void *count)
{
    for (long i = *(long *)count, value; i > 0; i--) {
        weft_channel_receive(there, &value);
        weft_channel_send(back, &value);
    }
}

static void round_trips(long count)
{
    struct weft_fiber_options last = {.pinned = true, .worker = weft_worker_count() - 1};
    weft_fiber *other = weft_spawn_with(send_back, &count, &last);
    for (long i = 0, value; i < count; i++) {
        weft_channel_send(there, &i);
        weft_channel_receive(back, &value);
    }
    weft_join(other);
}

static void measure(void *arg)
{
    (void)arg;
    bench_time("yield-after-division/weft", yields_after_division, 100000);
    bench_time("yield/weft", yields, 100000);
    bench_time("yield-in-one-place/weft", yields_in_one_place, 100000);
    bench_time("spawn/weft", spawns, 25000);
    bench_time("channel/weft", round_trips, 25000);
}

static void measure_two_workers(void *arg)
{
    (void)arg;
    bench_time("channel-two-workers/weft", round_trips, 5000);
}

int main(int argc, char **argv)
{
    (void)argv;
    there = weft_channel_create(sizeof(long), 0);
    back = weft_channel_create(sizeof(long), 0);
    if (!there || !back)
        return 1;
    return (argc > 1 ? weft_run(2, measure_two_workers, NULL) : weft_run(1, measure, NULL)) < 0;
}
