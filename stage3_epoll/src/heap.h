/* A heap of timers, earliest first. All zeros is an empty heap. */
#pragma once

#include <weft/internal/fiber.h>

struct heap {
    struct timer top;     /* not a real timer, but the parent of those that have no other */
    struct timer *newest; /* the timer added last; once that is removed, its `previous` */
    uint64_t added;       /* gives each timer its `order`, so that equal times keep their order */
};

void heap_add(struct heap *heap, struct timer *timer);

/* Does nothing if the timer is not in the heap. */
void heap_remove(struct heap *heap, struct timer *timer);

/* The earliest timer, or NULL. */
struct timer *heap_first(struct heap *heap);
