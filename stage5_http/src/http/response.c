/* Writing a response.
 *
 * The server alone says where a response ends, and every name and value is checked as it is set.
 * So nothing that a handler passes can start another field or another response. */
#include "../net/stream.h"
#include "request.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>

static int check_field(const weft_http_request *request, const char *name, const char *value)
{
    struct span span = span_of(name);
    if (!http_is_token(name) || (value && !http_is_value(value)) || span_is(span, "Connection") ||
        span_is(span, "Content-Length") || span_is(span, "Transfer-Encoding"))
        return errno_result(EINVAL);
    return errno_result(request->status ? EALREADY : 0);
}

static void remove_fields(weft_http_request *request, const char *name)
{
    struct pair **place = &request->fields;
    while (*place)
        if (span_is(span_of(name), (*place)->name))
            *place = (*place)->next;
        else
            place = &(*place)->next;
    request->fields_end = place;
}

void response_clear_fields(weft_http_request *request)
{
    request->fields = NULL;
    request->fields_end = &request->fields;
}

int response_add_field(weft_http_request *request, const char *name, const char *value)
{
    struct pair *field = arena_alloc(&request->arena, sizeof *field);
    if (!field)
        return -1;
    *field = (struct pair){NULL, name, (char *)value};
    *request->fields_end = field;
    request->fields_end = &field->next;
    return 0;
}

int response_set_field(weft_http_request *request, const char *name, const char *value)
{
    remove_fields(request, name);
    return response_add_field(request, name, value);
}

int weft_http_add_header(weft_http_request *request, const char *name, const char *value)
{
    if (!value || check_field(request, name, value) < 0)
        return value ? -1 : errno_result(EINVAL);
    name = arena_copy(&request->arena, name, strlen(name));
    value = arena_copy(&request->arena, value, strlen(value));
    return name && value ? response_add_field(request, name, value) : -1;
}

int weft_http_set_header(weft_http_request *request, const char *name, const char *value)
{
    if (check_field(request, name, value) < 0)
        return -1;
    remove_fields(request, name);
    return value ? weft_http_add_header(request, name, value) : 0;
}

void weft_http_close_after(weft_http_request *request)
{
    request->close_after = true;
}

static void put_number(weft_stream *stream, uint64_t number)
{
    char digits[20], *end = digits + sizeof digits, *start = digits_before(end, number, 10);
    stream_put(stream, start, end - start);
}

/* Formats the date once a second on each worker. */
static void put_date(weft_stream *stream)
{
    static _Thread_local time_t formatted_at;
    static _Thread_local char date[HTTP_DATE_SIZE];
    time_t now = time(NULL);
    if (now != formatted_at)
        http_format_date(formatted_at = now, date);

    char copy[HTTP_DATE_SIZE]; /* a write may wait, while another fiber changes `date` */
    memcpy(copy, date, sizeof copy);
    stream_puts(stream, "\r\nDate: ");
    stream_put(stream, copy, sizeof copy - 1);
}

/* Like http_put_field, it leaves its line's end to what follows. */
void response_put_status(weft_http_request *request, int status, const char *reason)
{
    weft_stream *stream = request->stream;
    stream_puts(stream, &STATUS_LINE_START[request->sent_early]);
    request->sent_early = 0;
    put_number(stream, status);
    stream_puts(stream, " ");
    stream_puts(stream, reason ? reason : weft_http_reason(status));
}

static int write_head(weft_http_request *request, const char *type, int64_t length)
{
    weft_stream *stream = request->stream;
    if (request->status == 200 && !request->reason && !request->sent_early)
        stream_puts(stream, "HTTP/1.1 200 OK"); /* a text of known length is copied with no call */
    else
        response_put_status(request, request->status, request->reason);

    bool dated = false, offers_upgrade = false;
    for (const struct pair *field = request->fields; field; field = field->next) {
        dated |= span_is(span_of(field->name), "Date");
        offers_upgrade |= span_is(span_of(field->name), "Upgrade");
        http_put_field(stream, field->name, field->value);
    }
    if (!dated)
        put_date(stream);
    if (type) {
        stream_puts(stream, "\r\nContent-Type: ");
        stream_puts(stream, type);
    }
    if (length >= 0) {
        stream_puts(stream, "\r\nContent-Length: ");
        put_number(stream, length);
    } else if (request->framing == BY_CHUNKS) {
        stream_puts(stream, "\r\nTransfer-Encoding: chunked");
    }

    if (offers_upgrade) /* in a 426 as in a 101, so that a proxy drops it (RFC 9110 7.8) */
        stream_puts(stream, "\r\nConnection: Upgrade");
    if (request->close_after && request->framing != UPGRADED)
        stream_puts(stream, "\r\nConnection: close");
    else if (request->head.version == 10)
        stream_puts(stream, "\r\nConnection: keep-alive");
    stream_puts(stream, "\r\n\r\n");
    return errno_result(stream->output_error);
}

static int check_start(const weft_http_request *request, int status, const char *type,
                       int64_t length)
{
    if (status < 200 || status > 599 || length < WEFT_HTTP_UNKNOWN_LENGTH ||
        (type && !http_is_value(type)))
        return errno_result(EINVAL);
    return errno_result(request->status ? EALREADY : 0);
}

int response_start(weft_http_request *request, int status, const char *type, int64_t length)
{
    if (type && request->fields)
        remove_fields(request, "Content-Type");

    /* A deadline that has passed has done its job. It must not also cut the answer that says so. */
    weft_time deadline = weft_current_deadline();
    request->stream->no_deadline = deadline != WEFT_FOREVER && deadline <= weft_now();

    bool bodiless = status == 204 || status == 205 || status == 304;
    request->status = status;
    request->drop_content =
        bodiless || (request->head.method && http_method_is(request->head.method, "HEAD"));
    if (bodiless)
        length = status == 205 ? 0 : WEFT_HTTP_UNKNOWN_LENGTH;
    else if (length >= 0)
        request->content_left = length;
    else
        request->framing = request->head.version == 11 ? BY_CHUNKS : BY_CLOSE;

    /* With `duplex` the body is another fiber's, and we learn only at the end if it was read. */
    request->close_after |= !request->head.keep_alive || request->framing == BY_CLOSE ||
                            weft_http_stopping(request) ||
                            (!request->duplex && !request_can_skip_body(request));
    return write_head(request, type, length);
}

int weft_http_begin(weft_http_request *request, int status, const char *type, int64_t length)
{
    /* The handler may go on to read the body, and after the head it is too late to ask for it. */
    if (check_start(request, status, type, length) < 0 ||
        (status < 300 && request_send_continue(request) < 0))
        return -1;
    if (request->watch_timer.expire)
        stream_look_for_fin(request->stream); /* for the watcher */
    return response_start(request, status, type, length);
}

/* Books `size` bytes of content. Returns 1 to send them, 0 to drop them, or -1. */
static int admit_content(weft_http_request *request, uint64_t size)
{
    if (!request->status || request->framing == UPGRADED)
        return errno_result(EINVAL);
    if (request->drop_content || size == 0)
        return 0;
    if (request->framing == BY_LENGTH) {
        if (size > request->content_left)
            return errno_result(EMSGSIZE);
        request->content_left -= size;
    }
    request->content_sent += size;
    request->filler = NULL;
    return 1;
}

int weft_http_write(weft_http_request *request, const void *content, size_t size)
{
    int admitted = admit_content(request, size);
    if (admitted <= 0)
        return admitted;
    return request->framing == BY_CHUNKS ? http_send_chunk(request->stream, content, size)
                                         : weft_stream_write(request->stream, content, size);
}

int weft_http_sendfile(weft_http_request *request, int file, off_t offset, uint64_t size)
{
    int admitted = admit_content(request, size);
    if (admitted <= 0)
        return admitted;
    if (request->framing != BY_CHUNKS)
        return weft_stream_sendfile(request->stream, file, offset, size);
    http_send_chunk_size(request->stream, size);
    weft_stream_sendfile(request->stream, file, offset, size);
    return weft_stream_write(request->stream, "\r\n", 2);
}

int weft_http_flush(weft_http_request *request)
{
    return weft_stream_flush(request->stream);
}

bool response_finish(weft_http_request *request)
{
    if (request->drop_content)
        return true;
    if (request->framing == BY_CHUNKS)
        return http_send_last_chunk(request->stream, NULL) == 0;
    return request->content_left == 0;
}

HOT_PATH int weft_http_respond(weft_http_request *request, int status, const char *type,
                               const void *content, size_t size)
{
    if (check_start(request, status, type, (int64_t)size) < 0 ||
        response_start(request, status, type, (int64_t)size) < 0)
        return -1;
    return weft_http_write(request, content, size);
}

/* Sends formatted text: as a whole response, or if `status` is 0 as more content. */
static int send_formatted(weft_http_request *request, int status, const char *format, va_list args)
{
    char small[256], *text = small;
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(small, sizeof small, format, args);
    if (length >= (int)sizeof small)
        length = vasprintf(&text, format, again);
    va_end(again);
    if (length < 0)
        return -1;
    int result = status
                     ? weft_http_respond(request, status, "text/plain; charset=utf-8", text, length)
                     : weft_http_write(request, text, length);
    if (text != small)
        free(text);
    return result;
}

int weft_http_text(weft_http_request *request, int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int result = status ? send_formatted(request, status, format, args) : errno_result(EINVAL);
    va_end(args);
    return result;
}

int weft_http_printf(weft_http_request *request, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int result = send_formatted(request, 0, format, args);
    va_end(args);
    return result;
}

int weft_http_error(weft_http_request *request, int status)
{
    /* Not from malloc, because this also reports that there is no memory. And not with printf,
     * because under overload it is most of what the server does. */
    char text[80], *after_number = text + 20;
    char *start = digits_before(after_number, status, 10);
    char *end = stpcpy(stpcpy(stpcpy(after_number, " "), weft_http_reason(status)), "\n");
    return weft_http_respond(request, status, "text/plain; charset=utf-8", start, end - start);
}

int weft_http_redirect(weft_http_request *request, int status, const char *location)
{
    if (weft_http_set_header(request, "Location", location) < 0)
        return -1;
    return weft_http_error(request, status);
}

weft_stream *weft_http_upgrade(weft_http_request *request, const char *protocol)
{
    if (request->head.version != 11 || !weft_http_header_has(request, "Connection", "upgrade") ||
        !weft_http_header_has(request, "Upgrade", protocol) || !http_body_done(&request->body)) {
        errno = EPROTO;
        return NULL;
    }
    if (weft_http_set_header(request, "Upgrade", protocol) < 0)
        return NULL;
    request_stop_watching(request); /* other workers may use the stream from now on */
    request->status = 101;
    request->framing = UPGRADED;
    request->close_after = true;
    if (write_head(request, NULL, WEFT_HTTP_UNKNOWN_LENGTH) < 0 || weft_http_flush(request) < 0)
        return NULL;
    return request->stream;
}

int weft_http_status(const weft_http_request *request)
{
    return request->status;
}

uint64_t weft_http_bytes_sent(const weft_http_request *request)
{
    return request->content_sent;
}
