/* The request parser. It is given whole lines without their CR LF, and does no I/O. It refuses
 * whatever two programs could read in two ways, because an attacker can hide a request in that. */
#include "server.h"

#include <ctype.h>

static bool is_token(const char *text)
{
    const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                          "0123456789!#$%&'*+-.^_`|~";
    return *text && text[strspn(text, allowed)] == '\0';
}

int parse_request_line(weft_http_request *request, char *line)
{
    request->method = strsep(&line, " ");
    request->target = strsep(&line, " ");
    if (!line || !is_token(request->method) || request->target[0] != '/')
        return 400;
    request->version_1_1 = strcmp(line, "HTTP/1.1") == 0;
    return request->version_1_1 || strcmp(line, "HTTP/1.0") == 0 ? 0 : 400;
}

int parse_field(weft_http_request *request, char *line)
{
    char *name = strsep(&line, ":");
    if (!line || !is_token(name))
        return 400;
    for (size_t size = strlen(line); size > 0 && strchr(" \t", line[size - 1]); size--)
        line[size - 1] = '\0';
    request->fields[request->field_count++] = (struct field){name, line + strspn(line, " \t")};
    return 0;
}

int check_fields(weft_http_request *request)
{
    int hosts = 0, lengths = 0;
    request->last = !request->version_1_1;
    for (const struct field *field = request->fields; field->name; field++) {
        hosts += !strcasecmp(field->name, "Host");
        lengths += !strcasecmp(field->name, "Content-Length");
        request->last |=
            !strcasecmp(field->name, "Connection") && strcasestr(field->value, "close");
    }
    if (lengths > 1 || hosts > 1 || (hosts == 0 && request->version_1_1))
        return 400;
    const char *length = weft_http_header(request, "Content-Length");
    if (weft_http_header(request, "Transfer-Encoding"))
        return length ? 400 : 501;
    if (length && (!*length || length[strspn(length, "0123456789")]))
        return 400;
    request->body_size = length ? strtoull(length, NULL, 10) : 0; /* too large gives the largest */
    return request->body_size > BODY_MAX ? 413 : 0;
}

/* Decodes the query's part at `from` that ends at one of `ends`. It never grows longer. */
static const char *decode(char *to, const char *from, const char *ends)
{
    for (; !strchr(ends, *from); from++) {
        *to = *from == '+' ? ' ' : *from;
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *to = strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        }
        if (*to++ == '\0')
            return NULL;
    }
    *to = '\0';
    return from;
}

/* Each name and value is decoded to the place in `query` that it has in the target. */
const char *weft_http_query(weft_http_request *request, const char *name)
{
    const char *target = request->target;
    if (!request->query && !(request->query = malloc(strlen(target) + 1)))
        return NULL;
    for (const char *mark = strchr(target, '?'); mark; mark = strchr(mark + 1, '&')) {
        char *key = request->query + (mark + 1 - target);
        const char *end = decode(key, mark + 1, "=&");
        if (end && strcmp(key, name) == 0) {
            char *value = request->query + (end + 1 - target);
            return *end != '=' ? "" : decode(value, end + 1, "&") ? value : NULL;
        }
    }
    return NULL;
}
