/* Finds a descriptor's slot without a lock. The table has two levels, so that it can grow without
 * moving a slot that another thread is using. */
#include "slot.h"

#include <stdlib.h>

enum { CHUNK = 256 };

static struct slot *_Atomic chunks[WEFT_FD_MAX / CHUNK];

struct slot *slot_find(int fd)
{
    if (fd < 0 || fd >= WEFT_FD_MAX)
        return NULL;
    struct slot *chunk = chunks[fd / CHUNK];
    return chunk ? &chunk[fd % CHUNK] : NULL;
}

struct slot *slot_create(int fd)
{
    if (fd < 0 || fd >= WEFT_FD_MAX) {
        errno = fd < 0 ? EBADF : EMFILE;
        return NULL;
    }
    if (!chunks[fd / CHUNK]) {
        struct slot *chunk = calloc(CHUNK, sizeof *chunk), *none = NULL;
        if (!chunk)
            return NULL;
        for (int i = 0; i < CHUNK; i++) {
            chunk[i].generation = 1;
            list_init(&chunk[i].waiters);
        }
        if (!atomic_compare_exchange_strong(&chunks[fd / CHUNK], &none, chunk))
            free(chunk); /* another thread was first */
    }
    return slot_find(fd);
}
