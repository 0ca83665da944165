/* Coroutines.
 *
 * The coroutines that a thread is inside form a chain through `caller`: from the running one,
 * over those that wait for it, to the thread's own stack. Resume adds to the chain, and yield
 * takes from it.
 *
 * All bookkeeping comes before a switch. What comes after it may be on another thread. */
#include "annotate.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <weft/internal/coro.h>
#include <weft/internal/errors.h>

/* Stands for the thread's own stack, so that the first resume is like any other. */
static _Thread_local weft_coro thread_stack;

/* The end of the chain; NULL until this thread first resumes. */
static _Thread_local weft_coro *running;

/* Makes `to` the running coroutine. The caller has set the state of `from`. */
static inline int transfer(weft_coro *from, weft_coro *to)
{
    to->state = WEFT_CORO_RUNNING;
    running = to;
    annotate_leave(from, to);
    int zero = context_switch(&from->context, &to->context);
    annotate_arrive(from);
    return zero;
}

/* Not inlined, so that it finds the thread-local of the thread that the coroutine ends on. */
static __attribute__((noinline)) void finish(weft_coro *self)
{
    /* The stack cannot be freed here, while we stand on it. That is left to weft_coro_destroy. */
    self->state = WEFT_CORO_DONE;
    transfer(self, self->caller);
}

/* Where every coroutine starts. There is nothing below it to return to. */
static void coro_main(void)
{
    weft_coro *self = running;
    annotate_arrive(self);
    self->fn(self->arg);
    finish(self);
}

void *coro_create(size_t record_size, void (*fn)(void *), void *arg, size_t stack_size)
{
    enum { CACHE_LINE = 64 };
    static _Atomic uint64_t last_id;

    struct stack stack;
    if (stack_allocate(&stack, stack_size ? stack_size : WEFT_STACK_DEFAULT) < 0)
        return NULL;
    size_t usable = (stack.size - record_size) / CACHE_LINE * CACHE_LINE;

    weft_coro *coro = (weft_coro *)(stack.base + usable);
    coro->state = WEFT_CORO_NEW;
    coro->innermost = coro;
    coro->fn = fn;
    coro->arg = arg;
    coro->id = ++last_id;
    coro->stack = stack;
    coro->notes = (struct stack_notes){0};
    context_make(&coro->context, stack.base, usable, coro_main);
    annotate_create(coro);
    return coro;
}

weft_coro *weft_coro_create(void (*fn)(void *), void *arg, size_t stack_size)
{
    if (!fn) {
        errno = EINVAL;
        return NULL;
    }
    return coro_create(sizeof(weft_coro), fn, arg, stack_size);
}

void weft_coro_resume(weft_coro *coro)
{
    if (coro->state != WEFT_CORO_NEW && coro->state != WEFT_CORO_SUSPENDED)
        panic("coroutine %" PRIu64 " cannot be resumed: it %s", coro->id,
              coro->state == WEFT_CORO_DONE ? "has ended" : "is in use");

    weft_coro *self = running ? running : &thread_stack;
    self->state = WEFT_CORO_WAITING;
    coro->state = WEFT_CORO_WAITING; /* until transfer finds that it is its own innermost */
    coro->caller = self;
    transfer(self, coro->innermost);
}

int coro_suspend(weft_coro *outer)
{
    weft_coro *self = running;
    self->state = WEFT_CORO_WAITING; /* unless it is `outer` */
    outer->state = WEFT_CORO_SUSPENDED;
    outer->innermost = self;
    return transfer(self, outer->caller);
}

void weft_coro_yield(void)
{
    weft_coro *self = weft_coro_self();
    if (!self)
        panic("weft_coro_yield must be called in a coroutine");
    coro_suspend(self);
}

void weft_coro_destroy(weft_coro *coro)
{
    if (!coro)
        return;
    if (coro->state == WEFT_CORO_RUNNING || coro->state == WEFT_CORO_WAITING)
        panic("coroutine %" PRIu64 " cannot be destroyed: it is in use", coro->id);
    annotate_destroy(coro);
    stack_release(coro->stack);
}

weft_coro *weft_coro_self(void)
{
    return running == &thread_stack ? NULL : running;
}

uint64_t weft_coro_id(const weft_coro *coro)
{
    return coro->id;
}

enum weft_coro_state weft_coro_state(const weft_coro *coro)
{
    return coro->state;
}
