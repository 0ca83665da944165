/* The inside of a stream, so that a server can keep one on its fiber's stack. */
#pragma once

#include <string.h>
#include <weft/fiber.h>
#include <weft/stream.h>

enum { STREAM_BUFFER = 4096 };

struct weft_stream {
    weft_io io;
    bool duplex;

    char *input; /* first_input, until more has to gather than that holds */
    size_t input_start, input_end, input_capacity;

    size_t output_start, output_end;
    int output_error; /* set once bytes are lost */
    weft_time send_timeout;
    bool sending;       /* the stream's own fiber is sending, so nothing else may */
    weft_fiber *sender; /* sends for a fiber that is waiting for something else */

    char first_input[STREAM_BUFFER], output[STREAM_BUFFER];
};

void stream_init(weft_stream *stream, weft_io io);

/* Frees what the stream holds, but not the socket. */
void stream_release(weft_stream *stream);

/* From now on, output also leaves whenever the calling fiber parks. That fiber must stay on its
 * worker, and must be the one that releases the stream. */
void stream_send_on_park(weft_stream *stream);
void stream_stop_sending_on_park(weft_stream *stream);

/* Flushes, and then ends the output: the peer reads the end of the stream. */
int stream_finish(weft_stream *stream);

static inline size_t stream_buffered(const weft_stream *stream)
{
    return stream->input_end - stream->input_start;
}

/* weft_stream_write for the many small pieces of a message's head. A failure shows afterwards in
 * stream->output_error. */
static inline void stream_put(weft_stream *stream, const char *text, size_t size)
{
    if (size > STREAM_BUFFER - stream->output_end) {
        weft_stream_write(stream, text, size);
        return;
    }
    memcpy(stream->output + stream->output_end, text, size);
    stream->output_end += size;
}

static inline void stream_puts(weft_stream *stream, const char *text)
{
    stream_put(stream, text, strlen(text));
}
