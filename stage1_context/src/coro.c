/* Coroutines.
 *
 * A coroutine may resume another, which may resume a third. The `caller` fields link them into a
 * chain, from the running coroutine back to the thread's own stack. A resume adds a coroutine to
 * the chain, and a yield removes one.
 *
 * The code after a switch may run on another thread. So every field is updated before the
 * switch. */
#include "annotate.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <weft/internal/coro.h>
#include <weft/internal/errors.h>

/* A coroutine for the thread's own stack, so that the first resume is like any other. */
static _Thread_local weft_coro thread_stack;

/* The end of the chain; NULL until this thread first resumes. */
static _Thread_local weft_coro *running;

weft_coro *coro_current(void)
{
    if (!running)
        running = &thread_stack;
    return running;
}

/* If this were inlined, a caller could reuse the address of `running` after it has changed
 * thread. */
NOT_INLINED int coro_switch(weft_coro *from, weft_coro *to, enum weft_coro_state state)
{
    from->state = state;
    if (RARELY(running != from)) { /* we are in a coroutine that `from` has resumed */
        from->innermost = running;
        from = running;
        from->state = WEFT_CORO_WAITING;
    }
    if (RARELY(to->innermost)) {
        weft_coro *outer = to;
        to = outer->innermost;
        outer->innermost = NULL;
        outer->state = WEFT_CORO_WAITING;
    }
    to->state = WEFT_CORO_RUNNING;
    running = to;

    annotate_leave(from, to);
    int zero = context_switch(&from->context, &to->context);
    annotate_arrive(from);
    return zero;
}

/* Every coroutine starts here. No function has called this one, so it must never return. */
static void coro_main(void)
{
    weft_coro *self = running;
    annotate_arrive(self);
    self->fn(self->arg);
    /* The stack cannot be freed here, while we run on it. That is left to weft_coro_destroy. */
    coro_switch(self, self->caller, WEFT_CORO_DONE);
}

/* A thread takes ids a block at a time, so that threads seldom write to the shared counter. */
static uint64_t new_id(void)
{
    enum { BLOCK = 1024 };
    static _Atomic uint64_t taken;
    static _Thread_local uint64_t last;
    if (RARELY(last % BLOCK == 0))
        last = atomic_fetch_add(&taken, BLOCK);
    return ++last;
}

void *coro_create(size_t record_size, void (*fn)(void *), void *arg, size_t stack_size)
{
    enum { CACHE_LINE = 64 };
    struct stack *stack = stack_allocate(stack_size ? stack_size : WEFT_STACK_DEFAULT);
    if (!stack)
        return NULL;
    char *place = (char *)stack - record_size;
    weft_coro *coro = (weft_coro *)(place - (uintptr_t)place % CACHE_LINE);
    /* The struct and the first frame are seldom in the CPU's nearest cache. A "prefetch" asks for a
     * cache line and does not wait for it, so all of them arrive together and not one by one. */
    for (char *line = (char *)coro - CACHE_LINE; line < (char *)stack; line += CACHE_LINE)
        __builtin_prefetch(line);
    coro->state = WEFT_CORO_NEW;
    coro->innermost = NULL;
    coro->yield = NULL;
    coro->fn = fn;
    coro->arg = arg;
    coro->id = new_id();
    coro->stack = stack;
    coro->tool_data = NULL;
    context_make(&coro->context, stack->base, (char *)coro - stack->base, coro_main);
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

    coro->caller = coro_current();
    coro_switch(coro->caller, coro, WEFT_CORO_WAITING);
}

void weft_coro_yield(void)
{
    weft_coro *self = weft_coro_self();
    if (!self)
        panic("weft_coro_yield must be called in a coroutine");
    if (self->yield)
        self->yield();
    else
        coro_switch(self, self->caller, WEFT_CORO_SUSPENDED);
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
