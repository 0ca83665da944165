/* Gives memory back to the kernel after a crowd has left.
 *
 * By itself malloc shrinks a heap only from the end, so one block in use there keeps all the free
 * ones below it. These settings are the whole process's, so they are made here and not in the
 * library. */
#include "httpd.h"

#include <malloc.h>
#include <string.h>

#define TRIM_EVERY (2 * WEFT_SECOND)

enum { LARGE_BLOCK = 2 << 20 };

static void trim(void *arg)
{
    (void)arg;
    static struct weft_http_stats before;
    struct weft_http_stats now = weft_http_server_stats(httpd.server);
    if (memcmp(&now, &before, sizeof now) != 0)
        malloc_trim(0);
    before = now;
}

int trimming_start(void)
{
    /* malloc_trim leaves the end of a worker's heap alone, and by default one large body teaches
     * malloc to keep twice as much there. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    mallopt(M_TRIM_THRESHOLD, LARGE_BLOCK);
    httpd.trimmer = weft_timer_create(trim, NULL);
    return httpd.trimmer ? weft_timer_set(httpd.trimmer, TRIM_EVERY, TRIM_EVERY) : -1;
}
