/* For the tests that grade the labs: a hang ends soon, and a failure says what was tried. */
#pragma once

#include <fake_clock.h>
#include <weft/deadline.h>

/* FAKE_CLOCK_TEST with a short limit. */
#define CLOCKED_LAB_TEST(name)                                                                     \
    static void clocked_##name(void);                                                              \
    TEST_WITH_LIMIT(name, 3)                                                                       \
    {                                                                                              \
        fake_clock_start();                                                                        \
        run_on_fibers(1, clocked_##name);                                                          \
    }                                                                                              \
    static void clocked_##name(void)

/* Asserts that a call gives `expected` or, if that is minus an error, -1 with that errno. */
#define assert_gives(call, expected) assert_gives_at(__FILE__, __LINE__, #call, call, expected)
void assert_gives_at(const char *file, int line, const char *call, long result, long expected);

/* Asserts that the fake clock shows from `least` to `most` milliseconds, as `event` happens. */
#define assert_clock(event, least, most) assert_clock_at(__FILE__, __LINE__, event, least, most)
void assert_clock_at(const char *file, int line, const char *event, long least, long most);

/* Has another fiber call action(arg) when that many milliseconds have passed. */
void act_after(int milliseconds, void (*action)(int), int arg);

/* Actions. The first writes "x". */
void put_byte(int fd);
void hang_up(int fd);
void raise_signal(int signo);

/* Installs a handler that does nothing, with these sa_flags. Skips the test under TSan. */
void catch_signal(int signo, int flags);
