/* What the fuzz targets share. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libFuzzer calls this with each input. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* A copy with a NUL added and nothing after it, so that AddressSanitizer sees a step past its end.
 */
static inline char *text_copy(const void *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    require(text);
    return memcpy(text, data, size);
}
