/* The inside of stage 3. */
#pragma once

#include "../../stage2_scheduler/mini/scheduler.h"

#include <weft/deadline.h>
#include <weft/io.h>

enum { DESCRIPTORS_MAX = 65536 };

/* The fibers that wait for a descriptor, found by its number. */
extern struct descriptor {
    pthread_mutex_t lock;
    struct wait_queue waiters;
} descriptors[DESCRIPTORS_MAX];

/* poller.c. Waits until something happens on a descriptor that the caller has just found not ready.
 * The caller must then try its system call again. Returns 0, or -1 with errno. */
int descriptor_wait(int fd);

/* timer.c. Wakes the fibers whose time has come. Returns how many ms the worker may sleep. */
int timers_fire(struct worker *worker);
