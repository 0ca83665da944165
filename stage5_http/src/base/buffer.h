/* Stage 5's growing buffer: bytes are added at its end and taken from its front. It is one block,
 * not a chain, so a parser sees every value in one piece. <weft/bytes.h> is its public side; this
 * is for library code that keeps one in a struct or on the stack. */
#pragma once

#include "budget.h"

#include <stdbool.h>
#include <stdlib.h>
#include <weft/bytes.h>

/* All zeros is an empty buffer. The unread bytes are data[start] to data[end - 1]. */
struct weft_bytes {
    char *data;
    size_t start, end, capacity;
    bool borrowed;         /* `data` is not from malloc, so growing makes a copy */
    struct budget *budget; /* pays for the memory, or NULL */
};

/* A buffer over memory that belongs to someone else. Only get from it. */
static inline weft_bytes bytes_view(const void *data, size_t size)
{
    return (weft_bytes){.data = (char *)data, .end = size, .capacity = size, .borrowed = true};
}

/* Returns room for at least `size` more bytes, at data + end. The room reaches to `capacity`.
 * Errors: ENOMEM, ENOBUFS (the budget is used up). */
char *bytes_make_room(weft_bytes *bytes, size_t size);

/* Raises the capacity to exactly this. Errors: the same. */
int bytes_grow(weft_bytes *bytes, size_t capacity);

/* Frees the memory, and leaves an empty buffer with the same budget. */
void bytes_release(weft_bytes *bytes);
