/* Setting and cancelling one timer while many others are pending. */
#include <bench.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/fiber.h>
#include <weft/timer.h>

enum { MOST = 1000000 };
static weft_timer *timers[MOST + 1];

static void never(void *arg)
{
    (void)arg;
    errx(1, "a timer fired an hour early");
}

static void set(weft_timer *timer)
{
    weft_time delay = 3600 * WEFT_SECOND + random() % 3600000 * WEFT_MS;
    if (!timer || weft_timer_set(timer, delay, 0) < 0)
        err(1, "cannot set a timer");
}

static void set_and_cancel(long count)
{
    while (count-- > 0) {
        set(timers[MOST]);
        weft_timer_cancel(timers[MOST]);
    }
}

static void measure(void *arg)
{
    timers[MOST] = weft_timer_create(never, arg);
    for (int pending = 0, goal = 1000; goal <= MOST; goal *= 10) {
        for (; pending < goal; pending++) {
            timers[pending] = weft_timer_create(never, arg);
            set(timers[pending]);
        }
        char name[64];
        snprintf(name, sizeof name, goal == 1000 ? "timer/weft" : "timer/weft-%d-pending", pending);
        bench_time(name, set_and_cancel, 200000);
    }
    for (int i = 0; i <= MOST; i++)
        weft_timer_destroy(timers[i]);
}

int main(void)
{
    return weft_run(1, measure, NULL) < 0;
}
