/* Decoded values of a request: route parameters, query, form and cookies. Each is looked for when
 * it is asked for, so a handler pays only for those that it uses. */
#include "request.h"

#include <errno.h>
#include <stdlib.h>

enum { NAME_MAX_BYTES = 255 }; /* a longer name is never found */
enum { SCANS_MAX = 16 };

struct form_entry {
    const char *name; /* decoded */
    struct span value;
};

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

enum { DECODED_NAME_SIZE = 3 * NAME_MAX_BYTES + 1 };

/* `name` needs room for the encoded bytes and a NUL. False if it can never be asked for. */
static bool decode_name(struct span encoded, char *name)
{
    if (encoded.size >= DECODED_NAME_SIZE)
        return false;
    size_t length = url_decode(encoded, true, name);
    return length == strlen(name);
}

/* By name, and then in the order sent. */
static int compare_entries(const void *left, const void *right)
{
    const struct form_entry *a = left, *b = right;
    return strcmp(a->name, b->name)
               ?: (a->value.data > b->value.data) - (a->value.data < b->value.data);
}

static int sort_form(struct arena *arena, struct form *form, struct span list)
{
    size_t count = 0;
    struct span key, value;
    for (struct span rest = list; url_next_pair(&rest, '&', &key, &value);)
        count++;
    struct form_entry *entries = arena_alloc(arena, count * sizeof *entries);
    char *name = arena_alloc(arena, list.size + 1); /* room for all the names */
    if (!entries || !name)
        return -1;
    while (url_next_pair(&list, '&', &key, &value)) {
        if (decode_name(key, name)) {
            entries[form->count++] = (struct form_entry){name, value};
            name += strlen(name) + 1;
        }
    }
    qsort(entries, form->count, sizeof *entries, compare_entries);
    form->sorted = entries;
    return 0;
}

/* Most handlers ask for a few values, and a scan for each is cheapest. For one that goes through
 * them all the scans would take quadratic time, so after a few the pairs are sorted. */
static const char *find_in_form(weft_http_request *request, struct form *form, struct span list,
                                const char *name, size_t index)
{
    if (form->lookups++ < SCANS_MAX) {
        char decoded[DECODED_NAME_SIZE];
        for (struct span key, value; url_next_pair(&list, '&', &key, &value);)
            if (decode_name(key, decoded) && strcmp(decoded, name) == 0 && index-- == 0)
                return decode(request, value, true);
        return fail(ENOENT);
    }
    if (!form->sorted && sort_form(&request->arena, form, list) < 0)
        return NULL;
    size_t first = 0;
    for (size_t end = form->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (strcmp(form->sorted[middle].name, name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    if (index >= form->count - first || strcmp(form->sorted[first + index].name, name) != 0)
        return fail(ENOENT);
    return decode(request, form->sorted[first + index].value, true);
}

const char *weft_http_query_at(weft_http_request *request, const char *name, size_t index)
{
    /* Only a scan needs the length, and finding it for every value would be quadratic too. */
    bool scans = request->query && !request->query_form.sorted;
    struct span list = span_of(scans ? request->query : "");
    return find_in_form(request, &request->query_form, list, name, index);
}

const char *weft_http_query(weft_http_request *request, const char *name)
{
    return weft_http_query_at(request, name, 0);
}

const char *weft_http_form_at(weft_http_request *request, const char *name, size_t index)
{
    const char *type = weft_http_header(request, "Content-Type");
    if (!http_type_is(type, "application/x-www-form-urlencoded"))
        return fail(ENOENT);
    struct span body;
    body.data = weft_http_body(request, &body.size);
    return body.data ? find_in_form(request, &request->body_form, body, name, index) : NULL;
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
