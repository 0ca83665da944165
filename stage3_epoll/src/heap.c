/* No entry is earlier than its parent. Most deadlines never come, so removal from the middle is
 * the common case, and each alarm knows its position to make that logarithmic. */
#include "heap.h"

#include <stdlib.h>

static bool earlier(const struct heap_entry *a, const struct heap_entry *b)
{
    return a->when < b->when || (a->when == b->when && a->order < b->order);
}

static void put(struct heap *heap, size_t position, struct heap_entry entry)
{
    heap->entries[position] = entry;
    entry.alarm->position = position;
}

/* Fills the hole at `position` with `entry`, moving the hole up or down until the order holds. */
static inline void sift(struct heap *heap, size_t position, struct heap_entry entry)
{
    const struct heap_entry *entries = heap->entries;
    while (position > 1 && earlier(&entry, &entries[position / 2])) {
        put(heap, position, entries[position / 2]);
        position /= 2;
    }
    while (2 * position <= heap->count) {
        size_t child = 2 * position;
        if (child < heap->count && earlier(&entries[child + 1], &entries[child]))
            child++;
        if (!earlier(&entries[child], &entry))
            break;
        put(heap, position, entries[child]);
        position = child;
    }
    put(heap, position, entry);
}

int heap_add(struct heap *heap, struct alarm *alarm, weft_time when)
{
    if (heap->count == heap->capacity) {
        size_t capacity = heap->capacity ? 2 * heap->capacity : 64;
        struct heap_entry *entries = reallocarray(heap->entries, capacity + 1, sizeof *entries);
        if (!entries)
            return ENOMEM;
        heap->entries = entries;
        heap->capacity = capacity;
    }
    sift(heap, ++heap->count, (struct heap_entry){when, heap->added++, alarm});
    return 0;
}

void heap_remove(struct heap *heap, struct alarm *alarm)
{
    size_t hole = alarm->position;
    if (hole == 0)
        return;
    alarm->position = 0;
    struct heap_entry last = heap->entries[heap->count--];
    if (hole <= heap->count)
        sift(heap, hole, last);
}

weft_time heap_next(const struct heap *heap)
{
    return heap->count > 0 ? heap->entries[1].when : WEFT_FOREVER;
}

struct alarm *heap_pop_due(struct heap *heap, weft_time now)
{
    if (heap->count == 0 || heap->entries[1].when > now)
        return NULL;
    struct alarm *alarm = heap->entries[1].alarm;
    heap_remove(heap, alarm);
    return alarm;
}

void heap_free(struct heap *heap)
{
    free(heap->entries);
    *heap = (struct heap){0};
}
