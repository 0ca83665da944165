/* A recurring timer that stops itself. The run ends when no fiber and no timer is left. */
#include <err.h>
#include <stdio.h>
#include <weft/fiber.h>
#include <weft/timer.h>

static weft_timer *timer;

static void tick(void *count)
{
    printf("tick %d\n", ++*(int *)count);
    if (*(int *)count == 3)
        weft_timer_destroy(timer);
}

static void start(void *count)
{
    timer = weft_timer_create(tick, count);
    if (!timer || weft_timer_set(timer, 20 * WEFT_MS, 20 * WEFT_MS) < 0)
        err(1, "cannot set the timer");
}

int main(void)
{
    int count = 0;
    if (weft_run(1, start, &count) < 0)
        err(1, "weft_run");
    return 0;
}
