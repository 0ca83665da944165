/* Coroutines: functions that run on a stack of their own, so they can stop halfway and continue
 * later. To "resume" a coroutine is to run it. It "yields" when it stops and lets its resumer go
 * on. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <weft/api.h>

WEFT_API_BEGIN

/* Stack sizes are rounded up to a power of two, and to the minimum or one page. Only the pages
 * that a coroutine touches take memory. */
#define WEFT_STACK_MIN ((size_t)16 << 10)
#define WEFT_STACK_DEFAULT ((size_t)128 << 10)
#define WEFT_STACK_MAX ((size_t)1 << 30)

typedef struct weft_coro weft_coro;

enum weft_coro_state {
    WEFT_CORO_NEW,       /* never resumed */
    WEFT_CORO_RUNNING,   /* on a CPU now */
    WEFT_CORO_WAITING,   /* it has resumed another, or was stopped with the one that resumed it */
    WEFT_CORO_SUSPENDED, /* has yielded */
    WEFT_CORO_DONE,      /* its function has returned */
};

/* Makes a coroutine that will run fn(arg). A `stack_size` of 0 means the default.
 * Errors: EINVAL (no function, or a stack over the maximum), ENOMEM. */
weft_coro *weft_coro_create(void (*fn)(void *), void *arg, size_t stack_size);

/* Runs a new or suspended coroutine until it yields or ends. Coroutines may resume others. */
void weft_coro_resume(weft_coro *coro);

/* Suspends the running coroutine and goes back to whoever resumed it. */
void weft_coro_yield(void);

/* Frees a coroutine that is new, suspended or done. A suspended one does not run again, so what
 * it has allocated stays allocated. NULL is ignored. */
void weft_coro_destroy(weft_coro *coro);

/* The running coroutine, or NULL on a thread's own stack. */
weft_coro *weft_coro_self(void);

/* Ids count from 1 and are never used twice in a process. */
uint64_t weft_coro_id(const weft_coro *coro);
enum weft_coro_state weft_coro_state(const weft_coro *coro);

WEFT_API_END
