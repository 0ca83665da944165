/* A pool of threads for work that would block a worker and all its fibers: reading a disk, looking
 * up a host name, a long computation. To "offload" work is to run it on one of these threads. */
#pragma once

#include <weft/api.h>

WEFT_API_BEGIN

/* Threads start when they are needed, and end with weft_run. This is their default limit. */
#define WEFT_OFFLOAD_THREADS 16
#define WEFT_OFFLOAD_THREADS_MAX 1024
#define WEFT_OFFLOAD_QUEUE 65536

/* Runs fn(arg) on a pool thread, with the caller's signal mask, and waits for it. Returns 0, with
 * errno as fn left it. Cancellation and deadlines end the wait only while the job is still queued:
 * once it has started, it is waited for, so `arg` may be on the caller's stack.
 * Fails with EAGAIN if the queue is full or no thread can be started. */
int weft_offload(void (*fn)(void *), void *arg);

/* Sets how many threads the pool may have. Threads that have started stay until the run ends. Any
 * thread may call it. Fails with EINVAL unless `count` is from 1 to WEFT_OFFLOAD_THREADS_MAX. */
int weft_offload_set_threads(int count);

WEFT_API_END
