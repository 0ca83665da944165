/* Guarded stacks, from a pool that all threads share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The guard is a range of addresses below each stack, where any access faults. It takes no memory.
 * Compilers for AArch64 assume a guard of this size when they build a large stack frame. */
#define STACK_GUARD_SIZE ((size_t)64 << 10)

struct stack {
    char *base; /* the lowest usable byte; the stack grows down from base + size */
    size_t size;
    struct slab *slab;
};

/* Where to begin using a stack: up to 15 cache lines (of 64 bytes) below its end. If every stack
 * began at the same place in a page, all would compete for the same small part of the CPU's
 * cache. */
static inline char *stack_top(struct stack stack)
{
    return stack.base + stack.size - (size_t)stack.base / STACK_GUARD_SIZE % 16 * 64;
}

/* Fills in a stack of at least `size` bytes. Errors: EINVAL (over the maximum), ENOMEM. */
int stack_allocate(struct stack *stack, size_t size);
void stack_release(struct stack stack);

/* While its cache is on, a thread keeps some released stacks for itself, and reuses them without a
 * lock. It must turn the cache off before it ends. */
void stack_cache_set(bool on);

/* Gives the kernel the memory of the released stacks in the pool and in this thread's cache. */
void stack_pool_trim(void);
