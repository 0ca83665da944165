/* Reading a request of type multipart/form-data, which is how a form uploads files. Its parts come
 * one after another, as the client sends them, so a file of any size needs only a small buffer.
 *
 * Besides the errors of weft_http_read, the calls fail with EPROTO (a malformed body), ENODATA (it
 * ends too soon) or EMSGSIZE (over a limit). Later calls then fail too, and if the handler returns
 * -1 the server answers 400 or 413.
 */
#pragma once

#include <weft/http.h>

WEFT_API_BEGIN

#define WEFT_UPLOAD_HEAD_MAX 8192 /* bytes in the header fields of one part */

typedef struct weft_upload weft_upload;

/* Zero is the default for every field. The route's or server's limit on the body applies too. */
struct weft_upload_options {
    size_t max_parts;        /* 1,000 */
    uint64_t max_part_bytes; /* no limit */
};

/* The strings last until the next part. They hold no control character but a tab. */
struct weft_upload_part {
    const char *name;
    /* NULL unless the part is a file; "" if no file was chosen. Any folders are removed. */
    const char *filename;
    const char *type; /* "text/plain" if the client gave none */
};

/* Begins to read the request's body. The result is freed with the request. `options` may be NULL.
 * Errors: EPROTO (another Content-Type, or no boundary), ENOMEM. */
WEFT_SIZED weft_upload *weft_upload_open(weft_http_request *request,
                                         const struct weft_upload_options *options);

/* Skips what is left of the current part, and waits for the next. Returns 1 with `*part` set, or 0
 * after the last. */
int weft_upload_next(weft_upload *upload, const struct weft_upload_part **part);

/* Waits for at least one byte of the current part, and returns how many it read, or 0 at its end.
 */
ssize_t weft_upload_read(weft_upload *upload, void *buffer, size_t size);

/* Reads the rest of the current part as a string, and returns its length. It fails with EMSGSIZE
 * if that and a NUL do not fit in `size` bytes. */
ssize_t weft_upload_read_text(weft_upload *upload, char *text, size_t size);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

weft_upload *weft_upload_open_sized(weft_http_request *request,
                                    const struct weft_upload_options *options, size_t size);
WEFT_SIZED weft_upload *weft_upload_open(weft_http_request *request,
                                         const struct weft_upload_options *options)
{
    return weft_upload_open_sized(request, options, sizeof *options);
}

WEFT_API_END
