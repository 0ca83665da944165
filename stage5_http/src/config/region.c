#include "region.h"
#include <stdalign.h>
#include <stdlib.h>

enum { BLOCK_SIZE = 16384 };

struct region_block {
    struct region_block *next;
    alignas(max_align_t) char bytes[];
};

void *region_alloc(struct region *region, size_t size)
{
    size = (size + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (!region->blocks || size > region->spare_size) {
        size_t room = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        struct region_block *block = calloc(1, sizeof *block + room);
        if (!block)
            return NULL;
        block->next = region->blocks;
        *region = (struct region){block, block->bytes, room};
    }
    void *piece = region->spare;
    region->spare += size;
    region->spare_size -= size;
    return piece;
}

void region_free(struct region *region)
{
    for (struct region_block *block = region->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
}
