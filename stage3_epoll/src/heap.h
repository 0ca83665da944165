/* A binary min-heap of alarms, earliest first. All zeros is an empty heap. */
#pragma once

#include <weft/internal/fiber.h>

struct heap_entry {
    weft_time when;
    uint64_t order; /* breaks ties: of two equal times, the one added first is earlier */
    struct alarm *alarm;
};

/* Positions count from 1, so the children of i are 2i and 2i + 1, and alarm->position can be 0 for
 * an alarm that is not in the heap. */
struct heap {
    struct heap_entry *entries;
    size_t count, capacity;
    uint64_t added;
};

/* Returns 0 or ENOMEM. It cannot fail right after a removal. */
int heap_add(struct heap *heap, struct alarm *alarm, weft_time when);

/* Does nothing if the alarm is not in the heap. */
void heap_remove(struct heap *heap, struct alarm *alarm);

/* The earliest time, or WEFT_FOREVER. */
weft_time heap_next(const struct heap *heap);

/* Removes and returns the earliest alarm if it is due by `now`; otherwise NULL. */
struct alarm *heap_pop_due(struct heap *heap, weft_time now);

void heap_free(struct heap *heap);
