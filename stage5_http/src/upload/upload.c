/* Feeds a request's body to the multipart parser, and applies the limits. */
#include "../http/request.h"
#include "multipart.h"

#include <weft/internal/sized.h>

enum { DEFAULT_MAX_PARTS = 1000 };

struct weft_upload {
    weft_http_request *request;
    struct weft_upload_options options;
    size_t parts;
    uint64_t part_bytes;
    struct multipart parser;
};

/* The server chooses its answer by `body_error`, and ends the connection after it. */
static int fail(weft_http_request *request, int error)
{
    request->body_error = error;
    return errno_result(error);
}

weft_upload *weft_upload_open_sized(weft_http_request *request,
                                    const struct weft_upload_options *given, size_t given_size)
{
    weft_upload *upload = weft_http_alloc(request, sizeof *upload);
    if (!upload || sized_read(&upload->options, sizeof upload->options, given, given_size) < 0)
        return NULL;
    if (!upload->options.max_parts)
        upload->options.max_parts = DEFAULT_MAX_PARTS;
    if (!upload->options.max_part_bytes)
        upload->options.max_part_bytes = UINT64_MAX;
    upload->request = request;
    upload->parts = upload->part_bytes = 0;
    const char *type = weft_http_header(request, "Content-Type");
    if (type && multipart_init(&upload->parser, type))
        return upload;
    fail(request, EPROTO);
    return NULL;
}

/* Returns an event that is no error and no request for bytes, or -1. */
static int next_event(weft_upload *upload, size_t most, struct span *content)
{
    weft_http_request *request = upload->request;
    if (request->body_error)
        return errno_result(request->body_error);
    enum multipart_event event;
    while ((event = multipart_next(&upload->parser, most, content)) == MULTIPART_NEED_BYTES) {
        size_t size;
        char *room = multipart_room(&upload->parser, &size);
        ssize_t got = weft_http_read(request, room, size);
        if (got <= 0)
            return got < 0 ? -1 : fail(request, ENODATA);
        upload->parser.end += got;
    }
    upload->parts += event == MULTIPART_PART;
    upload->part_bytes = event == MULTIPART_CONTENT ? upload->part_bytes + content->size : 0;
    if (event == MULTIPART_HEAD_TOO_LARGE || upload->parts > upload->options.max_parts ||
        upload->part_bytes > upload->options.max_part_bytes)
        return fail(request, EMSGSIZE);
    return event == MULTIPART_MALFORMED ? fail(request, EPROTO) : (int)event;
}

int weft_upload_next(weft_upload *upload, const struct weft_upload_part **part)
{
    int event;
    do
        event = next_event(upload, SIZE_MAX, &(struct span){0});
    while (event == MULTIPART_CONTENT || event == MULTIPART_CONTENT_END);
    *part = event == MULTIPART_PART ? &upload->parser.part : NULL;
    return event < 0 ? -1 : event == MULTIPART_PART;
}

ssize_t weft_upload_read(weft_upload *upload, void *buffer, size_t size)
{
    if (size == 0 || upload->parts == 0 || upload->parser.state == AFTER_DELIMITER)
        return errno_result(upload->request->body_error);
    struct span content = {0};
    int event = next_event(upload, size, &content);
    if (event != MULTIPART_CONTENT)
        return event < 0 ? -1 : 0;
    memcpy(buffer, content.data, content.size);
    return (ssize_t)content.size;
}

ssize_t weft_upload_read_text(weft_upload *upload, char *text, size_t size)
{
    for (size_t length = 0; length < size;) {
        ssize_t got = weft_upload_read(upload, text + length, size - length);
        if (got <= 0) {
            text[length] = '\0';
            return got < 0 ? -1 : (ssize_t)length;
        }
        length += got;
    }
    return fail(upload->request, EMSGSIZE);
}
