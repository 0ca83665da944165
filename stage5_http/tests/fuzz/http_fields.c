/* The values that a file server reads: dates, lists of tags, and ranges, which must stay inside the
 * file. An input is the fields of a request. */
#include "../../src/http/conditions.h"
#include "../../src/http/request.h"
#include "fuzz.h"

enum { FIELDS_MAX = 8 };

static void check_range(const weft_http_request *request, int64_t size)
{
    struct byte_range range;
    int status = evaluate_conditions(request, &(struct version){"\"v1\"", 784111777, size}, &range);
    if (status == 200)
        require(range.first == 0 && range.size == size);
    else if (status == 206)
        require(range.first >= 0 && range.size > 0 && range.size <= size - range.first);
    else
        require(status == 304 || status == 412 || status == 416);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct weft_http_field fields[FIELDS_MAX];
    weft_http_request request = {.head = {.method = "GET", .fields = fields}};
    char *text = text_copy(data, size), *rest = text;
    while (rest && request.head.field_count < FIELDS_MAX) {
        char *value = strsep(&rest, "\n"), *name = strsep(&value, ":");
        if (value)
            fields[request.head.field_count++] = (struct weft_http_field){name, value};
    }
    check_range(&request, 0);
    check_range(&request, 1000);
    check_range(&request, INT64_C(1) << 62);
    free(text);
    return 0;
}
