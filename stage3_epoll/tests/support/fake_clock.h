/* Tests on a clock that they control. */
#pragma once

#include <fibers.h>
#include <weft/clock.h>

/* Defines a test that runs on one worker and the fake clock. Time stands still while any fiber can
 * run, then jumps to the next timer. So an hour's sleep takes no time, and a test can assert
 * exactly when something happened. */
#define FAKE_CLOCK_TEST(name)                                                                      \
    static void fake_clock_test_##name(void);                                                      \
    TEST(name)                                                                                     \
    {                                                                                              \
        fake_clock_start();                                                                        \
        run_on_fibers(1, fake_clock_test_##name);                                                  \
    }                                                                                              \
    static void fake_clock_test_##name(void)

void fake_clock_start(void);

/* Moves the clock without letting anything else run, as a long computation would. */
void fake_clock_advance(weft_time duration);

/* How far the clock has moved since it started. */
weft_time fake_clock_elapsed(void);
