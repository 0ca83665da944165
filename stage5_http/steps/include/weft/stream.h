/* A stream: a connected socket with a buffer in each direction. One fiber uses it.
 *
 * Small writes gather in the buffer and leave together. They are sent when the buffer is full, when
 * it is flushed, and before the stream waits for input. The calls wait, and fail as those of
 * <weft/io.h> do.
 */
#pragma once

#include <weft/io.h>

/* ---- Step 5.1 ---- */

typedef struct weft_stream weft_stream;

/* Waits for at least one byte, and returns how many it read, or 0 at the end of the stream. */
ssize_t weft_stream_read(weft_stream *stream, void *buffer, size_t size);

/* Reads a line with its "\n", adds a NUL and returns the length, or 0 at the end of the stream. The
 * last line may lack the "\n". Fails with EMSGSIZE, and takes nothing, as
 * soon as it is clear that the line and the NUL need more than `size` bytes. `size` is at most
 * 8192. */
ssize_t weft_stream_read_line(weft_stream *stream, char *line, size_t size);

/* Takes all of the data, however large, and returns 0. */
int weft_stream_write(weft_stream *stream, const void *data, size_t size);

/* Sends what is in the buffer, and returns 0. */
int weft_stream_flush(weft_stream *stream);

/* ---- Step 5.3 ---- */

/* Makes output fail with ETIMEDOUT when the peer takes nothing for this long. A peer that reads
 * slowly but steadily gets everything. At first the timeout is WEFT_FOREVER. */
void weft_stream_set_send_timeout(weft_stream *stream, weft_time timeout);
