/* Forcing a race: a rival is a function that runs in the middle of the code under test, where
 * another thread could have. A test has one rival at a time, and it runs at most once. */
#pragma once

#include <fibers.h>

enum { LAB_SECONDS = 3 };

/* Like FIBER_TEST, for a test in which a likely mistake hangs. */
#define LAB_TEST(name, workers)                                                                    \
    static void lab_test_##name(void);                                                             \
    TEST_WITH_LIMIT(name, LAB_SECONDS)                                                             \
    {                                                                                              \
        run_on_fibers(workers, lab_test_##name);                                                   \
    }                                                                                              \
    static void lab_test_##name(void)

/* Like TEST, for one that has a rival. It runs only in a build with synchronization points. */
#ifdef WEFT_SYNC_POINTS
#define RACE_TEST(name) TEST_WITH_LIMIT(name, LAB_SECONDS)
#else
#define RACE_TEST(name) __attribute__((unused)) static void race_test_##name(void)
#endif

/* Runs `rival` when this thread comes to a point about `object`, having passed `skip` of them. A
 * spinlock has a point before it is taken and one after it is dropped. So by counting `skip` up, a
 * test tries each gap in a function without knowing how the function is written. */
void rival_at(const void *object, int skip, void (*rival)(void));

/* Calls the rival off. Returns the name of the point at which it ran, or NULL if it did not. */
const char *rival_end(void);

/* For code that takes no lock. Returns a copy of `object`, and runs `rival` in a signal handler
 * just before the first write to that copy. */
void *rival_before_write(const void *object, size_t size, void (*rival)(void));
