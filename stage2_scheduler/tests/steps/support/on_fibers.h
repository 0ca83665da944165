/* Helpers for tests that run on fibers. */
#pragma once

#include <expect.h>
#include <weft/channel.h>
#include <weft/fiber.h>
#include <weft/sync.h>

/* Defines a test whose body is the first fiber of a run: FIBER_TEST(name, 2) { ... } */
#define FIBER_TEST(name, workers) TEST_THROUGH(run_on_fibers, name, workers)

/* The same, for a test whose fibers never all end. It is over when its body returns. */
#define ENDLESS_TEST(name, workers) TEST_THROUGH(run_in_background, name, workers)

#define TEST_THROUGH(run, name, workers)                                                           \
    static void body_of_##name(void);                                                              \
    TEST(name)                                                                                     \
    {                                                                                              \
        run(workers, body_of_##name);                                                              \
    }                                                                                              \
    static void body_of_##name(void)

/* Runs `body` as the first fiber, and expects that it and the run reach their end. */
void run_on_fibers(int workers, void (*body)(void));

/* Starts a run on a new thread, and returns when `body`, its first fiber, has returned. */
void run_in_background(int workers, void (*body)(void));

/* The calls of the same names, which must succeed. */
weft_fiber *spawn(void (*fn)(void *), void *arg);
void join(weft_fiber *fiber);
void join_all(weft_fiber **fibers, int count);
weft_mutex *new_mutex(void);

/* A channel of `int` values. */
weft_channel *new_channel(size_t capacity);
void send_number(weft_channel *channel, int number);
int receive_number(weft_channel *channel);

/* Yields a few times. On one worker, every other fiber has then ended or reached a wait. */
void let_others_run(void);

/* Functions for fibers. `word` goes to `note`. */
void note_word(void *word);
void park_once(void *arg);
void park_then_note(void *word);
void set_flag(void *flag); /* an atomic_int */

/* Spawns a fiber and blocks this thread until the fiber has started, so it is on another worker. */
weft_fiber *spawn_elsewhere(void (*fn)(void *), void *arg);
