/* The inside of stage 5. */
#pragma once

#include "../../stage3_epoll/mini/poller.h"

#include <weft/http_server.h>

enum { REQUEST_LINE_MAX = 8192, FIELD_BYTES_MAX = 32768, FIELDS_MAX = 100, BODY_MAX = 16 << 20 };

struct weft_stream {
    weft_io io;
    weft_time send_timeout; /* 0 for none */
    size_t start, end;      /* the bytes of `input` that have arrived and were not yet taken */
    char input[FIELD_BYTES_MAX + 8];
};

/* Its strings point into `head`, where the parser has put a NUL after each. */
struct weft_http_request {
    weft_stream *stream;
    const char *method, *target;
    struct field {
        const char *name, *value;
    } fields[FIELDS_MAX + 1]; /* a NULL name ends them */
    size_t field_count, body_size;
    char *head, *body, *query; /* from malloc; the query is decoded at its first use */
    bool version_1_1, last, answered;
};

/* stream.c. Waits for more input, and returns how many bytes came, or 0 at the end. */
ssize_t stream_fill(weft_stream *stream);

/* parser.c. Each returns 0, or the status with which to refuse the request. */
int parse_request_line(weft_http_request *request, char *line);
int parse_field(weft_http_request *request, char *line);
int check_fields(weft_http_request *request);

/* router.c. Runs the request's handler, and returns the status to send if that did not answer. */
int router_dispatch(const weft_http_router *router, weft_http_request *request);
