/* The inside of a byte buffer, for library code that keeps one in a struct or on the stack. */
#pragma once

#include <stdlib.h>
#include <weft/bytes.h>

/* All zero is an empty buffer. The unread bytes are data[start] to data[end - 1]. */
struct weft_bytes {
    unsigned char *data;
    size_t start, end, capacity;
};

/* A buffer over memory that belongs to someone else. Only get from it. */
static inline weft_bytes bytes_view(const void *data, size_t size)
{
    return (weft_bytes){.data = (unsigned char *)data, .end = size, .capacity = size};
}

static inline void bytes_release(weft_bytes *bytes)
{
    free(bytes->data);
    *bytes = (weft_bytes){0};
}
