/* Memory that is handed out in pieces and freed all at once. All zeros is an empty region. */
#pragma once

#include <stddef.h>

struct region {
    struct region_block *blocks;
    char *spare;
    size_t spare_size;
};

/* Zeroed memory that is aligned for any type, or NULL. */
void *region_alloc(struct region *region, size_t size);
void region_free(struct region *region);
