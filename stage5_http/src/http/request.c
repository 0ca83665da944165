/* A request's head, and the values in it. */
#include "request.h"

#include "../net/stream.h"

/* Works out the path, query and host. Returns 0 or the status of a fault. */
static int read_target(weft_http_request *request)
{
    const struct http_head *head = &request->head;
    request->host = head->host ? head->host : "";
    if (http_method_is(head->method, "CONNECT"))
        return 501;
    if (url_is_clean_path(head->target)) { /* most are, and need no splitting and no copy */
        request->path = head->target;
        return 0;
    }
    if (strcmp(head->target, "*") == 0) {
        request->path = "*";
        return strcmp(head->method, "OPTIONS") == 0 ? 0 : 400;
    }

    struct url url;
    if (!url_split(&url, head->target) || strchr(head->target, '#'))
        return 400;
    if (url.scheme.size > 0) {
        if (!span_is(url.scheme, "http") && !span_is(url.scheme, "https"))
            return 400;
        request->host = arena_copy(&request->arena, url.authority.data, url.authority.size);
    }
    char *path = arena_alloc(&request->arena, url.path.size + 2);
    if (!path || !request->host)
        return 500;
    if (!url_clean_path(url.path, path))
        return 400;
    request->path = path;
    request->query = url.query.data; /* it runs to the end of the target */
    return 0;
}

int request_receive(weft_http_request *request)
{
    const struct weft_http_options *options = request->options;
    struct http_limits limits = {.line = options->max_request_line,
                                 .field_bytes = options->max_header_bytes,
                                 .fields = options->max_header_fields};
    struct http_head_text text;
    int fault = http_receive_head(request->stream, &limits, options->header_timeout,
                                  &request->arena, &text);
    if (fault || (fault = http_parse_request(&request->head, text.text, text.size, text.fields)))
        return fault;
    return read_target(request);
}

const char *weft_http_method(const weft_http_request *request)
{
    return request->head.method;
}

const char *weft_http_target(const weft_http_request *request)
{
    return request->head.target;
}

const char *weft_http_path(const weft_http_request *request)
{
    return request->path;
}

const char *weft_http_query_string(const weft_http_request *request)
{
    return request->query;
}

const char *weft_http_host(const weft_http_request *request)
{
    return request->host;
}

int weft_http_version(const weft_http_request *request)
{
    return request->head.version;
}

void weft_http_peer(const weft_http_request *request, weft_address *address)
{
    weft_tcp_peer(request->connection, address);
}

bool weft_http_is_secure(const weft_http_request *request)
{
    return request->stream->session != NULL;
}

const char *weft_http_header(const weft_http_request *request, const char *name)
{
    return http_field_find(request->head.fields, request->head.field_count, name);
}

bool weft_http_header_has(const weft_http_request *request, const char *name, const char *token)
{
    return http_field_has(request->head.fields, request->head.field_count, name, token);
}

const struct weft_http_field *weft_http_headers(const weft_http_request *request, size_t *count)
{
    *count = request->head.field_count;
    return request->head.fields;
}

void *weft_http_alloc(weft_http_request *request, size_t size)
{
    return arena_alloc(&request->arena, size);
}

int weft_http_set_value(weft_http_request *request, const char *key, void *value)
{
    struct pair *pair = arena_alloc(&request->arena, sizeof *pair);
    if (!pair)
        return -1;
    *pair = (struct pair){request->values, key, value};
    request->values = pair;
    return 0;
}

void *weft_http_value(const weft_http_request *request, const char *key)
{
    for (const struct pair *pair = request->values; pair; pair = pair->next)
        if (strcmp(pair->name, key) == 0)
            return pair->value;
    return NULL;
}

bool weft_http_stopping(const weft_http_request *request)
{
    return weft_tcp_stopping(request->connection);
}

void weft_http_on_shutdown(weft_http_request *request, void (*fn)(void *), void *arg)
{
    weft_tcp_on_shutdown(request->connection, fn, arg);
}
