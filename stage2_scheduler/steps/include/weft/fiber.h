/* Fibers: coroutines that a scheduler runs on a few threads, which are called workers.
 *
 * A call that "waits" lets other fibers run on the worker, and takes no CPU time and no turns until
 * its wait is over. Only a fiber may make such a call. A coroutine that a fiber has resumed may
 * not. From step 3.4 on, such a call can also fail with ETIMEDOUT.
 */
#pragma once

/* ---- Step 2.1: fibers on one thread. `workers` is 1. ----
 *
 * On one worker, fibers that are ready run in the order in which they became ready. A fiber runs
 * until it yields, waits or ends. Each has a stack of WEFT_STACK_DEFAULT bytes. Each has its own
 * errno: what other fibers do during a weft_yield does not change it.
 */

typedef struct weft_fiber weft_fiber;

/* Runs fn(arg) as the first fiber, on the calling thread. Returns 0 once every fiber has ended, the
 * detached ones too. It can then be called again. If it fails, no fiber has run.
 * Errors: EINVAL (`fn` is NULL), EBUSY (it is already running), ENOMEM, and the error of any system
 * call that it needs in order to start, such as EMFILE from stage 3 on. */
int weft_run(int workers, void (*fn)(void *), void *arg);

/* Makes a fiber that is ready to run fn(arg). The caller goes on running. Every fiber must be
 * either joined or detached, once.
 * Errors: EINVAL (`fn` is NULL), ESRCH (weft_run is not running), ENOMEM (also above a limit of
 * your choice, which is 30,000 fibers at least). */
weft_fiber *weft_spawn(void (*fn)(void *), void *arg);

/* Lets the fibers that are ready on this worker run first. Returns 0. */
int weft_yield(void);

/* Waits until the fiber has ended, if it has not yet, and frees it. Returns 0. If the wait fails,
 * the fiber must still be joined or detached. */
int weft_join(weft_fiber *fiber);

/* Nobody will join this fiber: it is freed when it ends, or now if it has ended. Returns 0. */
int weft_detach(weft_fiber *fiber);

/* The calling fiber, or NULL outside one. */
weft_fiber *weft_self(void);

/* ---- Step 2.2: waiting, still on one thread. See <weft/sync.h> and <weft/channel.h> too. ---- */

/* Waits until weft_wake is called for this fiber, and returns 0. Nothing else makes it return 0. A
 * wake that comes first is kept, so that the next weft_park returns at once. Several wakes that
 * come before one weft_park count as one. */
int weft_park(void);

/* Ends a weft_park, and no other kind of wait. The caller goes on running. The fiber may be in any
 * state, but must not have been freed. */
void weft_wake(weft_fiber *fiber);

/* ---- Step 2.3: several workers ----
 *
 * weft_run now runs fibers on `workers` threads at the same time; 0 means one for each CPU that the
 * process may use. The calling thread is worker 0, and runs the first fiber. The other threads have
 * ended when weft_run returns. More errors: EINVAL (`workers` is negative or above
 * WEFT_WORKERS_MAX), EAGAIN (no more threads).
 *
 * A fiber stays on the worker where it first ran. A fiber that has not run yet is started by a
 * worker that has nothing else to do, if there is one, even when the fiber that spawned it never
 * yields.
 *
 * Every call of this stage works between fibers of different workers. While weft_run is running,
 * a thread that is no worker may call weft_wake too. What a fiber wrote before a spawn, wake,
 * unlock, send, close or its own end is visible to the fiber that can go on because of it.
 *
 * Not asked for: weft_spawn from a thread that is no worker. It may work, or fail with ESRCH.
 */

#define WEFT_WORKERS_MAX 256

/* The calling thread's worker number, from 0, or -1 if it is not a worker. */
int weft_worker_index(void);

/* How many workers there are, or 0 if weft_run is not running. Any thread may ask. */
int weft_worker_count(void);

/* ---- Step 2.4: stealing, and idle workers that sleep ----
 *
 * A worker that has nothing to do sleeps in the kernel. It uses no CPU time, and does not wake up
 * from time to time to look. Yet no wake-up is lost. A worker wakes when a fiber of its own becomes
 * ready, and when the run ends. No worker goes on sleeping while a fiber that has not run yet waits
 * for a busy worker, however many such fibers were spawned at once.
 */
