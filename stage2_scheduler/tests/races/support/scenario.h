/* Helpers for scenarios. A scenario uses public calls only, so it holds for any scheduler. */
#pragma once

#include <fibers.h>
#include <pthread.h>
#include <stdatomic.h>
#include <weft/scope.h>

/* wait_holding_thread blocks the whole thread until a let_thread_go. The worker can then run
 * nothing else, so a wake-up that another worker misses becomes a deadlock. */
void wait_holding_thread(void);
void let_thread_go(void);

/* These give up the CPU but not the worker: for one turn, or until no other thread can run. */
void let_others_run(void);
void hold_thread_until_all_wait(void);

/* A thread that is not a worker. */
pthread_t start_thread(void *(*fn)(void *), void *arg);

/* Asserts that a call returned -1 with one of two errors. */
void assert_failed_with(long result, int one, int other);
