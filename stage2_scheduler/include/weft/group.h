/* Groups: child fibers that always end before their parent does. */
#pragma once

#include <weft/fiber.h>

WEFT_API_BEGIN

typedef struct weft_group weft_group;

/* Opens a group that belongs to the calling fiber. Its children get the deadline that the fiber
 * has now. If the fiber ends with the group open, the children are cancelled and joined then.
 * Errors: ENOMEM. */
weft_group *weft_group_open(void);

/* Starts a child. Any fiber may call it while the group is open. `options` may be NULL.
 * Errors: those of weft_spawn_with, and ECANCELED if the group is cancelled. */
WEFT_SIZED int weft_group_spawn(weft_group *group, void (*fn)(void *), void *arg,
                                const struct weft_fiber_options *options);

/* Cancels every child. Any thread may call it while the group is open. */
void weft_group_cancel(weft_group *group);

/* Waits for every child to end, and frees the group. Only the parent may call it. If the parent
 * is cancelled or passes its deadline first, the call fails with ECANCELED or ETIMEDOUT, but only
 * after it has cancelled the children (unless their own deadline has passed) and they have ended.
 */
int weft_group_close(weft_group *group);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

int weft_group_spawn_sized(weft_group *group, void (*fn)(void *), void *arg,
                           const struct weft_fiber_options *options, size_t size);
WEFT_SIZED int weft_group_spawn(weft_group *group, void (*fn)(void *), void *arg,
                                const struct weft_fiber_options *options)
{
    return weft_group_spawn_sized(group, fn, arg, options, sizeof *options);
}

WEFT_API_END
