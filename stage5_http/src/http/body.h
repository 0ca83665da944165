/* Finding the content in a message's body (RFC 9112 6 and 7). No I/O.
 *
 * A body is runs of content with framing between them. The decoder eats the framing, and says in
 * `run` how much content comes next. The caller moves that wherever it likes, with no copy here:
 *
 *     while (!http_body_done(&body))
 *         if (body.run > 0)  take up to body.run bytes, then call http_body_advance
 *         else               give the next bytes to http_body_decode
 */
#pragma once

#include "../base/buffer.h"
#include "head.h"

enum {
    HTTP_CHUNK_LINE_MAX = 4096, /* bytes between two chunks' contents, line ends included */
    HTTP_TRAILERS_MAX = 32768,  /* bytes */
};

/* What the decoder expects next. */
enum body_state {
    BODY_END, /* nothing, once the run is over */
    BODY_UNTIL_CLOSE,
    CHUNK_SIZE_START,
    CHUNK_SIZE,
    CHUNK_SIZE_SPACE,
    CHUNK_EXTENSION,
    CHUNK_SIZE_LF,
    CHUNK_DATA_CR,
    CHUNK_DATA_LF,
    TRAILER_START,
    TRAILER_NAME,
    TRAILER_VALUE,
    TRAILER_LF,
    TRAILERS_END_LF,
};

struct http_body {
    enum body_state state;
    uint64_t run;        /* bytes of content that come next */
    uint64_t allowance;  /* how many more the limit allows after those */
    uint64_t chunk_size; /* as far as it has been read */
    size_t framing;      /* bytes of the chunk's line, or of the trailers, so far */

    /* Set these after http_body_init. */
    bool lenient;         /* allows a bare LF, and a fold or a space before a trailer's colon */
    weft_bytes *trailers; /* where http_receive_content keeps them; if NULL they are dropped */
};

/* `length` is a head's body_length. Fails with EMSGSIZE if it is over `limit`. A body that ends
 * with the connection has no limit, and is done when the caller sets its state to BODY_END and its
 * run to 0. */
int http_body_init(struct http_body *body, int64_t length, uint64_t limit);

/* Eats framing until content comes, the body ends or the bytes run out. Returns how many it ate.
 * Errors: EPROTO, EMSGSIZE. */
ssize_t http_body_decode(struct http_body *body, const char *data, size_t size);

static inline void http_body_advance(struct http_body *body, size_t size)
{
    body->run -= size;
}

static inline bool http_body_done(const struct http_body *body)
{
    return body->state == BODY_END && body->run == 0;
}
