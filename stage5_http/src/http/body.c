/* A chunked body (RFC 9112 7.1):
 *
 *     5;note=x CRLF hello CRLF   any number of chunks, each with its size in hexadecimal
 *     0 CRLF                     the last chunk
 *     X-Sum: 1f CRLF             any number of trailer fields
 *     CRLF
 *
 * The decoder takes the framing one byte at a time and keeps all that it knows in its state, so it
 * can stop anywhere. */
#include "body.h"

#include <weft/internal/errors.h>

int http_body_init(struct http_body *body, int64_t length, uint64_t limit)
{
    if (length == HTTP_CHUNKED)
        *body = (struct http_body){.state = CHUNK_SIZE_START, .allowance = limit};
    else if (length == HTTP_UNTIL_CLOSE)
        *body = (struct http_body){.state = BODY_UNTIL_CLOSE, .run = UINT64_MAX};
    else
        *body = (struct http_body){.state = BODY_END, .run = length};
    /* INT64_MAX stands for every length that is too large to count. */
    if (length > 0 && ((uint64_t)length > limit || length == INT64_MAX))
        return errno_result(EMSGSIZE);
    return 0;
}

/* Each step takes one byte, and returns 0 or an errno value. */

static int step_to(struct http_body *body, enum body_state next, bool allowed)
{
    body->state = next;
    return allowed ? 0 : EPROTO;
}

static int step_chunk(struct http_body *body, char c)
{
    int digit = http_hex_value(c);
    if (digit >= 0 && (body->state == CHUNK_SIZE_START || body->state == CHUNK_SIZE)) {
        if (body->chunk_size > UINT64_MAX / 16)
            return EMSGSIZE;
        body->chunk_size = body->chunk_size * 16 + digit;
        body->state = CHUNK_SIZE;
        return body->chunk_size > body->allowance ? EMSGSIZE : 0;
    }
    switch (body->state) {
    case CHUNK_SIZE:
    case CHUNK_SIZE_SPACE:
        if (http_is_space(c))
            return step_to(body, CHUNK_SIZE_SPACE, true);
        return step_to(body, c == ';' ? CHUNK_EXTENSION : CHUNK_SIZE_LF, c == ';' || c == '\r');
    case CHUNK_EXTENSION:
        return c == '\r' ? step_to(body, CHUNK_SIZE_LF, true)
                         : step_to(body, CHUNK_EXTENSION, http_in_value(c));
    case CHUNK_SIZE_LF:
        if (c != '\n')
            return EPROTO;
        body->run = body->chunk_size;
        body->allowance -= body->run;
        body->chunk_size = body->framing = 0;
        return step_to(body, body->run ? CHUNK_DATA_CR : TRAILER_START, true);
    case CHUNK_DATA_CR:
        return step_to(body, CHUNK_DATA_LF, c == '\r');
    case CHUNK_DATA_LF:
        return step_to(body, CHUNK_SIZE_START, c == '\n');
    default:
        return EPROTO;
    }
}

static int step_trailer(struct http_body *body, char c)
{
    bool in_name = http_token_length((char[]){c, '\0'}) == 1;
    switch (body->state) {
    case TRAILER_START:
        return step_to(body, in_name ? TRAILER_NAME : TRAILERS_END_LF, in_name || c == '\r');
    case TRAILER_NAME:
        return step_to(body, in_name ? TRAILER_NAME : TRAILER_VALUE, in_name || c == ':');
    case TRAILER_VALUE:
        return c == '\r' ? step_to(body, TRAILER_LF, true)
                         : step_to(body, TRAILER_VALUE, http_in_value(c));
    case TRAILER_LF:
        return step_to(body, TRAILER_START, c == '\n');
    default:
        return c == '\n' ? step_to(body, BODY_END, true) : EPROTO;
    }
}

static int step(struct http_body *body, char c)
{
    bool after_cr =
        body->state == CHUNK_SIZE_LF || body->state == CHUNK_DATA_LF || body->state >= TRAILER_LF;
    if (c == '\n' && body->lenient && !after_cr && step(body, '\r') != 0)
        return EPROTO;
    if (body->lenient && http_is_space(c) && body->state == TRAILER_START) /* a folded line */
        return step_to(body, TRAILER_VALUE, true);
    if (body->lenient && http_is_space(c) && body->state == TRAILER_NAME) /* before the colon */
        return 0;
    return body->state >= TRAILER_START ? step_trailer(body, c) : step_chunk(body, c);
}

ssize_t http_body_decode(struct http_body *body, const char *data, size_t size)
{
    size_t used = 0;
    while (used < size && body->run == 0 && body->state != BODY_END) {
        bool in_trailers = body->state >= TRAILER_START;
        if (++body->framing > (in_trailers ? HTTP_TRAILERS_MAX : HTTP_CHUNK_LINE_MAX))
            return errno_result(EMSGSIZE);
        int error = step(body, data[used]);
        if (error)
            return errno_result(error);
        used++;
    }
    return (ssize_t)used;
}
