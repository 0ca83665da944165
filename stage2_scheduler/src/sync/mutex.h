#pragma once

#include <weft/internal/event.h>
#include <weft/internal/waiters.h>
#include <weft/sync.h>

struct weft_mutex {
    struct spinlock lock;      /* guards the rest */
    weft_fiber *_Atomic owner; /* NULL if unlocked, and then nobody waits */
    struct list waiters;
    struct worker *_Atomic owners_worker; /* where it was when it got the mutex */
};

/* convoy.c. Call it before taking mutex->lock. It may yield. */
void avoid_convoy(const weft_mutex *mutex, weft_fiber *self);
