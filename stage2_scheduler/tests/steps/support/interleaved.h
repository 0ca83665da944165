/* Helpers for scenarios, the tests that the interleaver runs.
 *
 * The interleaver runs a scenario hundreds of times, and lets the threads take turns in another
 * order each time. Time is virtual: a wait of a millisecond can end at any point, and one of a
 * second ends only when every thread waits. The plain variables of a scenario have no lock on
 * purpose. If the runtime does not make a write visible as it promises, a data race is reported.
 */
#pragma once

#include <on_fibers.h>

/* Blocks the thread, and so its worker, until report_event has been called. `event` says what that
 * would mean. A lost wake-up shows here, because this worker cannot come to help. */
#define block_for_event(event) block_for_event_at(HERE, event)
void block_for_event_at(const char *file, int line, const char *event);
void report_event(void);

/* A fiber's function that calls report_event. */
void reporting_fiber(void *arg);

/* Spawns a fiber and blocks this thread until the fiber has started, so it is on another worker. */
weft_fiber *start_elsewhere(void (*fn)(void *), void *arg);

/* Blocks the thread for a virtual time. From one second on, all other threads then wait too. */
void pass_seconds(long seconds);
