/* Helpers that block or watch whole threads. They go straight to the kernel, past the runtime. */
#pragma once

#include <expect.h>

/* How long a test waits for something that should happen at once. The machine may be busy. */
#define PATIENCE_MS (test_is_instrumented() ? 9000 : 4000)

/* Milliseconds by CLOCK_MONOTONIC, and of CPU time that the whole process has used. */
double clock_ms(void);
double cpu_ms(void);

/* Keeps the calling thread, and so its worker, from doing anything else for a time. */
void block_thread(double milliseconds);

/* Blocks the thread until the counter reaches `value`. `event` says what that would mean. */
#define block_until(counter, value, event) block_until_at(HERE, counter, value, event)
void block_until_at(const char *file, int line, atomic_int *counter, int value, const char *event);

/* True for `count` rounds, but for no more than half a second after the first was asked for. A loop
 * that needs two threads to take turns is slow on a busy machine. */
bool more_rounds(int round, int count);

/* Blocks until every other thread sleeps in the kernel. */
void until_others_sleep(void);

/* Watches the other threads for a time. They must use no CPU time, and must not keep waking up.
 * `when` names the situation in the message. */
#define expect_idle(when) expect_idle_at(HERE, when)
void expect_idle_at(const char *file, int line, const char *when);
