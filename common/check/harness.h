/* The test harness of every stage, on top of Check.
 *
 * Each test runs in a process of its own, under a time limit, from the project's top folder.
 * When it ends, so does every process that it started. Assert with Check's ck_assert family.
 */
#pragma once

#include <check.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

enum { TEST_DEFAULT_SECONDS = 10 };

/* Defines a test: TEST(name) { ... }. `make test TEST=name` runs it alone. */
#define TEST(name) TEST_WITH_LIMIT(name, TEST_DEFAULT_SECONDS)

#define TEST_WITH_LIMIT(name, seconds)                                                             \
    static void test_##name(void);                                                                 \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        test_add(#name, test_##name, __FILE__, __LINE__, seconds);                                 \
    }                                                                                              \
    static void test_##name(void)

void test_add(const char *name, void (*body)(void), const char *file, int line, int seconds);

/* Ends the test as skipped: it neither passed nor failed. The report gives the reason. */
_Noreturn void skip_test(const char *reason);

/* Ends the test as passed, from a place that cannot return, such as a fiber beside a server. */
_Noreturn void pass_test(void);

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Asserts that a call returns -1 and sets errno to `expected`. */
#define assert_fails(call, expected) assert_fails_at(__FILE__, __LINE__, #call, call, expected)
void assert_fails_at(const char *file, int line, const char *call, long result, int expected);

/* Asserts that `text` contains `part`. */
#define assert_contains(text, part) assert_contains_at(__FILE__, __LINE__, text, part)
void assert_contains_at(const char *file, int line, const char *text, const char *part);

/* True under a sanitizer or Valgrind, which are slow and take over the address space. */
bool test_is_instrumented(void);
bool under_tsan(void); /* true under ThreadSanitizer alone */

/* A folder for this test's files, removed when the test has ended. */
const char *test_dir(void);

/* Seeded pseudo-random numbers below `bound`. */
unsigned test_random(unsigned *state, unsigned bound);

/* Sockets, all blocking and on loopback. */
void socket_pair(int ends[2]);
void tcp_pair(int ends[2]);
int tcp_listen(int *port);
int tcp_connect(int port);

/* How a process ended. `status` is its exit status, or 128 plus the signal that killed it.
 * `output` is its stdout and stderr together, and lasts until the test ends. */
struct outcome {
    int status;
    const char *output;
};

/* Runs a shell command to its end. In it, $TEST_BUILD is the build folder. */
struct outcome run_command(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Runs `body` in a child process, for code that must crash or stop the program. */
struct outcome run_function(void (*body)(void));

/* Asserts that `body` stops the program with a message that contains `message`. */
void assert_panics(void (*body)(void), const char *message);

struct server {
    pid_t pid;
    int port;
    char log[256]; /* the file that holds its output */
};

/* Starts a command that listens, and waits for it to print "127.0.0.1:PORT". */
struct server server_start(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sends the server a signal and waits for it to end. */
struct outcome server_stop(struct server *server, int signo);
