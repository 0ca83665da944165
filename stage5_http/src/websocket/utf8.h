/* Checking UTF-8 (RFC 3629) as it arrives, split anywhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros before the first byte. */
struct utf8_state {
    uint8_t missing;   /* bytes that the last character still needs */
    uint8_t low, high; /* the range of the next of them */
};

/* False as soon as the bytes so far cannot begin valid text. */
bool utf8_continue(struct utf8_state *state, const void *data, size_t size);

bool utf8_is_whole(const void *data, size_t size);
