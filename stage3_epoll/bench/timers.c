/* Adding and cancelling one timer while many others are pending. */
#include <bench.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/fiber.h>
#include <weft/timer.h>

enum { FEWEST = 1000, MOST = 1000000, COUNT = 25000 };
static weft_timer *pending[MOST];
static weft_time delays[COUNT]; /* drawn beforehand, so that random() is not measured */

static void never(void *arg)
{
    (void)arg;
    errx(1, "a timer fired an hour early");
}

static weft_time some_delay(void)
{
    return 3600 * WEFT_SECOND + random() % 3600000 * WEFT_MS;
}

static weft_timer *set(weft_timer *timer, weft_time delay)
{
    if (!timer || weft_timer_set(timer, delay, 0) < 0)
        err(1, "cannot set a timer");
    return timer;
}

static void new_timers(long count)
{
    while (count-- > 0)
        weft_timer_destroy(set(weft_timer_create(never, NULL), delays[count]));
}

static void one_timer(long count)
{
    weft_timer *timer = weft_timer_create(never, NULL);
    while (count-- > 0)
        weft_timer_cancel(set(timer, delays[count]));
    weft_timer_destroy(timer);
}

static void measure(void *arg)
{
    for (int i = 0; i < COUNT; i++)
        delays[i] = some_delay();
    for (int count = 0, goal = FEWEST; goal <= MOST; goal *= 10) {
        for (; count < goal; count++)
            pending[count] = set(weft_timer_create(never, arg), some_delay());
        char name[64];
        snprintf(name, sizeof name, goal == FEWEST ? "timer/weft" : "timer/weft-%d-pending", count);
        bench_time(name, new_timers, COUNT);
        if (goal == FEWEST)
            bench_time("timer-reused/weft", one_timer, COUNT);
    }
    for (int i = 0; i < MOST; i++)
        weft_timer_destroy(pending[i]);
}

int main(void)
{
    return weft_run(1, measure, NULL) < 0;
}
