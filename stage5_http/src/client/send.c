/* Sending a request.
 *
 * A server may answer while it still reads, as an echo does. If we read nothing until all was sent,
 * both sides would fill their buffers and wait for ever. So a long body is sent by a second fiber,
 * the uploader, which alone writes to the stream while the caller reads. If it must give up, it
 * stores the reason and shuts the socket down, which wakes the caller. Closing the response cancels
 * and joins it. */
#include "../base/helper.h"
#include "exchange.h"

#include <weft/deadline.h>
#include <weft/internal/errors.h>

/* Some servers refuse these with 411 unless an empty body is declared. */
static bool usually_has_body(const char *method)
{
    return !strcmp(method, "POST") || !strcmp(method, "PUT") || !strcmp(method, "PATCH");
}

/* A stream that has failed goes on failing, so only the last write is checked. */
static int send_head(weft_stream *stream, const struct outgoing *request)
{
    const struct weft_http_fetch_options *options = &request->options;
    struct span path = request->path.size ? request->path : span_of("/");
    stream_puts(stream, options->method);
    stream_puts(stream, " ");
    stream_put(stream, path.data, path.size);
    if (request->query.data) {
        stream_puts(stream, "?");
        stream_put(stream, request->query.data, request->query.size);
    }
    stream_puts(stream, " HTTP/1.1");
    if (request->host)
        http_put_field(stream, "Host", request->host);
    for (size_t i = 0; i < options->field_count; i++)
        http_put_field(stream, options->fields[i].name, options->fields[i].value);
    if (options->source && options->body_size == 0)
        http_put_field(stream, "Transfer-Encoding", "chunked");
    else if (options->body_size > 0 || request->says_empty || usually_has_body(options->method))
        weft_stream_printf(stream, "\r\nContent-Length: %zu", options->body_size);
    return weft_stream_write(stream, "\r\n\r\n", 4);
}

static int send_whole_body(weft_stream *stream, const struct weft_http_fetch_options *request)
{
    if (request->body_size > 0 && weft_stream_write(stream, request->body, request->body_size) < 0)
        return -1;
    return weft_stream_flush(stream);
}

static int blame_source(weft_http_response *response, int error)
{
    response->source_failed = true;
    return errno_result(error);
}

static int send_from_source(weft_http_response *response, weft_stream *stream)
{
    const struct weft_http_fetch_options *request = &response->request;
    bool chunked = request->body_size == 0;
    char buffer[SMALL_BODY_MAX];
    for (size_t left = request->body_size; chunked || left > 0;) {
        /* The source may wait, and what it gave before should not wait with it. */
        if (weft_stream_flush(stream) < 0)
            return -1;
        ssize_t got = request->source(request->source_arg, buffer, sizeof buffer);
        if (got < 0)
            return blame_source(response, errno_get() ? errno_get() : EIO);
        if (chunked) {
            if (got == 0) {
                http_send_last_chunk(stream, response->request_trailers);
                break;
            }
            if (http_send_chunk(stream, buffer, got) < 0)
                return -1;
        } else {
            if (got == 0 || (size_t)got > left)
                return blame_source(response, got == 0 ? ENODATA : EMSGSIZE);
            if (weft_stream_write(stream, buffer, got) < 0)
                return -1;
            left -= got;
        }
    }
    return weft_stream_flush(stream);
}

static void finish_sending(weft_http_response *response, int result)
{
    response->sent = result == 0;
    if (result == 0)
        return;
    int error = errno_get();
    if (response->source_failed || (error != EPIPE && error != ECONNRESET)) {
        response->upload_error = error;
        shutdown(weft_io_fd(weft_stream_io(response->connection->stream)), SHUT_RDWR);
    }
}

static void upload(void *arg)
{
    weft_http_response *response = arg;
    weft_stream *stream = response->connection->stream;
    finish_sending(response, response->request.source
                                 ? send_from_source(response, stream)
                                 : send_whole_body(stream, &response->request));
    response->upload_queued = stream_queued(stream);
    response->upload_ended = weft_now();
}

int exchange_send(weft_http_response *response, const struct outgoing *request)
{
    weft_stream *stream = response->connection->stream;
    weft_stream_set_send_timeout(stream, response->client->options.timeout);
    response->request = request->options;
    response->request_trailers = request->trailers;
    response->asked_to_close = http_field_has(request->options.fields, request->options.field_count,
                                              "Connection", "close");
    if (send_head(stream, request) < 0) {
        finish_sending(response, -1);
        return 0;
    }
    if (!request->options.source && request->options.body_size <= SMALL_BODY_MAX) {
        finish_sending(response, send_whole_body(stream, &request->options));
        return 0;
    }
    response->upload_ended = WEFT_FOREVER;
    response->uploader = helper_start("http upload", upload, response);
    return response->uploader ? 0 : -1;
}
