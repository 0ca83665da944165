/* HTTP messages on a stream: the parsers joined to I/O, for servers and clients alike. */
#pragma once

#include "../base/arena.h"
#include "body.h"

/* A complete head, taken off the stream and ready for http_parse_request or http_parse_response. */
struct http_head_text {
    char *text;
    size_t size;
    struct weft_http_field *fields;
};

/* Waits up to `timeout` in all for a head, and moves it into the arena. Returns 0, the status of a
 * fault, or -1 with errno: ENODATA if the stream ends first. Then nothing has been consumed, so
 * weft_stream_peek tells whether a head had begun. */
int http_receive_head(weft_stream *stream, const struct http_limits *limits, weft_time timeout,
                      struct arena *arena, struct http_head_text *head);

/* Waits for at least one byte of content, and returns how many it read, or 0 at the body's end.
 * Errors: those of http_body_decode and of a stream, and ENODATA if the body breaks off. */
ssize_t http_receive_content(weft_stream *stream, struct http_body *body, void *buffer,
                             size_t size);

/* Adds all that read(arg, ...) gives to `whole`, and returns its bytes with a NUL added. `size` may
 * be NULL. Errors: EMSGSIZE (over `limit`), and those of `read` and bytes_make_room. */
const char *http_gather(weft_bytes *whole, ssize_t (*read)(void *, void *, size_t), void *arg,
                        size_t limit, size_t *size);

/* Ends the line before, and writes a field without the end of its own line. */
void http_put_field(weft_stream *stream, const char *name, const char *value);

/* Writes one chunk, or nothing if `size` is 0; and the chunk that ends a body, with the trailers
 * that were kept from another body, or NULL. */
int http_send_chunk(weft_stream *stream, const void *content, size_t size);
int http_send_last_chunk(weft_stream *stream, const weft_bytes *trailers);

/* Writes only the line before a chunk, for content that does not come from memory. */
void http_send_chunk_size(weft_stream *stream, uint64_t size);
