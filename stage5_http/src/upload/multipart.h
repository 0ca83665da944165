/* The parser for multipart/form-data (RFC 7578). It does no I/O and allocates nothing.
 *
 *     --BOUNDARY CRLF  header fields  CRLF  content  CRLF --BOUNDARY CRLF ... CRLF --BOUNDARY--
 *
 * No length is given: content ends at the next delimiter, which is CRLF, two dashes and the
 * boundary. Text before the first delimiter is reported as content that belongs to no part. */
#pragma once

#include "../http/fields.h"

#include <weft/upload.h>

enum { MULTIPART_BOUNDARY_MAX = 70 };

enum multipart_event {
    MULTIPART_MALFORMED,
    MULTIPART_HEAD_TOO_LARGE,
    MULTIPART_NEED_BYTES,
    MULTIPART_PART, /* `part` describes it */
    MULTIPART_CONTENT,
    MULTIPART_CONTENT_END,
    MULTIPART_END,
};

struct multipart {
    enum { BEFORE_CONTENT, IN_CONTENT, AFTER_DELIMITER } state;
    char delimiter[sizeof "\r\n--" + MULTIPART_BOUNDARY_MAX];
    struct weft_upload_part part; /* points into `head` */
    char head[WEFT_UPLOAD_HEAD_MAX];
    size_t start, end; /* of the input that is not parsed yet */
    char input[2 * WEFT_UPLOAD_HEAD_MAX];
};

/* False unless `content_type` is multipart/form-data with a valid boundary. */
bool multipart_init(struct multipart *parser, const char *content_type);

/* After MULTIPART_NEED_BYTES: put up to `*size` bytes here, and add their count to `end`. */
char *multipart_room(struct multipart *parser, size_t *size);

/* Finds the next event. For MULTIPART_CONTENT, `content` is 1 to `most` bytes of the input. */
enum multipart_event multipart_next(struct multipart *parser, size_t most, struct span *content);
