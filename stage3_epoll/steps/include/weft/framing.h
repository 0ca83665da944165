/* Framing: cutting a stream of bytes into messages, however the bytes were split on the way.
 *
 * A frame is a length of two bytes, the high byte first, and then that many bytes of any value. The
 * length may be 0.
 */
#pragma once

#include <weft/io.h>

/* ---- Step 3.5 ---- */

#define WEFT_FRAME_LENGTH_MAX 65535

/* A message without its length. It lasts until the next weft_framer_read on the same framer. */
struct weft_frame {
    const void *data;
    size_t size;
};

/* What has been received on one stream so far. */
typedef struct weft_framer weft_framer;

/* `framing` is always NULL: only the library has other kinds of frames. Errors: ENOMEM. */
struct weft_framing;
weft_framer *weft_framer_create(const struct weft_framing *framing);

/* NULL is ignored. */
void weft_framer_destroy(weft_framer *framer);

/* Waits for the next whole frame, and returns 1; or 0 if the stream ended between two frames. After
 * a timeout, even in the middle of a frame, it can be called again and has lost nothing.
 * Errors: EPROTO (the stream ended inside a frame), and those of weft_read. */
int weft_framer_read(weft_framer *framer, weft_io io, struct weft_frame *frame);

/* Writes one frame, and returns 0. `data` may be that of a frame which this framer has just read.
 * Errors: EMSGSIZE (over WEFT_FRAME_LENGTH_MAX; nothing is sent), ENOMEM, those of weft_write. */
int weft_framer_write(const weft_framer *framer, weft_io io, const void *data, size_t size);
