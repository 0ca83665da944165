/* What a handler calls: to look at its request, and to answer it. */
#include "server.h"

#include <stdarg.h>

const char *weft_http_method(const weft_http_request *request)
{
    return request->method;
}

const char *weft_http_header(const weft_http_request *request, const char *name)
{
    const struct field *field = request->fields;
    while (field->name && strcasecmp(field->name, name))
        field++;
    return field->value;
}

const char *weft_http_body(weft_http_request *request, size_t *size)
{
    if (size)
        *size = request->body_size;
    return request->body;
}

int weft_http_respond(weft_http_request *request, int status, const char *type, const void *content,
                      size_t size)
{
    if (request->answered)
        return result_of(EALREADY);
    if (status < 200 || status > 599 || (type && strpbrk(type, "\r\n")))
        return result_of(EINVAL);
    /* The head and the content are put together, so that a small answer is one packet. */
    char *answer = malloc(128 + (type ? strlen(type) : 0) + size), *end = answer;
    if (!answer)
        return -1;
    bool has_content = status != 204 && status != 304;
    end += sprintf(end, "HTTP/1.1 %d %s\r\n", status, status == 200 ? "OK" : "");
    if (has_content)
        end += sprintf(end, "Content-Length: %zu\r\n", size);
    if (type)
        end += sprintf(end, "Content-Type: %s\r\n", type);
    end = stpcpy(end, request->last ? "Connection: close\r\n\r\n" : "\r\n");
    if (has_content && size > 0 && strcmp(request->method, "HEAD"))
        end = mempcpy(end, content, size);

    int result = weft_stream_write(request->stream, answer, end - answer);
    request->answered = true;
    request->last |= result < 0;
    free(answer);
    return result;
}

int weft_http_text(weft_http_request *request, int status, const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    int size = vasprintf(&text, format, values);
    va_end(values);
    if (size < 0)
        return -1;
    int result = weft_http_respond(request, status, "text/plain; charset=utf-8", text, size);
    free(text);
    return result;
}
