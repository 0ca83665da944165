/* A stream's life, and its input. */
#include "stream.h"

#include <stdlib.h>
#include <weft/internal/errors.h>

void stream_init(weft_stream *stream, weft_io io)
{
    memset(stream, 0, offsetof(weft_stream, first_input)); /* the buffers stay untouched */
    stream->io = io;
    stream->input = stream->first_input;
    stream->input_capacity = STREAM_BUFFER;
    stream->send_timeout = WEFT_FOREVER;
}

void stream_release(weft_stream *stream)
{
    stream_stop_sending_on_park(stream);
    if (stream->input != stream->first_input)
        free(stream->input);
}

weft_stream *weft_stream_open(weft_io io)
{
    weft_stream *stream = malloc(sizeof *stream);
    if (stream)
        stream_init(stream, io);
    return stream;
}

void weft_stream_close(weft_stream *stream)
{
    if (!stream)
        return;
    int error = errno_get();
    stream_release(stream);
    weft_close(stream->io);
    free(stream);
    errno_set(error);
}

weft_io weft_stream_io(const weft_stream *stream)
{
    return stream->io;
}

void weft_stream_set_duplex(weft_stream *stream)
{
    stream_stop_sending_on_park(stream);
    stream->duplex = true;
}

const char *weft_stream_peek(const weft_stream *stream, size_t *size)
{
    *size = stream_buffered(stream);
    return stream->input + stream->input_start;
}

void weft_stream_consume(weft_stream *stream, size_t size)
{
    if (size > stream_buffered(stream))
        panic("weft_stream_consume cannot drop more than has arrived");
    stream->input_start += size;
}

/* The peer may be waiting for our output before it sends more. */
static ssize_t receive(weft_stream *stream, void *buffer, size_t size)
{
    if (!stream->duplex && !stream->output_error && weft_stream_flush(stream) < 0)
        return -1;
    return weft_read(stream->io, buffer, size);
}

/* Moves what is unconsumed to the front, and doubles a buffer that is still full. */
static int make_room(weft_stream *stream)
{
    size_t held = stream_buffered(stream);
    if (stream->input_start > 0)
        memmove(stream->input, stream->input + stream->input_start, held);
    stream->input_start = 0;
    stream->input_end = held;
    if (held < stream->input_capacity)
        return 0;
    if (held >= WEFT_STREAM_INPUT_MAX)
        return errno_result(EMSGSIZE);

    char *larger = malloc(2 * stream->input_capacity);
    if (!larger)
        return -1;
    memcpy(larger, stream->input, held);
    if (stream->input != stream->first_input)
        free(stream->input);
    stream->input = larger;
    stream->input_capacity *= 2;
    return 0;
}

ssize_t weft_stream_fill(weft_stream *stream)
{
    if (make_room(stream) < 0)
        return -1;
    size_t room = stream->input_capacity - stream->input_end;
    ssize_t got = receive(stream, stream->input + stream->input_end, room);
    if (got > 0)
        stream->input_end += got;
    return got;
}

ssize_t weft_stream_read(weft_stream *stream, void *buffer, size_t size)
{
    if (size == 0)
        return 0;
    if (stream_buffered(stream) == 0) {
        if (size >= STREAM_BUFFER) /* our buffer would save no system call, and cost a copy */
            return receive(stream, buffer, size);
        ssize_t got = weft_stream_fill(stream);
        if (got <= 0)
            return got;
    }
    if (size > stream_buffered(stream))
        size = stream_buffered(stream);
    memcpy(buffer, stream->input + stream->input_start, size);
    stream->input_start += size;
    return (ssize_t)size;
}

int weft_stream_read_exact(weft_stream *stream, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = weft_stream_read(stream, (char *)buffer + done, size - done);
        if (got <= 0)
            return got < 0 ? -1 : errno_result(ENODATA);
        done += got;
    }
    return 0;
}

ssize_t weft_stream_read_line(weft_stream *stream, char *line, size_t size)
{
    size_t length = 0;
    for (ssize_t got = 1; got > 0;) {
        size_t held;
        const char *data = weft_stream_peek(stream, &held);
        const char *end = memchr(data + length, '\n', held - length);
        length = end ? (size_t)(end - data) + 1 : held;
        if (length >= size)
            return errno_result(EMSGSIZE);
        got = end ? 0 : weft_stream_fill(stream);
        if (got < 0)
            return -1;
    }
    line[length] = '\0';
    return weft_stream_read(stream, line, length);
}
