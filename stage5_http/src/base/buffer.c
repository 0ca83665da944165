#include "buffer.h"

#include <string.h>

enum { FIRST_CAPACITY = 64 };

static size_t heap_size(const weft_bytes *bytes)
{
    return bytes->borrowed ? 0 : bytes->capacity;
}

int bytes_grow(weft_bytes *bytes, size_t capacity)
{
    if (budget_resize(bytes->budget, heap_size(bytes), capacity) < 0)
        return -1;
    char *data = realloc(bytes->borrowed ? NULL : bytes->data, capacity);
    if (!data) {
        budget_resize(bytes->budget, capacity, heap_size(bytes));
        return -1;
    }
    if (bytes->borrowed && bytes->data)
        memcpy(data, bytes->data, bytes->end);
    bytes->data = data;
    bytes->capacity = capacity;
    bytes->borrowed = false;
    return 0;
}

char *bytes_make_room(weft_bytes *bytes, size_t size)
{
    /* Slide only when that wins as many bytes as it moves, or a queue would take quadratic time. */
    size_t unread = bytes->end - bytes->start;
    if (bytes->start > 0 && bytes->start >= unread) {
        if (unread > 0)
            memmove(bytes->data, bytes->data + bytes->start, unread);
        bytes->start = 0;
        bytes->end = unread;
    }
    size_t needed = bytes->end + size;
    if (!bytes->data || needed > bytes->capacity) {
        /* Doubling keeps the copying linear. A budget may have room for less than that. */
        size_t doubled = bytes->capacity ? 2 * bytes->capacity : FIRST_CAPACITY;
        if (bytes_grow(bytes, needed > doubled ? needed : doubled) < 0 &&
            (errno_get() != ENOBUFS || bytes_grow(bytes, needed) < 0))
            return NULL;
    }
    return bytes->data + bytes->end;
}

void bytes_release(weft_bytes *bytes)
{
    budget_resize(bytes->budget, heap_size(bytes), 0);
    if (!bytes->borrowed)
        free(bytes->data);
    *bytes = (weft_bytes){.budget = bytes->budget};
}
