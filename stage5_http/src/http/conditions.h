/* Conditional and range requests (RFC 9110 13 and 14), for GET and HEAD. */
#pragma once

#include <time.h>
#include <weft/http.h>

/* What identifies the present version of a resource. */
struct version {
    const char *etag; /* a strong one, with its quotes */
    time_t modified;
    int64_t size;
};

struct byte_range {
    int64_t first, size;
};

/* Returns the status to answer with: 200, 206, 304, 412 or 416. Sets the range to send. */
int evaluate_conditions(const weft_http_request *request, const struct version *version,
                        struct byte_range *range);
