/* Memory for things that all end together, such as the parts of a request. It comes from a first
 * block that the owner supplies, so the usual request needs no malloc, and then from the heap.
 * All zeros is an arena with no first block. */
#pragma once

#include "budget.h"

#include <stdarg.h>
#include <stddef.h>

struct arena {
    char *next; /* aligned as max_align_t */
    size_t room;
    struct arena_block *blocks;
    size_t heap_size;      /* of those blocks */
    struct budget *budget; /* pays for them, or NULL */
};

/* The next multiple of the alignment above `size`. `room` is always such a multiple, or 0. */
static inline size_t arena_round(size_t size)
{
    return (size | (_Alignof(max_align_t) - 1)) + 1;
}

void *arena_alloc_from_heap(struct arena *arena, size_t size);

/* These fail with ENOMEM, or ENOBUFS if the budget is used up. A copy has a NUL added. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
    if (size >= arena->room)
        return arena_alloc_from_heap(arena, size);
    void *memory = arena->next;
    arena->next += arena_round(size);
    arena->room -= arena_round(size);
    return memory;
}

void *arena_alloc_zeroed(struct arena *arena, size_t size);
char *arena_copy(struct arena *arena, const char *text, size_t size);
char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Frees everything, and leaves an arena with no first block. */
void arena_free(struct arena *arena);
