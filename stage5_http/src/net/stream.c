/* A stream's life, and its input. */
#include "stream.h"

#include <stdlib.h>
#include <weft/internal/errors.h>

void stream_init(weft_stream *stream, weft_io io)
{
    memset(stream, 0, offsetof(weft_stream, first_input)); /* the buffers stay untouched */
    stream->io = io;
    stream->input =
        (weft_bytes){.data = stream->first_input, .capacity = FIRST_INPUT, .borrowed = true};
    stream->send_timeout = WEFT_FOREVER;
}

void stream_release(weft_stream *stream)
{
    stream_stop_sending_on_park(stream);
    bytes_release(&stream->input);
}

weft_stream *weft_stream_open(weft_io io)
{
    weft_stream *stream = malloc(sizeof *stream);
    if (stream)
        stream_init(stream, io);
    return stream;
}

weft_stream *weft_stream_open_over(weft_io io, const struct weft_transport *transport,
                                   const char *host)
{
    weft_stream *stream = weft_stream_open(io);
    if (stream && transport && !(stream->session = session_open(transport, io, host))) {
        free(stream);
        return NULL;
    }
    return stream;
}

void weft_stream_close(weft_stream *stream)
{
    if (!stream)
        return;
    int error = errno_get();
    stream_release(stream);
    session_close(stream->session, stream->output_end == 0 && !stream->output_error);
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
    return stream_input(stream);
}

void weft_stream_consume(weft_stream *stream, size_t size)
{
    if (size > stream_buffered(stream))
        panic("weft_stream_consume cannot drop more than has arrived");
    stream->input.start += size;
}

/* The peer may be waiting for our output before it sends more. */
static ssize_t receive(weft_stream *stream, void *buffer, size_t size)
{
    if (!stream->duplex && !stream->output_error && weft_stream_flush(stream) < 0)
        return -1;
    ssize_t got = stream->session ? session_read(stream->session, buffer, size)
                                  : weft_read(stream->io, buffer, size);
    if (got > 0)
        stream->received += got;
    return got;
}

ssize_t weft_stream_fill(weft_stream *stream)
{
    weft_bytes *input = &stream->input;
    size_t allowed = WEFT_STREAM_INPUT_MAX - stream_buffered(stream);
    if (allowed == 0)
        return errno_result(EMSGSIZE);
    if (input->borrowed && input->end == FIRST_INPUT && bytes_grow(input, STREAM_BUFFER) < 0)
        return -1;
    char *end = bytes_make_room(input, 1);
    if (!end)
        return -1;
    size_t room = input->capacity - input->end;
    ssize_t got = receive(stream, end, room < allowed ? room : allowed);
    if (got > 0)
        input->end += got;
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
    memcpy(buffer, stream_input(stream), size);
    stream->input.start += size;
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
