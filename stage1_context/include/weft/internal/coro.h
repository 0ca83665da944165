/* The inside of a coroutine, for code that builds on it. */
#pragma once

#include <weft/coro.h>
#include <weft/internal/context.h>
#include <weft/internal/stack.h>

/* What the sanitizers and Valgrind know a stack by. */
struct stack_notes {
    void *asan_frames;
    void *tsan_fiber;
    unsigned valgrind_id;
};

/* It lives at the top of its own stack, so a coroutine needs no other memory. */
struct weft_coro {
    struct context context;
    enum weft_coro_state state;
    weft_coro *caller;    /* who resumed it last, and so where a yield goes */
    weft_coro *innermost; /* where a resume goes: itself, unless suspended from further in */
    void (*fn)(void *);
    void *arg;
    uint64_t id;
    struct stack stack;
    struct stack_notes notes;
};

/* As weft_coro_create, for a struct of `record_size` bytes that begins with a weft_coro. The rest
 * of the struct is left for the caller to fill in. */
void *coro_create(size_t record_size, void (*fn)(void *), void *arg, size_t stack_size);

/* Suspends `outer`, together with the chain of coroutines that it has resumed, down to the running
 * one. The next resume of `outer` comes back here. Returns 0. */
int coro_suspend(weft_coro *outer);
