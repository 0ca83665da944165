/* Server-sent events, as the HTML standard defines them. */
#include "request.h"

#include <inttypes.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/scope.h>

static void cancel_handler(void *fiber)
{
    weft_cancel(fiber);
}

void response_end_at_shutdown(weft_http_request *request)
{
    request->endless = true;
    weft_http_on_shutdown(request, cancel_handler, weft_self());
}

/* Between two events the watcher may send a chunk with an empty comment in it. */
static int flush_events(weft_http_request *request)
{
    static const struct span comment = {"2\r\n:\n\r\n", 7};
    if (request->framing == BY_CHUNKS && !request->drop_content)
        request->filler = &comment;
    return weft_http_flush(request);
}

int weft_http_begin_events(weft_http_request *request)
{
    /* A duplex request may be in use on other workers. Its reader sees the client leave. */
    if (!request->duplex && !request->status)
        request_watch_client(request);
    if (weft_http_set_header(request, "Cache-Control", "no-cache") < 0 ||
        weft_http_begin(request, 200, "text/event-stream", WEFT_HTTP_UNKNOWN_LENGTH) < 0)
        return -1;
    response_end_at_shutdown(request);
    return flush_events(request);
}

static bool has_line_break(const char *text)
{
    return text && strpbrk(text, "\r\n");
}

/* A line of data ends at CRLF, CR or LF. Each gets its own prefix, so none can pose as a field. */
static int send_data(weft_http_request *request, const char *data)
{
    for (;;) {
        int length = (int)strcspn(data, "\r\n");
        if (weft_http_printf(request, "data: %.*s\n", length, data) < 0)
            return -1;
        data += length;
        if (!*data)
            return 0;
        data += strncmp(data, "\r\n", 2) == 0 ? 2 : 1;
    }
}

int weft_http_send_event_sized(weft_http_request *request, const struct weft_http_event *given,
                               size_t given_size)
{
    struct weft_http_event event;
    if (sized_read(&event, sizeof event, given, given_size) < 0)
        return -1;
    if (has_line_break(event.type) || has_line_break(event.id))
        return errno_result(EINVAL);
    if (request->drop_content)
        return errno_result(EPIPE);

    if (event.type && !event.data) /* a browser drops an event that has no line of data */
        event.data = "";
    bool empty = !event.data && !event.type && !event.id && event.retry <= 0;
    if ((event.type && weft_http_printf(request, "event: %s\n", event.type) < 0) ||
        (event.id && weft_http_printf(request, "id: %s\n", event.id) < 0) ||
        (event.retry > 0 &&
         weft_http_printf(request, "retry: %" PRId64 "\n", event.retry / WEFT_MS) < 0) ||
        (event.data && send_data(request, event.data) < 0) ||
        weft_http_printf(request, "%s\n", empty ? ":\n" : "") < 0)
        return -1;
    return flush_events(request);
}
