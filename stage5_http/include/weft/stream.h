/* A connected socket with a buffer in each direction.
 *
 * Writes gather in the buffer, which is flushed (sent) when it is full and before the stream waits
 * to read. So a request is sent before we wait for its answer, and the answers to several requests
 * are sent together. One fiber at a time may use a stream, unless weft_stream_set_duplex is called.
 *
 * The calls that move bytes wait, and fail as those of <weft/io.h> do, or with ENOMEM.
 */
#pragma once

#include <stddef.h>
#include <weft/io.h>

WEFT_API_BEGIN

#define WEFT_STREAM_INPUT_MAX (1 << 20) /* bytes that may be in the input buffer */

typedef struct weft_stream weft_stream;

/* Takes over a socket. On failure (ENOMEM) the socket is still the caller's. */
weft_stream *weft_stream_open(weft_io io);

/* Closes the socket and frees a stream from weft_stream_open. It does not flush, and leaves errno
 * alone. A transport, such as TLS, tells the peer of the end, unless output was lost. NULL is
 * ignored. */
void weft_stream_close(weft_stream *stream);

weft_io weft_stream_io(const weft_stream *stream);

/* Makes the two directions independent from now on: one fiber may read while another writes, on any
 * workers. Output is then sent only when the buffer is full or is flushed. */
void weft_stream_set_duplex(weft_stream *stream);

/* Makes output fail with ETIMEDOUT when the peer reads nothing for this long. A peer that reads
 * slowly is not affected. At first it is WEFT_FOREVER. To limit a read, use weft_timeout. */
void weft_stream_set_send_timeout(weft_stream *stream, weft_time timeout);

/* Waits for at least one byte, and returns how many it read, or 0 at the end of the stream. */
ssize_t weft_stream_read(weft_stream *stream, void *buffer, size_t size);

/* Reads `size` bytes. Fails with ENODATA if the stream ends first. After a failure, the bytes that
 * it had read may be lost. */
int weft_stream_read_exact(weft_stream *stream, void *buffer, size_t size);

/* Reads a line with its "\n", adds a NUL and returns the length, or 0 at the end of the stream.
 * The last line may lack the "\n". Fails with EMSGSIZE, taking nothing, if it does not fit. */
ssize_t weft_stream_read_line(weft_stream *stream, char *line, size_t size);

/* For parsers. Peek gives the bytes that have arrived, valid until the next read or fill, and
 * consume drops the first `size` of them. Fill waits for more, and returns how many came, or 0 at
 * the end of the stream; it fails with EMSGSIZE when WEFT_STREAM_INPUT_MAX are unconsumed. */
const char *weft_stream_peek(const weft_stream *stream, size_t *size);
void weft_stream_consume(weft_stream *stream, size_t size);
ssize_t weft_stream_fill(weft_stream *stream);

/* These write all or fail. A failure may have sent a part, so all later output fails too. */
int weft_stream_write(weft_stream *stream, const void *data, size_t size);
int weft_stream_printf(weft_stream *stream, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Writes `size` bytes of a file, from `offset`. Fails with ENODATA if the file ends first. */
int weft_stream_sendfile(weft_stream *stream, int file, off_t offset, uint64_t size);

/* Sends what is in the buffer. If the fiber's cancellation or deadline ends the wait, the rest
 * stays there for another try. */
int weft_stream_flush(weft_stream *stream);

WEFT_API_END
