/* For programs built against Weft 0.1.0, whose headers did not pass the size of a struct. Each
 * function here passes the size that its struct had then. These numbers never change. */
#include <weft/fiber.h>
#include <weft/group.h>
#include <weft/inspect.h>
#include <weft/internal/sized.h>

RELEASED(weft_fiber *, weft_spawn_with, void (*fn)(void *), void *arg,
         const struct weft_fiber_options *options)
{
    return weft_spawn_with_sized(fn, arg, options, 32);
}

RELEASED(int, weft_group_spawn, weft_group *group, void (*fn)(void *), void *arg,
         const struct weft_fiber_options *options)
{
    return weft_group_spawn_sized(group, fn, arg, options, 32);
}

RELEASED(int, weft_snapshot, struct weft_stats *stats, struct weft_worker_stats *workers,
         int capacity)
{
    return weft_snapshot_sized(stats, workers, capacity, 40, 40);
}
