/* Reading a request's body. */
#include "../net/stream.h"
#include "request.h"

#include <weft/deadline.h>
#include <weft/internal/errors.h>

enum {
    PROGRESS = 1024,      /* bytes that a client must send within each body timeout */
    SKIP_MAX = 256 << 10, /* an unread body larger than this is not worth keeping the connection */
};

int64_t weft_http_content_length(const weft_http_request *request)
{
    int64_t length = request->head.body_length;
    return length == HTTP_CHUNKED ? WEFT_HTTP_UNKNOWN_LENGTH : length;
}

int request_send_continue(weft_http_request *request)
{
    if (!request->head.expects_continue || request->status)
        return 0;
    request->head.expects_continue = false;
    response_put_status(request, 100, NULL);
    return weft_stream_write(request->stream, "\r\n\r\n", 4);
}

ssize_t weft_http_read(weft_http_request *request, void *buffer, size_t size)
{
    if (request->body_error || http_body_done(&request->body))
        return errno_result(request->body_error);
    if (!request->duplex && request_send_continue(request) < 0)
        return -1;

    /* Waiting for a slow reader is a matter for the send timeout. */
    if (!request->duplex && request->status && stream_buffered(request->stream) == 0 &&
        weft_stream_flush(request->stream) < 0)
        return -1;

    /* Only time spent waiting for the client counts, and only progress buys more of it. */
    weft_time began = weft_now();
    weft_scope scope = weft_timeout(request->body_patience);
    ssize_t got = http_receive_content(request->stream, &request->body, buffer, size);
    weft_scope_end(scope);
    request->body_patience -= weft_now() - began;

    if (got < 0) {
        request->body_error = errno_get();
    } else if ((request->body_progress += got) >= PROGRESS) {
        request->body_progress = 0;
        request->body_patience = request->options->body_timeout;
    }
    return got;
}

ssize_t request_read_body(void *request, void *buffer, size_t size)
{
    return weft_http_read(request, buffer, size);
}

const char *weft_http_body(weft_http_request *request, size_t *size)
{
    /* The buffer grows with what has come, never with what the client says will come. */
    const char *body =
        http_gather(&request->whole_body, request_read_body, request, SIZE_MAX, size);
    if (!body && errno_get() == ENOBUFS)
        request->body_error = ENOBUFS;
    return body;
}

/* A client that waits for "100 Continue" may or may not send its body without it. */
bool request_can_skip_body(const weft_http_request *request)
{
    return http_body_done(&request->body) ||
           (!request->body_error && !request->head.expects_continue &&
            request->body.run <= SKIP_MAX);
}

bool request_skip_body(weft_http_request *request)
{
    char discarded[2048];
    for (size_t skipped = 0; !http_body_done(&request->body);) {
        if (skipped > SKIP_MAX || !request_can_skip_body(request))
            return false;
        ssize_t got = weft_http_read(request, discarded, sizeof discarded);
        skipped += got > 0 ? got : 0;
    }
    return true;
}

int weft_http_set_duplex(weft_http_request *request)
{
    request_stop_watching(request); /* other workers may use the stream from now on */
    if (request_send_continue(request) < 0 || weft_stream_flush(request->stream) < 0)
        return -1;
    weft_stream_set_duplex(request->stream);
    request->duplex = true;
    return 0;
}
