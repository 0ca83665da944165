#include "conditions.h"

#include "fields.h"

/* Whether any field of this name lists the tag or "*". A weak comparison ignores "W/". */
static bool lists_tag(const weft_http_request *request, const char *name, const char *etag,
                      bool weak)
{
    size_t count;
    const struct weft_http_field *fields = weft_http_headers(request, &count);
    for (size_t i = 0; i < count; i++) {
        const char *list = span_is(span_of(name), fields[i].name) ? fields[i].value : "";
        for (struct span tag; http_list_next(&list, &tag);) {
            if (weak && strncmp(tag.data, "W/", 2) == 0)
                tag = (struct span){tag.data + 2, tag.size - 2};
            if (span_is(tag, "*") ||
                (tag.size == strlen(etag) && memcmp(tag.data, etag, tag.size) == 0))
                return true;
        }
    }
    return false;
}

/* A field with a date that cannot be read counts as absent. */
static bool has_date(const weft_http_request *request, const char *name, time_t *date)
{
    const char *value = weft_http_header(request, name);
    return value && http_parse_date(value, date);
}

/* Where both are sent, the tag decides and the date is ignored. Returns 0, 304 or 412. */
static int check_preconditions(const weft_http_request *request, const struct version *version)
{
    time_t date;
    if (weft_http_header(request, "If-Match")) {
        if (!lists_tag(request, "If-Match", version->etag, false))
            return 412;
    } else if (has_date(request, "If-Unmodified-Since", &date) && version->modified > date) {
        return 412;
    }
    if (weft_http_header(request, "If-None-Match"))
        return lists_tag(request, "If-None-Match", version->etag, true) ? 304 : 0;
    return has_date(request, "If-Modified-Since", &date) && version->modified <= date ? 304 : 0;
}

static bool range_applies(const weft_http_request *request, const struct version *version)
{
    time_t date;
    const char *condition = weft_http_header(request, "If-Range");
    return strcmp(weft_http_method(request), "GET") == 0 &&
           (!condition || strcmp(condition, version->etag) == 0 ||
            (http_parse_date(condition, &date) && date == version->modified));
}

/* A server may ignore a Range field, and this does so for all but one well-formed range. */
static int parse_range(const char *field, int64_t size, struct byte_range *range)
{
    struct span spec, more;
    if (strlen(field) < 6 || !span_is((struct span){field, 6}, "bytes="))
        return 200;
    field += 6;
    if (!http_list_next(&field, &spec) || http_list_next(&field, &more))
        return 200;
    const char *dash = memchr(spec.data, '-', spec.size);
    if (!dash)
        return 200;

    struct span before = {spec.data, dash - spec.data},
                after = {dash + 1, spec.size - before.size - 1};
    int64_t first, last = INT64_MAX;
    if (before.size == 0) {
        int64_t suffix;
        if (!http_parse_number(after, &suffix) || (suffix > 0 && size == 0))
            return 200;
        first = suffix < size ? size - suffix : 0;
    } else if (!http_parse_number(before, &first) ||
               (after.size > 0 && !http_parse_number(after, &last)) || last < first) {
        return 200;
    }
    if (first >= size)
        return 416;
    *range = (struct byte_range){first, (last < size ? last + 1 : size) - first};
    return 206;
}

int evaluate_conditions(const weft_http_request *request, const struct version *version,
                        struct byte_range *range)
{
    *range = (struct byte_range){0, version->size};
    int status = check_preconditions(request, version);
    if (status)
        return status;
    const char *field = weft_http_header(request, "Range");
    return field && range_applies(request, version) ? parse_range(field, version->size, range)
                                                    : 200;
}
