/* However a stream is split, the framer finds the frames that a plain search of the whole finds.
 * An input is four bytes of options, a delimiter, and the stream. */
#include "fuzz.h"

#include <errno.h>
#include <weft/framing.h>

struct stream {
    const uint8_t *data;
    size_t size;
};

/* Takes the first frame off a whole stream. Returns what weft_framer_next should. */
static int take_frame(const struct weft_framing *framing, struct stream *rest,
                      struct weft_frame *frame)
{
    size_t head = 0, size = framing->size, tail = 0;
    if (framing->kind == WEFT_FRAMING_LENGTH) {
        if (rest->size < 2)
            return 0;
        head = 2;
        size = rest->data[0] * 256U + rest->data[1];
    } else if (framing->kind == WEFT_FRAMING_DELIMITER) {
        tail = framing->delimiter_size;
        for (size = 0; size + tail <= rest->size; size++)
            if (memcmp(rest->data + size, framing->delimiter, tail) == 0)
                break;
    }
    if (size > framing->size)
        return -1;
    size_t whole = head + size + tail;
    if (whole > rest->size)
        return 0;
    *frame = (struct weft_frame){rest->data + head, size};
    *rest = (struct stream){rest->data + whole, rest->size - whole};
    return 1;
}

static void feed(const struct weft_framing *framing, struct stream stream, size_t step)
{
    weft_framer *framer = weft_framer_create(framing);
    require(framer);
    struct stream rest = stream;
    struct weft_frame got, expected;
    int result = 0;
    for (size_t at = 0; at < stream.size && result == 0;) {
        size_t room;
        void *space = weft_framer_space(framer, &room);
        require(space && room > 0);
        size_t size = smaller(smaller(room, step), stream.size - at);
        memcpy(space, stream.data + at, size);
        weft_framer_filled(framer, size);
        at += size;
        while ((result = weft_framer_next(framer, &got)) == 1) {
            require(take_frame(framing, &rest, &expected) == 1);
            require(got.size == expected.size && memcmp(got.data, expected.data, got.size) == 0);
        }
    }
    require(take_frame(framing, &rest, &expected) == result);
    if (result < 0)
        require(weft_framer_next(framer, &got) < 0 && errno == EMSGSIZE);
    else
        require(weft_framer_pending(framer) == rest.size);
    weft_framer_destroy(framer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 4)
        return 0;
    struct weft_framing framing = {.kind = data[0] % 3,
                                   .size = 1 + data[1] % 4 * 256U + data[2],
                                   .delimiter = data + 4,
                                   .delimiter_size = 1 + data[3] % WEFT_DELIMITER_MAX};
    size_t options = 4 + framing.delimiter_size;
    if (size < options)
        return 0;
    struct stream stream = {data + options, size - options};
    feed(&framing, stream, SIZE_MAX);
    feed(&framing, stream, 1);
    feed(&framing, stream, 2 + data[0] / 3);
    return 0;
}
