/* Decoded values of a request: route parameters, query, form and cookies. Each is looked for when
 * it is asked for, so a handler pays only for those that it uses. */
#include "request.h"

#include <errno.h>

enum { NAME_MAX_BYTES = 255 }; /* a longer name is never found */

static const char *fail(int error)
{
    errno = error;
    return NULL;
}

static const char *decode(weft_http_request *request, struct span text, bool plus_is_space)
{
    char *value = arena_alloc(&request->arena, text.size + 1);
    if (!value)
        return NULL;
    size_t length = url_decode(text, plus_is_space, value);
    return length == strlen(value) ? value : fail(EILSEQ);
}

const char *weft_http_param(weft_http_request *request, const char *name)
{
    struct span text;
    bool is_rest;
    if (!router_find_param(request, name, &text, &is_rest))
        return fail(ENOENT);
    if (!is_rest)
        return decode(request, text, false);

    /* The path has two escapes left. Undo that of the percent sign, and keep that of the slash. */
    char *value = arena_alloc(&request->arena, text.size + 1), *end = value;
    for (size_t i = 0; value && i <= text.size; i++) {
        *end++ = text.data[i];
        if (strncmp(text.data + i, "%25", 3) == 0)
            i += 2;
    }
    return value;
}

static bool decodes_to(struct span encoded, const char *name)
{
    char decoded[3 * NAME_MAX_BYTES + 1];
    if (encoded.size >= sizeof decoded)
        return false;
    return url_decode(encoded, true, decoded) == strlen(name) && strcmp(decoded, name) == 0;
}

static const char *find_in_form(weft_http_request *request, struct span list, const char *name,
                                size_t index)
{
    for (struct span key, value; url_next_pair(&list, '&', &key, &value);)
        if (decodes_to(key, name) && index-- == 0)
            return decode(request, value, true);
    return fail(ENOENT);
}

const char *weft_http_query_at(weft_http_request *request, const char *name, size_t index)
{
    return find_in_form(request, span_of(request->query ? request->query : ""), name, index);
}

const char *weft_http_query(weft_http_request *request, const char *name)
{
    return weft_http_query_at(request, name, 0);
}

const char *weft_http_form_at(weft_http_request *request, const char *name, size_t index)
{
    const char *type = weft_http_header(request, "Content-Type");
    if (!type ||
        !span_is((struct span){type, strcspn(type, "; \t")}, "application/x-www-form-urlencoded"))
        return fail(ENOENT);
    struct span body;
    body.data = weft_http_body(request, &body.size);
    return body.data ? find_in_form(request, body, name, index) : NULL;
}

const char *weft_http_form(weft_http_request *request, const char *name)
{
    return weft_http_form_at(request, name, 0);
}

static struct span unquote(struct span text)
{
    bool quoted = text.size >= 2 && text.data[0] == '"' && text.data[text.size - 1] == '"';
    return quoted ? (struct span){text.data + 1, text.size - 2} : text;
}

const char *weft_http_cookie(weft_http_request *request, const char *name)
{
    for (size_t i = 0; i < request->head.field_count; i++) {
        if (!span_is(span_of(request->head.fields[i].name), "Cookie"))
            continue;
        struct span list = span_of(request->head.fields[i].value), key, value;
        while (url_next_pair(&list, ';', &key, &value)) {
            key = span_trim(key);
            if (key.size == strlen(name) && memcmp(key.data, name, key.size) == 0)
                return decode(request, unquote(span_trim(value)), false);
        }
    }
    return fail(ENOENT);
}

int weft_http_set_cookie(weft_http_request *request, const char *name, const char *value,
                         const char *attributes)
{
    if (!http_is_token(name)) {
        errno = EINVAL;
        return -1;
    }
    char *escaped = arena_alloc(&request->arena, 3 * strlen(value) + 1);
    if (!escaped)
        return -1;
    url_encode(span_of(value), "!#$&'()*+/:<=>?@[]^`{|}", escaped);
    const char *field = arena_printf(&request->arena, "%s=%s%s%s", name, escaped,
                                     attributes ? "; " : "", attributes ? attributes : "");
    return field ? weft_http_add_header(request, "Set-Cookie", field) : -1;
}
