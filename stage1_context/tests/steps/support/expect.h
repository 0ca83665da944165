/* How the tests of the steps say what they expect.
 *
 * These tests know the runtime only through its interface. The comment above each says what it
 * tries, and a failure says what it saw instead. Each test runs in a process of its own.
 */
#pragma once

#include <harness.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

/* Fails the test with a message, as for printf, unless the condition holds. */
#define expect(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))

/* Fails the test unless two numbers are equal. `what` names the number in the message. */
#define expect_equal(what, seen, expected) expect_equal_at(HERE, what, seen, expected)

/* Fails the test unless the call returns `expected`. */
#define expect_result(call, expected) expect_result_at(HERE, #call, call, expected)

/* Fails the test unless the call returns NULL and sets errno to `error`. For a call that returns
 * -1, there is assert_fails. */
#define expect_null(call, error) expect_null_at(HERE, #call, call, error)

/* Fails the test unless two strings are equal. Either may be NULL. */
#define expect_text(what, seen, expected) expect_text_at(HERE, what, seen, expected)

/* The order of events: `note` adds a word to a list, and expect_notes compares the list, with ", "
 * between its words, and empties it. */
void note(const char *word);
#define expect_notes(expected) expect_text_at(HERE, "the order of events", take_notes(), expected)

/* Runs `body` in a child process, which must print a line and call abort. `mistake` says what the
 * body does wrong. */
#define expect_stop(mistake, body) expect_stop_at(HERE, mistake, body)

/* Runs an example of the course, such as "stage1/nested", which must succeed. Returns its output.
 */
const char *run_example(const char *command);

/* Calls `round` many times, and fails if the process keeps growing. A cache that fills once is
 * allowed. `what` says what one round does. */
#define expect_no_leak(what, round, rounds) expect_no_leak_at(HERE, what, round, rounds)

/* What the process has now. Memory is in bytes. */
struct usage {
    long heap;     /* from malloc */
    long mapped;   /* address space */
    long resident; /* pages that really take memory */
    long descriptors;
};
struct usage usage_now(void);

/* Lets the process map only `extra` more bytes. With 0, it also takes all that malloc has left.
 * Call restore_memory before any `expect`, because a failure needs memory for its message. */
void limit_memory(size_t extra);
void restore_memory(void);

/* Lets the process open no more descriptors, and lifts that limit again. */
void limit_descriptors(void);
void restore_descriptors(void);

/* Fills memory with bytes that depend on the seed and the position, and checks them later. The
 * check returns the offset of the first wrong byte, or -1. */
void fill_pattern(void *memory, size_t size, unsigned seed);
long pattern_differs(const void *memory, size_t size, unsigned seed);

pthread_t start_thread(void *(*fn)(void *), void *arg);
const char *error_name(int error);

/* For functions that take a number in their `void *` argument. */
#define AS_ARG(number) ((void *)(intptr_t)(number))
#define AS_NUMBER(arg) ((int)(intptr_t)(arg))

/* A function for a coroutine or fiber that ends at once. */
void do_nothing(void *arg);

/* `count`, or a tenth of it under a sanitizer or Valgrind, which are slow. */
int scaled(int count);

/* The functions behind the macros. */
#define HERE __FILE__, __LINE__
#define fail_at(file, line, ...) _ck_assert_failed(file, line, "", __VA_ARGS__)
void expect_equal_at(const char *file, int line, const char *what, long seen, long expected);
void expect_result_at(const char *file, int line, const char *call, long seen, long expected);
void expect_null_at(const char *file, int line, const char *call, const void *seen, int error);
void expect_text_at(const char *file, int line, const char *what, const char *seen,
                    const char *expected);
void expect_stop_at(const char *file, int line, const char *mistake, void (*body)(void));
void expect_no_leak_at(const char *file, int line, const char *what, void (*round)(void),
                       int rounds);
const char *take_notes(void);
