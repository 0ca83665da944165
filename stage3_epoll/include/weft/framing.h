/* Framing: cutting a stream of bytes into messages, however the bytes were split on the way. */
#pragma once

#include <weft/io.h>

WEFT_API_BEGIN

#define WEFT_FRAME_LENGTH_MAX 65535 /* what a 2-byte length can say */
#define WEFT_FRAME_MAX (1 << 30)    /* for the other kinds */
#define WEFT_DELIMITER_MAX 16

enum weft_framing_kind {
    WEFT_FRAMING_LENGTH,    /* a 2-byte big-endian length, then that many bytes */
    WEFT_FRAMING_FIXED,     /* exactly `size` bytes */
    WEFT_FRAMING_DELIMITER, /* bytes, then the delimiter */
};

/* Zero is the default for every field. */
struct weft_framing {
    enum weft_framing_kind kind;
    size_t size;           /* of the largest frame (65,535), or of every fixed one (required) */
    const void *delimiter; /* any bytes; copied ("\n") */
    size_t delimiter_size; /* 0 if the delimiter is a string */
};

/* A message without its length or delimiter. It lasts until the framer is next given bytes. */
struct weft_frame {
    const void *data;
    size_t size;
};

/* The receiving state of one stream. Its buffer starts small and grows to hold one frame. */
typedef struct weft_framer weft_framer;

/* `framing` may be NULL. Errors: EINVAL, ENOMEM. */
WEFT_SIZED weft_framer *weft_framer_create(const struct weft_framing *framing);

/* NULL is ignored. */
void weft_framer_destroy(weft_framer *framer);

/* Waits for the next frame. Returns 1, or 0 if the stream ended between frames. After a timeout it
 * can be called again, and has lost nothing.
 * Errors: EMSGSIZE (over the limit), EPROTO (the stream ended inside a frame), ENOMEM, and those
 * of weft_read. */
int weft_framer_read(weft_framer *framer, weft_io io, struct weft_frame *frame);

/* Writes one frame. Returns 0. Errors: EMSGSIZE (over the limit, or not the fixed size), EINVAL (a
 * reader would find the delimiter too early), ENOMEM, and those of weft_write. */
int weft_framer_write(const weft_framer *framer, weft_io io, const void *data, size_t size);

/* The rest does no I/O, and needs no fiber. Ask for space, put up to `*size` bytes there, say how
 * many, and take frames until there is none.
 * Errors of weft_framer_space: ENOMEM, ENOBUFS (full of frames that were not taken). */
void *weft_framer_space(weft_framer *framer, size_t *size);
void weft_framer_filled(weft_framer *framer, size_t size);

/* Returns 1 with a frame, or 0 if it needs more bytes. Fails with EMSGSIZE, and goes on failing. */
int weft_framer_next(weft_framer *framer, struct weft_frame *frame);

/* How many bytes it holds that are in no frame taken so far. */
size_t weft_framer_pending(const weft_framer *framer);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

weft_framer *weft_framer_create_sized(const struct weft_framing *framing, size_t size);
WEFT_SIZED weft_framer *weft_framer_create(const struct weft_framing *framing)
{
    return weft_framer_create_sized(framing, sizeof *framing);
}

WEFT_API_END
