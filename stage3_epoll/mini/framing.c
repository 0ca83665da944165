/* Length-prefixed frames. A read asks for exactly the bytes that the present frame still lacks, and
 * counts them in the framer, so a timeout can come at any point and lose nothing. */
#include "poller.h"

#include <weft/framing.h>

enum { PREFIX = 2 };

struct weft_framer {
    size_t filled;
    unsigned char bytes[PREFIX + WEFT_FRAME_LENGTH_MAX];
};

weft_framer *weft_framer_create(const struct weft_framing *framing)
{
    return framing ? null_with(EINVAL) : calloc(1, sizeof(weft_framer));
}

void weft_framer_destroy(weft_framer *framer)
{
    free(framer);
}

int weft_framer_read(weft_framer *framer, weft_io io, struct weft_frame *frame)
{
    for (;;) {
        size_t length = framer->filled < PREFIX ? 0 : framer->bytes[0] << 8 | framer->bytes[1];
        size_t missing = PREFIX + length - framer->filled;
        if (missing == 0) {
            *frame = (struct weft_frame){framer->bytes + PREFIX, length};
            framer->filled = 0;
            return 1;
        }
        ssize_t got = weft_read(io, framer->bytes + framer->filled, missing);
        if (got <= 0)
            return got == 0 && framer->filled > 0 ? result_of(EPROTO) : got;
        framer->filled += got;
    }
}

int weft_framer_write(const weft_framer *framer, weft_io io, const void *data, size_t size)
{
    (void)framer;
    if (size > WEFT_FRAME_LENGTH_MAX)
        return result_of(EMSGSIZE);
    /* One write and not two: TCP may hold a second small write back until the first is confirmed.
     */
    unsigned char *bytes = malloc(PREFIX + size);
    if (!bytes)
        return -1;
    bytes[0] = size >> 8;
    bytes[1] = size & 0xff;
    memcpy(bytes + PREFIX, data, size);
    ssize_t sent = weft_write(io, bytes, PREFIX + size);
    free(bytes);
    return sent < 0 ? -1 : 0;
}
