/* Step 4.1: the hooked sleeps on an exact clock. */
#include <on_time.h>
#include <time.h>

/* A fiber calls sleep, usleep and nanosleep with times from milliseconds to days.
 * Expected: Each ends on time. */
FIBER_TEST(hooked_sleeps_end_on_time, 1)
{
    weft_time start = weft_now();
    expect_result(sleep(300000), 0);
    expect_on_time("sleep(300000)", start + 300000 * WEFT_SECOND);
    start = weft_now();
    expect_result(usleep(4000000000), 0);
    expect_on_time("usleep(4000000000)", start + 4000 * WEFT_SECOND);
    start = weft_now();
    expect_result(usleep(2500), 0);
    expect_on_time("usleep(2500)", start + 2500 * WEFT_US);
    start = weft_now();
    expect_result(nanosleep(&(struct timespec){7, 999999999}, NULL), 0);
    expect_on_time("nanosleep for 8 s less 1 ns", start + 8 * WEFT_SECOND - 1);
}
