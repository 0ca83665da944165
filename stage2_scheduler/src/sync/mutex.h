#pragma once

#include <weft/internal/event.h>
#include <weft/internal/waiters.h>
#include <weft/sync.h>

struct weft_mutex {
    struct spinlock lock;      /* guards the rest */
    weft_fiber *_Atomic owner; /* NULL if unlocked, and then nobody waits */
    struct list waiters;
};
