/* UTF-8, as RFC 3629 defines it. libc's decoder would depend on the program's locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros before the first byte. */
struct utf8_state {
    uint8_t missing;   /* bytes that the last character still needs */
    uint8_t low, high; /* the range of the next of them */
};

/* Checks text as it arrives, split anywhere. False as soon as it cannot be valid. */
bool utf8_continue(struct utf8_state *state, const void *data, size_t size);

bool utf8_is_whole(const void *data, size_t size);

/* Decodes the first character of a NUL-terminated text. Returns its length in bytes, or 0 if it is
 * not valid. */
int utf8_next(const char *text, uint32_t *code);
