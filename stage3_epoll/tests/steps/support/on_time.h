/* For scenarios, whose virtual clock is exact. */
#pragma once

#include <connections.h>
#include <interleaved.h>

/* Expects that it is now the moment `when`, or very little later. The interleaver can hold threads
 * back for some milliseconds in all. */
#define expect_on_time(what, when) expect_on_time_at(HERE, what, when)

static inline void expect_on_time_at(const char *file, int line, const char *what, weft_time when)
{
    weft_time late = weft_now() - when;
    if (late < 0 || late > 200 * WEFT_MS)
        fail_at(file, line, "%s: expected that it ends on time, but it ended %.3f ms %s", what,
                (double)(late < 0 ? -late : late) / WEFT_MS, late < 0 ? "early" : "late");
}

static inline void sleep_exactly(weft_time duration)
{
    weft_time when = weft_now() + duration;
    expect_result(weft_sleep(duration), 0);
    expect_on_time("a sleep", when);
}
