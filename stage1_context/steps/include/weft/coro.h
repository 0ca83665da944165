/* Coroutines: functions with a stack of their own, which can stop halfway and go on later.
 *
 * Two rules hold in every header of the course. A call that fails returns -1 or NULL, sets errno,
 * and keeps nothing that it had allocated. "Stops the program" means that it prints a line on
 * stderr that says what was wrong, and calls abort.
 */
#pragma once

#include <stddef.h>

/* ---- Step 1.1: coroutines. Only main resumes them. ---- */

#define WEFT_STACK_DEFAULT ((size_t)128 << 10)

typedef struct weft_coro weft_coro;

enum weft_coro_state {
    WEFT_CORO_NEW,       /* never resumed */
    WEFT_CORO_RUNNING,   /* on a CPU now */
    WEFT_CORO_WAITING,   /* has resumed another, which has not yet yielded or ended (step 1.2) */
    WEFT_CORO_SUSPENDED, /* has yielded */
    WEFT_CORO_DONE,      /* its function has returned */
};

/* Makes a coroutine that will run fn(arg), but does not run it. Its stack has `stack_size` bytes or
 * more, of which the runtime may use 4 KiB for itself. A size of 0 means WEFT_STACK_DEFAULT.
 * Errors: EINVAL (`fn` is NULL), ENOMEM. */
weft_coro *weft_coro_create(void (*fn)(void *), void *arg, size_t stack_size);

/* Runs a new or suspended coroutine until it yields or its function returns. */
void weft_coro_resume(weft_coro *coro);

/* Suspends the running coroutine, and goes back to whoever resumed it last. */
void weft_coro_yield(void);

/* Frees a coroutine that is new, suspended or done, and its stack. A suspended one does not run
 * again. NULL is ignored. */
void weft_coro_destroy(weft_coro *coro);

/* The running coroutine, or NULL on a thread's own stack. */
weft_coro *weft_coro_self(void);

enum weft_coro_state weft_coro_state(const weft_coro *coro);

/* ---- Step 1.2: nested resumes ----
 *
 * A coroutine may resume another, to any depth. Its resumer need not be the same each time.
 * Several threads may each run coroutines of their own at the same time.
 *
 * These mistakes stop the program: to resume a coroutine that is running, waiting or done; to
 * destroy one that is running or waiting; to yield when no coroutine runs.
 */

/* ---- Step 1.3: guarded stacks ----
 *
 * A coroutine that uses more stack than it has gets SIGSEGV before it changes any other memory.
 * Only the pages of a stack that were touched take memory. Destroying coroutines gives their memory
 * and their mappings back, or keeps up to 1,024 stacks for reuse.
 *
 * `stack_size` may be any number. One below WEFT_STACK_MIN is raised to it, and one above
 * WEFT_STACK_MAX fails with EINVAL.
 */

#define WEFT_STACK_MIN ((size_t)16 << 10)
#define WEFT_STACK_MAX ((size_t)1 << 30)

/* ---- Step 1.4: the switch in assembly ----
 *
 * weft_coro_resume and weft_coro_yield make no system call. To their callers they are ordinary
 * calls: each keeps every register that the calling convention tells a function to keep. That
 * includes the floating-point rounding mode, so each coroutine has its own. A coroutine's function
 * starts on a stack that is aligned as the convention asks, with usable floating-point modes: those
 * of its creator, or the default ones.
 */
