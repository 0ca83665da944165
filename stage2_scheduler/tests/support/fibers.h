/* Tests that run on fibers. */
#pragma once

#include <harness.h>
#include <weft/fiber.h>

/* Defines a test whose body is the first fiber of a run: FIBER_TEST(name, 2) { ... } */
#define FIBER_TEST(name, workers)                                                                  \
    static void fiber_test_##name(void);                                                           \
    TEST(name)                                                                                     \
    {                                                                                              \
        run_on_fibers(workers, fiber_test_##name);                                                 \
    }                                                                                              \
    static void fiber_test_##name(void)

enum { LAB_SECONDS = 3 };

/* Like FIBER_TEST, for a test in which a likely mistake hangs. */
#define LAB_TEST(name, workers)                                                                    \
    static void lab_test_##name(void);                                                             \
    TEST_WITH_LIMIT(name, LAB_SECONDS)                                                             \
    {                                                                                              \
        run_on_fibers(workers, lab_test_##name);                                                   \
    }                                                                                              \
    static void lab_test_##name(void)

/* Runs `body` as the first fiber, and asserts that it and the run reached their end. */
void run_on_fibers(int workers, void (*body)(void));

/* Asserts that `body`, run on a fiber, stops the program with `message`. */
void assert_fiber_panics(void (*body)(void), const char *message);

/* These assert that they succeed. */
weft_fiber *spawn(void (*fn)(void *), void *arg);
weft_fiber *spawn_on(int worker, void (*fn)(void *), void *arg);
weft_fiber *spawn_migratable(void (*fn)(void *), void *arg);
void join(weft_fiber *fiber);

/* Yields until `fiber` is parked. */
void until_parked(weft_fiber *fiber);

/* The order in which things happened: one call appends a mark, the other returns them all. */
void mark_step(char mark);
const char *marked_steps(void);
