/* The grammar of header fields (RFC 9110 5), for requests and responses alike. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>
#include <weft/http.h>

/* A piece of a longer text, with no NUL of its own. */
struct span {
    const char *data;
    size_t size;
};

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

/* Whether two methods are the same. Most differ in their first letter, which saves a call. */
static inline bool http_method_is(const char *method, const char *other)
{
    return *method == *other && strcmp(method, other) == 0;
}

/* Unlike tolower it is the same in every locale. */
static inline int http_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Orders spans in any letter case, for qsort and bsearch. */
int span_compare(const void *left, const void *right);

/* Compares in any letter case. Unlike strcasecmp it is the same in every locale. It is inline
 * because for a literal text the usual cases, another length or the same bytes, then need no call.
 */
static inline bool span_is(struct span span, const char *text)
{
    struct span other = span_of(text);
    return span.size == other.size &&
           (span.size == 0 || !memcmp(span.data, text, other.size) || !span_compare(&span, &other));
}

/* The span without the spaces and tabs at its ends. */
struct span span_trim(struct span span);

static inline bool http_is_space(char c)
{
    return c == ' ' || c == '\t';
}

/* A value may hold anything but control characters. */
static inline bool http_in_value(char c)
{
    return (unsigned char)c >= ' ' ? c != 0x7f : c == '\t';
}

/* How many bytes at the start of `text` may stand in a token, or in a field's value. */
size_t http_token_length(const char *text);
size_t http_value_length(const char *text);

/* Whether `text` is fit to be a method or a field's name; or a field's value. */
bool http_is_token(const char *text);
bool http_is_value(const char *text);

/* Takes the next member off a comma-separated list, without the spaces around it. Empty members are
 * passed over, and a comma between double quotes does not count. False at the end. */
bool http_list_next(const char **list, struct span *member);
bool http_list_has(const char *list, const char *token);

/* The value of the first field of this name, or NULL; and whether any of them lists `token`. */
const char *http_field_find(const struct weft_http_field *fields, size_t count, const char *name);
bool http_field_has(const struct weft_http_field *fields, size_t count, const char *name,
                    const char *token);

/* Whether a Content-Type value, which may be NULL, names this media type. */
static inline bool http_type_is(const char *value, const char *type)
{
    return value && span_is((struct span){value, strcspn(value, "; \t")}, type);
}

/* Whether a field always describes one connection, or the framing on it, and is not passed on. */
bool http_is_hop_by_hop(struct span name);

/* The value of a hexadecimal digit, or -1. */
int http_hex_value(char digit);

/* Reads a span of nothing but digits. A number too large for an int64_t reads as INT64_MAX. */
bool http_parse_number(struct span digits, int64_t *number);

/* Writes a number so that it ends just before `end`, and returns where it begins. printf would take
 * as long as all the rest of a small response. */
static inline char *digits_before(char *end, uint64_t number, unsigned base)
{
    do
        *--end = "0123456789abcdef"[number % base];
    while (number /= base);
    return end;
}

/* Dates (RFC 9110 5.6.7). The parser also reads the two obsolete forms. */
enum { HTTP_DATE_SIZE = sizeof "Sun, 06 Nov 1994 08:49:37 GMT" };
void http_format_date(time_t when, char text[HTTP_DATE_SIZE]);
bool http_parse_date(const char *text, time_t *when);
