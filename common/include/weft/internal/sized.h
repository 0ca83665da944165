/* Copies a public struct between the caller and the library, which may have been compiled with
 * different versions of it. New fields go at the end, so the shorter version is the start of the
 * longer one. */
#pragma once

#include <string.h>
#include <weft/internal/errors.h>

/* Copies as much as fits, and sets the rest of `to` to zero. */
static inline void sized_write(void *to, size_t to_size, const void *from, size_t from_size)
{
    if (to_size <= from_size) {
        memcpy(to, from, to_size);
        return;
    }
    memset(to, 0, to_size);
    memcpy(to, from, from_size);
}

/* Copies the caller's options, or all zeros if `from` is NULL. Returns 0. If the caller has set a
 * field that `to` lacks, it copies the other fields and fails with ENOTSUP. */
static inline int sized_read(void *to, size_t to_size, const void *from, size_t from_size)
{
    if (!from) {
        memset(to, 0, to_size);
        return 0;
    }
    sized_write(to, to_size, from, from_size);
    for (size_t i = to_size; i < from_size; i++) {
        if (((const char *)from)[i] != 0) {
            errno_set(ENOTSUP);
            return -1;
        }
    }
    return 0;
}

/* Begins a function that is exported as `name`. In C that name belongs to an inline function of a
 * header, so the function gets another C name, and __asm__ sets the name that the linker sees. */
#define RELEASED(type, name, ...)                                                                  \
    __attribute__((visibility("default"))) type released_##name(__VA_ARGS__) __asm__(#name);       \
    type released_##name(__VA_ARGS__)
