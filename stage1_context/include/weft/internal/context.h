/* The context switch. Each file in src/switch is one way to provide these two functions. */
#pragma once

#include <stddef.h>

/* Code that has stopped and can continue. `saved` points to its registers, on its own stack. */
struct context {
    void *saved;
};

/* Prepares a context that will call entry() on the `size` bytes at `stack`, with the caller's
 * floating-point modes. entry must never return. */
void context_make(struct context *context, char *stack, size_t size, void (*entry)(void));

/* Stops the caller in `from` and continues `to`. Returns 0 when something switches back.
 *
 * The result lets a function that must return 0 end in `return context_switch(...)`, which
 * compiles to a jump. That saves a `ret`, which after a switch is often mispredicted. */
int context_switch(struct context *from, const struct context *to);
