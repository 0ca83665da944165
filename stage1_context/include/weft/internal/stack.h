/* Guarded stacks, from a pool that all threads share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The guard is a range of addresses below each stack, where any access faults. It takes no memory.
 * Compilers for AArch64 assume a guard of this size when they build a large stack frame. */
#define STACK_GUARD_SIZE ((size_t)64 << 10)

/* For a stack from stack_allocate, this struct is stored near the top of that stack, and the memory
 * from `base` up to the struct is free for use. A stack grows down. */
struct stack {
    char *base; /* the lowest byte */
    size_t size;
    struct slab *slab;
    struct stack *next; /* in a list of released stacks */
};

/* Gives a stack of at least `size` bytes. Errors: EINVAL (over the maximum), ENOMEM. */
struct stack *stack_allocate(size_t size);
void stack_release(struct stack *stack);

/* While its cache is on, a thread keeps some released stacks for itself, and reuses them without a
 * lock. It must turn the cache off before it ends. */
void stack_cache_set(bool on);

/* Gives the kernel the memory of the released stacks in the pool and in this thread's cache. */
void stack_pool_trim(void);
