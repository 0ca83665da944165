#include "wire.h"

#include "../net/stream.h"

#include <weft/deadline.h>
#include <weft/internal/errors.h>

static int fill_or_fail(weft_stream *stream)
{
    ssize_t got = weft_stream_fill(stream);
    return got > 0 ? 0 : got < 0 ? -1 : errno_result(ENODATA);
}

static int scan_buffered(weft_stream *stream, struct http_scan *scan,
                         const struct http_limits *limits)
{
    return http_scan_head(scan, limits, stream_input(stream), stream_buffered(stream));
}

int http_receive_head(weft_stream *stream, const struct http_limits *limits, weft_time timeout,
                      struct arena *arena, struct http_head_text *head)
{
    struct http_scan scan = {0};
    int fault = scan_buffered(stream, &scan, limits);
    if (!fault && !scan.complete) {
        /* The fill would flush too, but a slow reader of earlier responses is not a slow sender. */
        if (!stream->duplex && weft_stream_flush(stream) < 0)
            return -1;
        /* One deadline for all the reads. A timeout for each would let a client that sends a byte
         * now and then hold the connection for ever. */
        weft_scope scope = weft_timeout(timeout);
        while (!fault && !scan.complete)
            fault = fill_or_fail(stream) < 0 ? -1 : scan_buffered(stream, &scan, limits);
        weft_scope_end(scope);
    }
    if (fault)
        return fault;

    /* A copy, because reading the body will overwrite the stream's buffer. */
    size_t buffered;
    head->size = scan.size;
    head->text = arena_copy(arena, weft_stream_peek(stream, &buffered), scan.size);
    head->fields = arena_alloc(arena, scan.fields * sizeof *head->fields);
    if (!head->text || !head->fields)
        return -1;
    weft_stream_consume(stream, scan.size);
    return 0;
}

/* The decoder has just eaten `used` bytes up to `end`. In the trailers, `framing` counts theirs. */
static int keep_trailers(const struct http_body *body, const char *end, size_t used)
{
    if (!body->trailers || (body->state < TRAILER_START && body->state != BODY_END))
        return 0;
    size_t size = used < body->framing ? used : body->framing;
    return weft_bytes_put(body->trailers, end - size, size);
}

ssize_t http_receive_content(weft_stream *stream, struct http_body *body, void *buffer, size_t size)
{
    while (body->run == 0 && !http_body_done(body)) {
        size_t buffered;
        const char *data = weft_stream_peek(stream, &buffered);
        ssize_t used = buffered ? http_body_decode(body, data, buffered) : fill_or_fail(stream);
        if (used < 0 || keep_trailers(body, data + used, used) < 0)
            return -1;
        weft_stream_consume(stream, used);
    }
    if (http_body_done(body) || size == 0)
        return 0;

    ssize_t got = weft_stream_read(stream, buffer, size < body->run ? size : body->run);
    if (got > 0)
        http_body_advance(body, got);
    else if (got == 0 && body->state == BODY_UNTIL_CLOSE)
        *body = (struct http_body){.state = BODY_END};
    else if (got == 0)
        return errno_result(ENODATA);
    return got;
}

const char *http_gather(weft_bytes *whole, ssize_t (*read)(void *, void *, size_t), void *arg,
                        size_t limit, size_t *size)
{
    /* One more than a power of two, so that a body of 16 MiB and its NUL do not take 32. */
    enum { ROOM = 1025 };
    for (ssize_t got = 1; got > 0; whole->end += got) {
        if (whole->end > limit) {
            errno_set(EMSGSIZE);
            return NULL;
        }
        if (whole->end == whole->capacity && !bytes_make_room(whole, ROOM))
            return NULL;
        got = read(arg, whole->data + whole->end, whole->capacity - whole->end);
        if (got < 0)
            return NULL;
    }
    whole->data[whole->end] = '\0';
    if (size)
        *size = whole->end;
    return whole->data;
}

void http_put_field(weft_stream *stream, const char *name, const char *value)
{
    stream_puts(stream, "\r\n");
    stream_puts(stream, name);
    stream_puts(stream, ": ");
    stream_puts(stream, value);
}

void http_send_chunk_size(weft_stream *stream, uint64_t size)
{
    char digits[16], *end = digits + sizeof digits, *start = digits_before(end, size, 16);
    stream_put(stream, start, end - start);
    stream_puts(stream, "\r\n");
}

int http_send_chunk(weft_stream *stream, const void *content, size_t size)
{
    if (size == 0)
        return 0;
    http_send_chunk_size(stream, size);
    weft_stream_write(stream, content, size);
    return weft_stream_write(stream, "\r\n", 2); /* which fails if an earlier part did */
}

int http_send_last_chunk(weft_stream *stream, const weft_bytes *trailers)
{
    stream_puts(stream, "0");
    /* The decoder has checked these lines, and the last of them is empty. Those of a response may
     * be sloppy, and leave in the strict form. */
    const char *line = trailers && trailers->data ? trailers->data : "\n";
    for (bool passed = false; *line != '\r' && *line != '\n';) {
        struct span name = {line, http_token_length(line)};
        const char *rest = line, *end = line + http_value_length(line);
        if (name.size > 0) { /* otherwise the line is folded, and continues the field before it */
            rest += name.size + strspn(line + name.size, " \t");
            /* A receiver may merge trailers into the head, where these would be believed. */
            passed = *rest == ':' && !http_is_hop_by_hop(name) && !span_is(name, "Host") &&
                     !span_is(name, "X-Forwarded-For");
        }
        if (passed && name.size > 0) {
            stream_puts(stream, "\r\n");
            stream_put(stream, name.data, name.size);
        }
        if (passed)
            stream_put(stream, rest, end - rest);
        line = end + (*end == '\r') + 1;
    }
    return weft_stream_write(stream, "\r\n\r\n", 4);
}
