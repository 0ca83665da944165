/* Streams: input is buffered, so that a line can be taken without the bytes that follow it. */
#include "server.h"

ssize_t stream_fill(weft_stream *stream)
{
    stream->end -= stream->start;
    memmove(stream->input, stream->input + stream->start, stream->end);
    stream->start = 0;
    ssize_t got =
        weft_read(stream->io, stream->input + stream->end, sizeof stream->input - stream->end);
    stream->end += MAX(got, 0);
    return got;
}

ssize_t weft_stream_read(weft_stream *stream, void *buffer, size_t size)
{
    if (stream->start == stream->end && stream_fill(stream) < 0)
        return -1;
    size = MIN(size, stream->end - stream->start);
    memcpy(buffer, stream->input + stream->start, size);
    stream->start += size;
    return size;
}

ssize_t weft_stream_read_line(weft_stream *stream, char *line, size_t size)
{
    for (ssize_t got = 1; got >= 0; got = stream_fill(stream)) {
        char *first = stream->input + stream->start;
        char *newline = memchr(first, '\n', stream->end - stream->start);
        size_t length = newline ? (size_t)(newline + 1 - first) : stream->end - stream->start;
        if (length >= size)
            return result_of(EMSGSIZE);
        if (newline || got == 0) {
            *(char *)mempcpy(line, first, length) = '\0';
            stream->start += length;
            return length;
        }
    }
    return -1;
}

/* The timeout begins anew with each piece, so it ends only a peer that has almost stopped.
 * (`a ?: b` is a, unless that is 0, and then it is b.) */
int weft_stream_write(weft_stream *stream, const void *data, size_t size)
{
    ssize_t sent = 0;
    for (size_t done = 0; done < size && sent >= 0; done += sent) {
        weft_scope scope = weft_timeout(stream->send_timeout ?: WEFT_FOREVER);
        sent = weft_write(stream->io, (const char *)data + done, MIN(size - done, 16384));
        weft_scope_end(scope);
    }
    return sent < 0 ? -1 : 0;
}
