/* Step 3.1: sleeps on an exact clock. */
#include <on_time.h>

/* A fiber sleeps for times from half a millisecond to 100 days. Time can pass at any step of the
 * worker.
 * Expected: Each sleep ends on time, and the worker does not wake up again and again before
 * that. */
FIBER_TEST(sleep_ends_on_time, 1)
{
    static const weft_time durations[] = {500 * WEFT_US,   WEFT_MS, 1500 * WEFT_US, 1300 * WEFT_MS,
                                          5 * WEFT_SECOND, HOUR,    2400 * HOUR};
    for (int i = 0; i < COUNT(durations); i++)
        sleep_exactly(durations[i]);
}

static void sleep_three_times(void *arg)
{
    unsigned seed = AS_NUMBER(arg) + 1;
    for (int i = 0; i < 3; i++)
        sleep_exactly((1 + test_random(&seed, 40)) * WEFT_SECOND);
}

/* Twelve fibers sleep for random numbers of seconds, three times each.
 * Expected: Each sleep ends on time. */
FIBER_TEST(many_sleeps_end_on_time, 1)
{
    for (int i = 0; i < 12; i++)
        weft_detach(spawn(sleep_three_times, AS_ARG(i)));
}
