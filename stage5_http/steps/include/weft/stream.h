/* A stream: a connected socket whose input is buffered. One fiber uses it. The calls wait, and fail
 * as those of <weft/io.h> do. After a failed write nobody knows how much was sent, so the stream is
 * good only for closing. If you gather writes, a read may fail with the error of sending them. */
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

/* Takes all of the data, however large, and returns 0. It may send the data at once, or gather it
 * in a buffer, but must send it before the stream waits for input or is closed. */
int weft_stream_write(weft_stream *stream, const void *data, size_t size);
