/* Helpers for tests of coroutines. */
#pragma once

#include <expect.h>
#include <weft/coro.h>

/* weft_coro_create, which must succeed. */
weft_coro *create(void (*fn)(void *), void *arg, size_t stack_size);

#define expect_state(what, coro, expected)                                                         \
    expect_text(what, state_name(weft_coro_state(coro)), state_name(expected))
const char *state_name(enum weft_coro_state state);

/* Writes to all of a stack of this size, except for the part that the runtime may use. */
void use_stack(size_t stack_size);

/* A coroutine that keeps a pattern on its stack. It checks the pattern each time it is resumed, so
 * it finds out when other code has written there. */
weft_coro *start_witness(size_t stack_size);
