/* The inside of a coroutine, for code that builds on it. */
#pragma once

#include <weft/coro.h>
#include <weft/internal/context.h>
#include <weft/internal/stack.h>

/* This struct is stored at the top of the stack, so a coroutine needs no other memory. */
struct weft_coro {
    struct context context;
    enum weft_coro_state state;
    weft_coro *innermost; /* the coroutine that was running inside it when it stopped, or NULL */
    weft_coro *caller;    /* who resumed it last, and so where a yield goes */
    int (*yield)(void);   /* if not NULL, a yield calls this and does not go to `caller` */
    void (*fn)(void *);
    void *arg;
    uint64_t id;
    struct stack *stack;
    void *tool_data; /* for a sanitizer or Valgrind; see annotate.h */
};

/* As weft_coro_create, for a struct of `record_size` bytes that begins with a weft_coro. The rest
 * of the struct is left for the caller to fill in. */
void *coro_create(size_t record_size, void (*fn)(void *), void *arg, size_t stack_size);

/* As weft_coro_self, but the thread's own stack counts as a coroutine too. */
weft_coro *coro_current(void);

/* Stops `from`, together with the chain of coroutines that it has resumed, down to the running
 * one. Leaves it in `state`, and continues `to`. Returns 0 when something switches to `from`. */
int coro_switch(weft_coro *from, weft_coro *to, enum weft_coro_state state);
