/* Reading a request's body. */
#include "request.h"

#include <stdlib.h>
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
    static const char line[] = "HTTP/1.1 100 Continue\r\n\r\n";
    if (!request->head.expects_continue || request->status)
        return 0;
    request->head.expects_continue = false;
    return weft_stream_write(request->stream, line, sizeof line - 1);
}

ssize_t weft_http_read(weft_http_request *request, void *buffer, size_t size)
{
    if (request->body_error || http_body_done(&request->body))
        return errno_result(request->body_error);
    if (!request->duplex && request_send_continue(request) < 0)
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

const char *weft_http_body(weft_http_request *request, size_t *size)
{
    /* The buffer grows with what has come, never with what the client says will come. */
    size_t capacity = request->whole_body ? request->whole_body_size + 1 : 0;
    for (ssize_t got = 1; got > 0; request->whole_body_size += got) {
        size_t used = request->whole_body_size;
        if (capacity == 0 || (used + 1 == capacity && !http_body_done(&request->body))) {
            capacity = 2 * used + 1024;
            char *larger = realloc(request->whole_body, capacity);
            if (!larger)
                return NULL;
            request->whole_body = larger;
        }
        got = weft_http_read(request, request->whole_body + used, capacity - used - 1);
        if (got < 0)
            return NULL;
    }
    request->whole_body[request->whole_body_size] = '\0';
    if (size)
        *size = request->whole_body_size;
    return request->whole_body;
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
    if (request_send_continue(request) < 0 || weft_stream_flush(request->stream) < 0)
        return -1;
    weft_stream_set_duplex(request->stream);
    request->duplex = true;
    return 0;
}
