#include "utf8.h"

bool utf8_continue(struct utf8_state *state, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    struct utf8_state now = *state;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = bytes[i];
        if (now.missing > 0) {
            if (byte < now.low || byte > now.high)
                return false;
            now = (struct utf8_state){now.missing - 1, 0x80, 0xBF};
        } else if (byte >= 0x80) {
            if (byte < 0xC2 || byte > 0xF4)
                return false;
            /* The narrower ranges rule out overlong forms, surrogates and all above U+10FFFF. */
            now.missing = byte < 0xE0 ? 1 : byte < 0xF0 ? 2 : 3;
            now.low = byte == 0xE0 ? 0xA0 : byte == 0xF0 ? 0x90 : 0x80;
            now.high = byte == 0xED ? 0x9F : byte == 0xF4 ? 0x8F : 0xBF;
        }
    }
    *state = now;
    return true;
}

bool utf8_is_whole(const void *data, size_t size)
{
    struct utf8_state state = {0};
    return utf8_continue(&state, data, size) && state.missing == 0;
}

int utf8_next(const char *text, uint32_t *code)
{
    *code = (uint8_t)text[0];
    if (*code < 0x80)
        return 1;
    struct utf8_state state = {0};
    if (!utf8_continue(&state, text, 1))
        return 0;
    int length = 1 + state.missing;
    if (!utf8_continue(&state, text + 1, state.missing)) /* a NUL stops it */
        return 0;
    *code &= 0x7FU >> length;
    for (int i = 1; i < length; i++)
        *code = *code << 6 | (text[i] & 0x3F);
    return length;
}
