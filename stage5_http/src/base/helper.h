/* Helper fibers: those that do a side job for another fiber, which must outlive them. */
#pragma once

#include <weft/scope.h>

/* Starts a helper on the caller's worker. The two never run at once, so they need no lock. */
static inline weft_fiber *helper_start(const char *name, void (*fn)(void *), void *arg)
{
    struct weft_fiber_options here = {.name = name, .pinned = true, .worker = weft_worker_index()};
    return weft_spawn_with(fn, arg, &here);
}

/* Cancels `*helper` unless it is NULL, and waits for its end even if the caller is cancelled. */
static inline void helper_stop(weft_fiber **helper)
{
    if (!*helper)
        return;
    weft_cancel(*helper);
    weft_scope shield = weft_shield();
    weft_join(*helper);
    weft_scope_end(shield);
    *helper = NULL;
}
