/* Synchronization points: named places at which a test can stop a thread and let a rival act, so
 * that a race which takes a million runs to happen by luck happens every time.
 *
 * They exist only in a build with -DWEFT_SYNC_POINTS, which grading uses. In any other they are
 * not compiled at all. */
#pragma once

#ifdef WEFT_SYNC_POINTS
/* What the calling thread does at each point, or NULL. `object` is what the point is about. */
extern _Thread_local void (*at_sync_point)(const char *name, const void *object);
void sync_point(const char *name, const void *object);
#else
#define sync_point(name, object) ((void)0)
#endif
