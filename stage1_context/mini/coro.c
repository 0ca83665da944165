/* Coroutines. Each remembers who resumed it, so the ones that are active form a chain from the
 * running one back to the thread's own stack. */
#include "errors.h"

#include <sys/mman.h>
#include <weft/coro.h>

/* A context is code that has stopped. Its registers are on its stack, so the stack pointer is all
 * that we keep. These two functions are in assembly. */
void *context_make(void *stack_top, void (*entry)(void));
void context_switch(void **save_here, void *context);

/* The guard is a whole number of pages on every machine: the largest pages have 64 KiB. */
enum { GUARD_SIZE = 64 << 10 };

struct weft_coro {
    enum weft_coro_state state;
    void *context;         /* where it goes on when it is resumed */
    void *resumer_context; /* where it goes when it yields */
    void (*fn)(void *);
    void *arg;
    char *memory; /* the guard, and above it the stack, which grows down towards the guard */
    size_t size;
};

static _Thread_local weft_coro *running;

static void switch_to_resumer(enum weft_coro_state state)
{
    running->state = state;
    context_switch(&running->context, running->resumer_context);
}

/* The first function on every stack. Nobody called it, so it must not return. */
static void coro_main(void)
{
    running->fn(running->arg);
    switch_to_resumer(WEFT_CORO_DONE);
}

weft_coro *weft_coro_create(void (*fn)(void *), void *arg, size_t stack_size)
{
    if (!fn || stack_size > WEFT_STACK_MAX)
        return null_with(EINVAL);
    /* Rounding up keeps the top of the stack aligned. Pages that are never touched cost nothing. */
    size_t guards = ((stack_size ? stack_size : WEFT_STACK_DEFAULT) + GUARD_SIZE - 1) / GUARD_SIZE;
    size_t size = GUARD_SIZE + guards * GUARD_SIZE;

    char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    weft_coro *coro = malloc(sizeof *coro);
    if (!coro || mprotect(memory, GUARD_SIZE, PROT_NONE) < 0) {
        free(coro);
        munmap(memory, size);
        return null_with(ENOMEM);
    }
    *coro = (weft_coro){WEFT_CORO_NEW, .fn = fn, .arg = arg, .memory = memory, .size = size};
    coro->context = context_make(memory + size, coro_main);
    return coro;
}

void weft_coro_resume(weft_coro *coro)
{
    require(coro->state == WEFT_CORO_NEW || coro->state == WEFT_CORO_SUSPENDED,
            "only a new or suspended coroutine can be resumed");
    weft_coro *resumer = running;
    if (resumer)
        resumer->state = WEFT_CORO_WAITING;
    coro->state = WEFT_CORO_RUNNING;
    running = coro;

    context_switch(&coro->resumer_context, coro->context);

    running = resumer;
    if (resumer)
        resumer->state = WEFT_CORO_RUNNING;
}

void weft_coro_yield(void)
{
    require(running, "only a coroutine can yield");
    switch_to_resumer(WEFT_CORO_SUSPENDED);
}

void weft_coro_destroy(weft_coro *coro)
{
    if (!coro)
        return;
    require(coro->state != WEFT_CORO_RUNNING && coro->state != WEFT_CORO_WAITING,
            "a running or waiting coroutine cannot be destroyed: its stack is in use");
    munmap(coro->memory, coro->size);
    free(coro);
}

weft_coro *weft_coro_self(void)
{
    return running;
}

enum weft_coro_state weft_coro_state(const weft_coro *coro)
{
    return coro->state;
}
