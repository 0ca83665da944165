#include "fields.h"

int span_compare(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    int order = (a->size > b->size) - (a->size < b->size);
    for (size_t i = 0; order == 0 && i < a->size; i++)
        order = http_lower(a->data[i]) - http_lower(b->data[i]);
    return order;
}

struct span span_trim(struct span span)
{
    while (span.size > 0 && http_is_space(*span.data))
        span = (struct span){span.data + 1, span.size - 1};
    while (span.size > 0 && http_is_space(span.data[span.size - 1]))
        span.size--;
    return span;
}

size_t http_token_length(const char *text)
{
    /* clang-format off */
    static const bool in_token[256] = {
        ['0' ... '9'] = 1, ['A' ... 'Z'] = 1, ['a' ... 'z'] = 1,
        ['!'] = 1, ['#'] = 1, ['$'] = 1, ['%'] = 1, ['&'] = 1, ['\''] = 1, ['*'] = 1, ['+'] = 1,
        ['-'] = 1, ['.'] = 1, ['^'] = 1, ['_'] = 1, ['`'] = 1, ['|'] = 1, ['~'] = 1,
    };
    /* clang-format on */
    size_t length = 0;
    while (in_token[(unsigned char)text[length]])
        length++;
    return length;
}

size_t http_value_length(const char *text)
{
    /* http_in_value as a table: one load for each byte, where that has two comparisons. */
    static const bool in_value[256] = {['\t'] = 1, [' ' ... '~'] = 1, [0x80 ... 0xFF] = 1};
    size_t length = 0;
    while (in_value[(unsigned char)text[length]])
        length++;
    return length;
}

bool http_is_token(const char *text)
{
    return *text && !text[http_token_length(text)];
}

bool http_is_value(const char *text)
{
    return !text[http_value_length(text)];
}

bool http_list_next(const char **list, struct span *member)
{
    const char *start = *list + strspn(*list, ", \t"), *end = start;
    for (bool quoted = false; *end && (quoted || *end != ','); end++)
        quoted ^= *end == '"';
    *list = end;
    *member = span_trim((struct span){start, end - start});
    return end > start;
}

bool http_list_has(const char *list, const char *token)
{
    for (struct span member; http_list_next(&list, &member);)
        if (span_is(member, token))
            return true;
    return false;
}

const char *http_field_find(const struct weft_http_field *fields, size_t count, const char *name)
{
    struct span wanted = span_of(name);
    for (size_t i = 0; i < count; i++)
        if (span_is(wanted, fields[i].name))
            return fields[i].value;
    return NULL;
}

bool http_field_has(const struct weft_http_field *fields, size_t count, const char *name,
                    const char *token)
{
    struct span wanted = span_of(name);
    for (size_t i = 0; i < count; i++)
        if (span_is(wanted, fields[i].name) && http_list_has(fields[i].value, token))
            return true;
    return false;
}

bool http_is_hop_by_hop(struct span name)
{
    return span_is(name, "Connection") || span_is(name, "Content-Length") ||
           span_is(name, "Keep-Alive") || span_is(name, "Proxy-Authenticate") ||
           span_is(name, "Proxy-Authorization") || span_is(name, "Proxy-Connection") ||
           span_is(name, "TE") || span_is(name, "Transfer-Encoding") || span_is(name, "Upgrade");
}

int http_hex_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return http_lower(digit) >= 'a' && http_lower(digit) <= 'f' ? http_lower(digit) - 'a' + 10 : -1;
}

/* Not strtoll, which takes signs and spaces: two servers must never read one length two ways. */
bool http_parse_number(struct span digits, int64_t *number)
{
    int64_t sum = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = digits.data[i] - '0';
        if (digit < 0 || digit > 9)
            return false;
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, digit, &sum))
            sum = INT64_MAX;
    }
    *number = sum;
    return digits.size > 0;
}
