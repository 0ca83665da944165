/* Gets guarded stacks from the kernel, many at a time. */
#include "slab.h"

#include "guard.h"

#include <stdlib.h>
#include <sys/mman.h>

/* The stacks of one slab add up to this, unless one alone is larger or 64 are smaller. */
#define SLAB_SIZE ((size_t)8 << 20)

/* Maps slab->memory and guards each stack. On failure nothing stays mapped. */
static int map_stacks(struct slab *slab)
{
    size_t size = slab->count * slab_stride(slab);
    slab->memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (slab->memory == MAP_FAILED)
        return -1;

    /* Otherwise the first byte that a stack uses could cost a 2 MiB page. */
    madvise(slab->memory, size, MADV_NOHUGEPAGE);

    /* A stack grows down, so its guard goes below it. */
    for (int i = 0; i < slab->count; i++) {
        if (guard_install(slab->memory + i * slab_stride(slab), STACK_GUARD_SIZE) < 0) {
            munmap(slab->memory, size);
            return -1;
        }
    }
    return 0;
}

struct slab *slab_create(size_t stack_size)
{
    struct slab *slab = malloc(sizeof *slab);
    if (!slab)
        return NULL;
    size_t fit = stack_size < SLAB_SIZE ? SLAB_SIZE / stack_size : 1;
    *slab = (struct slab){.stack_size = stack_size, .count = fit < 64 ? (int)fit : 64};
    slab->unused = slab_all(slab);
    if (map_stacks(slab) < 0) {
        free(slab);
        return NULL;
    }
    return slab;
}

void slab_destroy(struct slab *slab)
{
    munmap(slab->memory, slab->count * slab_stride(slab));
    free(slab);
}
