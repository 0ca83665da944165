#include <weft/internal/sync_point.h>

#ifdef WEFT_SYNC_POINTS
_Thread_local void (*at_sync_point)(const char *name, const void *object);

void sync_point(const char *name, const void *object)
{
    if (at_sync_point)
        at_sync_point(name, object);
}
#endif
