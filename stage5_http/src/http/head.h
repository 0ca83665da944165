/* The head of an HTTP/1.x message: its first line and its fields (RFC 9112 2 to 6). No I/O.
 *
 * A head is read in two steps. http_scan_head watches the bytes arrive, applies the limits and
 * finds the end. Then a parse function cuts the complete text into strings where it lies. So the
 * parser never has to stop half way, and how the input was split cannot matter to it.
 *
 * A fault is given as the status with which a server refuses it, and 0 means none.
 */
#pragma once

#include "fields.h"

struct http_limits {
    size_t line;        /* bytes of the first line, without its end: 414 */
    size_t field_bytes; /* of all field lines, with their ends: 431 */
    size_t fields;      /* 431 */
    bool bare_lf;       /* a line may end in LF alone; never set for a request */
};

/* All zeros before the first byte of a head. */
struct http_scan {
    size_t size;         /* bytes looked at; once complete, the size of the head */
    size_t line_start;   /* where the unfinished line begins */
    size_t fields_start; /* where the second line begins, or 0 while in the first */
    size_t fields;       /* field lines so far */
    bool complete;
};

/* Call it with all the bytes of the message so far, each time that there are more. */
int http_scan_head(struct http_scan *scan, const struct http_limits *limits, const char *data,
                   size_t size);

/* Lengths of a body that are not a number of bytes. */
enum { HTTP_CHUNKED = -1, HTTP_UNTIL_CLOSE = -2 };

struct http_head {
    const char *method, *target; /* of a request */
    const char *host;            /* of a request: the Host field, or NULL */
    int status;                  /* of a response */
    const char *reason;          /* of a response */
    int version;                 /* 10 or 11 */
    struct weft_http_field *fields;
    size_t field_count;

    /* What the fields say about the message and the connection. */
    int64_t content_length; /* the field's value, or -1 */
    int64_t body_length;    /* what really follows: bytes, HTTP_CHUNKED or HTTP_UNTIL_CLOSE */
    bool keep_alive;        /* another message may follow this one */
    bool expects_continue;
};

/* These parse a head that a scan found complete. `text` is a copy of its scan->size bytes with a
 * NUL added, and `fields` has room for scan->fields. The head points into both. */
int http_parse_request(struct http_head *head, char *text, size_t size,
                       struct weft_http_field *fields);

/* Whether a response has a body depends on the `method` of its request. */
int http_parse_response(struct http_head *head, char *text, size_t size,
                        struct weft_http_field *fields, const char *method);
