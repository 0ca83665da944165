/* A slab is one mapping, cut into stacks of one size with a guard below each:
 *
 *     memory -> | guard | stack 0 | guard | stack 1 | ...        (addresses rise to the right)
 */
#pragma once

#include <stdint.h>
#include <weft/internal/list.h>
#include <weft/internal/stack.h>

struct slab {
    struct list link; /* in the pool, while it has an unused stack */
    char *memory;
    size_t stack_size;
    int count;       /* 1 to 64 */
    uint64_t unused; /* bit i: stack i is free and holds no memory */
};

/* Returns a slab with every stack unused, or NULL if the system has no room for it. */
struct slab *slab_create(size_t stack_size);
void slab_destroy(struct slab *slab);

static inline size_t slab_stride(const struct slab *slab)
{
    return STACK_GUARD_SIZE + slab->stack_size;
}

/* The value of `unused` when all are. */
static inline uint64_t slab_all(const struct slab *slab)
{
    return UINT64_MAX >> (64 - slab->count);
}
