#include "arena.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 4096 };

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

static void *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = malloc(sizeof *block + size);
    if (!block || budget_resize(arena->budget, arena->heap_size, arena->heap_size + size) < 0) {
        free(block);
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->heap_size += size;
    return block->data;
}

void *arena_alloc_from_heap(struct arena *arena, size_t size)
{
    if (size > PTRDIFF_MAX / 2) {
        errno = ENOMEM;
        return NULL;
    }
    size = arena_round(size);
    char *block = add_block(arena, size > BLOCK_SIZE ? size : BLOCK_SIZE);
    if (block && size <= BLOCK_SIZE) {
        arena->next = block + size;
        arena->room = BLOCK_SIZE - size;
    }
    return block;
}

void *arena_alloc_zeroed(struct arena *arena, size_t size)
{
    void *memory = arena_alloc(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

char *arena_copy(struct arena *arena, const char *text, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    if (copy) {
        memcpy(copy, text, size);
        copy[size] = '\0';
    }
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : arena_alloc(arena, (size_t)length + 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, (size_t)length + 1, format, args);
        va_end(args);
    }
    return text;
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    budget_resize(arena->budget, arena->heap_size, 0);
    *arena = (struct arena){0};
}
