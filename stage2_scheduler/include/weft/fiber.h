/* Fibers: coroutines that a scheduler runs for you. The threads that run them are the "workers".
 *
 * A call fails by returning -1 or NULL and setting errno. Each fiber has its own errno.
 *
 * Where these headers say that a call "waits", the fiber is "parked": it stops until something
 * wakes it, and its worker runs other fibers. Such a call must be made on a fiber. Besides its own
 * errors, it can fail with ECANCELED or ETIMEDOUT (see <weft/scope.h>). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <weft/api.h>

WEFT_API_BEGIN

#define WEFT_WORKERS_MAX 256
#define WEFT_NAME_MAX 31 /* bytes; a longer name is cut */

typedef struct weft_fiber weft_fiber;

/* Runs fn(arg) as the first fiber, on `workers` threads. 0 means one for each CPU that the process
 * may use, which taskset or a container's CPU quota can limit. The calling thread is worker 0, and
 * the first fiber stays on it. Returns 0 once every fiber has ended. It can then be called again.
 * Errors: EINVAL, EBUSY (already running in this process), ENOMEM, EAGAIN (no more threads), EMFILE
 * (a worker may need two descriptors). */
int weft_run(int workers, void (*fn)(void *), void *arg);

/* Zero is the default for every field. */
struct weft_fiber_options {
    const char *name;  /* for messages; copied */
    size_t stack_size; /* see <weft/coro.h> */
    bool detached;     /* see weft_detach; the fiber may be freed before the spawn returns */
    bool pinned;       /* run on `worker` and no other */
    int worker;
    /* A migratable fiber may move to another worker whenever it yields or waits; others stay where
     * they first ran. It must not keep the address of errno or of a thread-local across such a
     * call. */
    bool migratable;
};

/* Makes a fiber that will run fn(arg). Any thread may call it while weft_run is running. The fiber
 * keeps its stack until it has ended and is joined or detached.
 * Errors: ENOMEM, EINVAL (bad options), ESRCH (weft_run is not running). */
weft_fiber *weft_spawn(void (*fn)(void *), void *arg);
WEFT_SIZED weft_fiber *weft_spawn_with(void (*fn)(void *), void *arg,
                                       const struct weft_fiber_options *options);

/* Waits for a fiber to end, and frees it. If the wait fails, the fiber must still be joined or
 * detached. Joining a fiber that has ended is no wait: it cannot fail, and any thread may do it,
 * also after weft_run. */
int weft_join(weft_fiber *fiber);

/* Detaches a fiber: nobody will join it, and it is freed when it ends. Any thread may call it.
 * Returns 0. */
int weft_detach(weft_fiber *fiber);

/* Lets the fibers that are ready on this worker run first. Returns 0. */
int weft_yield(void);

/* Waits until weft_wake is called for this fiber. If weft_wake was called earlier, it returns at
 * once. Several earlier calls count as one. */
int weft_park(void);

/* Ends a weft_park, and no other kind of wait. Any thread may call it. */
void weft_wake(weft_fiber *fiber);

enum weft_fiber_state {
    WEFT_FIBER_READY,   /* it can run, and waits for its turn */
    WEFT_FIBER_RUNNING, /* a worker is running it now */
    WEFT_FIBER_PARKED,  /* it cannot run until something wakes it */
    WEFT_FIBER_DONE,
};

/* The calling fiber, or NULL outside one. */
weft_fiber *weft_self(void);

uint64_t weft_fiber_id(const weft_fiber *fiber);
enum weft_fiber_state weft_fiber_state(const weft_fiber *fiber);

/* A fiber's name, "" if it has none. Control characters in a name become '?'. */
const char *weft_fiber_name(const weft_fiber *fiber);

/* Names the calling fiber. */
void weft_set_name(const char *name);

/* The calling thread's worker number, from 0, or -1 if it is not a worker. */
int weft_worker_index(void);

/* How many workers there are, or 0 outside weft_run. */
int weft_worker_count(void);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

weft_fiber *weft_spawn_with_sized(void (*fn)(void *), void *arg,
                                  const struct weft_fiber_options *options, size_t size);
WEFT_SIZED weft_fiber *weft_spawn_with(void (*fn)(void *), void *arg,
                                       const struct weft_fiber_options *options)
{
    return weft_spawn_with_sized(fn, arg, options, sizeof *options);
}

WEFT_API_END
