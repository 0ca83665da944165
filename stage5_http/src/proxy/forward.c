#include "forward.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <weft/internal/errors.h>

/* These describe one connection, or the framing on it, and are not passed on. */
static bool is_hop_by_hop(struct span name, const struct weft_http_field *fields, size_t count)
{
    static const char *const always[] = {
        "Connection",        "Keep-Alive", "Proxy-Connection",   "TE",
        "Transfer-Encoding", "Trailer",    "Proxy-Authenticate", "Proxy-Authorization",
        "Content-Length",    "Upgrade",
    };
    for (size_t i = 0; i < sizeof always / sizeof *always; i++)
        if (span_is(name, always[i]))
            return true;
    return http_field_has(fields, count, "Connection", name.data);
}

static const char *via_value(int version)
{
    return version == 10 ? "1.0 weft" : "1.1 weft";
}

int64_t forwards_left(const weft_http_request *request)
{
    const char *method = weft_http_method(request);
    if (strcmp(method, "OPTIONS") != 0 && strcmp(method, "TRACE") != 0)
        return -1;
    const char *value = weft_http_header(request, "Max-Forwards");
    int64_t left;
    return value && http_parse_number(span_of(value), &left) ? left : -1;
}

/* The text lasts as long as the request. NULL if `first` is, or without memory. */
static const char *join_list(weft_http_request *request, const char *first, const char *second)
{
    if (!first || !second || !*first)
        return first ? second : NULL;
    char *list = weft_http_alloc(request, strlen(first) + sizeof ", " + strlen(second));
    if (list)
        stpcpy(stpcpy(stpcpy(list, first), ", "), second);
    return list;
}

static const char *peer_host(weft_http_request *request)
{
    weft_address peer;
    weft_http_peer(request, &peer);
    char *text = weft_http_alloc(request, INET6_ADDRSTRLEN);
    if (!text)
        return NULL;
    if (peer.any.sa_family == AF_INET)
        return inet_ntop(AF_INET, &((struct sockaddr_in *)&peer.any)->sin_addr, text,
                         INET6_ADDRSTRLEN);
    if (peer.any.sa_family == AF_INET6)
        return inet_ntop(AF_INET6, &((struct sockaddr_in6 *)&peer.any)->sin6_addr, text,
                         INET6_ADDRSTRLEN);
    return "unknown";
}

static int forward_fields(weft_http_request *request, struct outgoing *outgoing)
{
    enum { ADDED_MAX = 5, NUMBER_SIZE = 24 };
    size_t count, kept = 0;
    const struct weft_http_field *fields = weft_http_headers(request, &count);
    struct weft_http_field *out = weft_http_alloc(request, (count + ADDED_MAX) * sizeof *out);
    if (!out)
        return -1;

    int64_t hops = forwards_left(request);
    const char *clients = "";
    for (size_t i = 0; i < count; i++) {
        struct span name = span_of(fields[i].name);
        if (span_is(name, "Host") || span_is(name, "Expect") ||
            (hops > 0 && span_is(name, "Max-Forwards")) || is_hop_by_hop(name, fields, count))
            continue;
        /* Made into one field, since many servers read only the first. */
        if (span_is(name, "X-Forwarded-For"))
            clients = join_list(request, clients, fields[i].value);
        else
            out[kept++] = fields[i];
    }
    if (!(clients = join_list(request, clients, peer_host(request))))
        return -1;
    out[kept++] = (struct weft_http_field){"X-Forwarded-For", clients};
    out[kept++] = (struct weft_http_field){"Via", via_value(weft_http_version(request))};
    if (hops > 0) {
        char *number = weft_http_alloc(request, NUMBER_SIZE);
        if (!number)
            return -1;
        snprintf(number, NUMBER_SIZE, "%" PRId64, hops - 1);
        out[kept++] = (struct weft_http_field){"Max-Forwards", number};
    }
    if (outgoing->upgrade) {
        out[kept++] = (struct weft_http_field){"Connection", "Upgrade"};
        out[kept++] = (struct weft_http_field){"Upgrade", "websocket"};
    }
    outgoing->options.fields = out;
    outgoing->options.field_count = kept;
    return 0;
}

static size_t count_slashes(struct span path)
{
    size_t count = 0;
    for (size_t i = 0; i < path.size; i++)
        count += path.data[i] == '/';
    return count;
}

/* The path goes on as it was written, unless cleaning it dropped segments. Then the upstream gets
 * the path that chose this route, and cannot read "/private/../public" in another way. */
static int forward_target(weft_http_request *request, struct outgoing *outgoing)
{
    struct url url;
    if (!url_split(&url, weft_http_target(request)))
        return errno_result(EINVAL);
    outgoing->path = url.path;
    outgoing->query = url.query;
    struct span clean = span_of(weft_http_path(request));
    if (count_slashes(clean) == count_slashes(url.path))
        return 0;
    char *path = weft_http_alloc(request, 3 * clean.size + 1);
    if (!path)
        return -1;
    outgoing->path = (struct span){path, url_encode(clean, "/%!$&'()*+,=:@", path)};
    return 0;
}

static ssize_t read_request_body(void *request, void *buffer, size_t size)
{
    return weft_http_read(request, buffer, size);
}

int forward_request(weft_http_request *request, struct outgoing *outgoing)
{
    int64_t length = weft_http_content_length(request);
    *outgoing = (struct outgoing){
        .options.method = weft_http_method(request),
        .upgrade = length == 0 && weft_http_version(request) == 11 &&
                   weft_http_header_has(request, "Upgrade", "websocket") &&
                   weft_http_header_has(request, "Connection", "upgrade"),
    };
    if (forward_target(request, outgoing) < 0 || forward_fields(request, outgoing) < 0)
        return -1;
    if (length == 0)
        return 0;

    /* A small body needs no second fiber, and can be sent again. */
    struct weft_http_fetch_options *options = &outgoing->options;
    if (length > 0 && length <= SMALL_BODY_MAX) {
        options->body = weft_http_body(request, &options->body_size);
        return options->body ? 0 : -1;
    }
    options->source = read_request_body;
    options->source_arg = request;
    options->body_size = length > 0 ? length : 0;
    return weft_http_set_duplex(request);
}

static int copy_content(weft_http_request *request, weft_http_response *response, bool duplex)
{
    char buffer[SMALL_BODY_MAX];
    for (;;) {
        /* Otherwise the server flushes by itself, if the read has to wait. */
        if (duplex && weft_http_flush(request) < 0)
            return -1;
        ssize_t got = weft_http_response_read(response, buffer, sizeof buffer);
        if (got <= 0)
            return got;
        if (weft_http_write(request, buffer, got) < 0)
            return -1;
    }
}

int forward_response(weft_http_request *request, weft_http_response *response, bool duplex)
{
    const struct http_head *head = &response->head;
    for (size_t i = 0; i < head->field_count; i++) {
        const struct weft_http_field *field = &head->fields[i];
        if (!is_hop_by_hop(span_of(field->name), head->fields, head->field_count) &&
            weft_http_add_header(request, field->name, field->value) < 0)
            return -1;
    }
    if (weft_http_add_header(request, "Via", via_value(head->version)) < 0)
        return -1;

    if (head->status == 101) {
        weft_stream *stream = weft_http_upgrade(request, "websocket");
        return stream ? tunnel_run(request, stream, response->connection->stream) : -1;
    }
    bool sized = head->body_length >= 0 && head->content_length >= 0;
    int64_t length = sized ? head->content_length : WEFT_HTTP_UNKNOWN_LENGTH;
    if (weft_http_begin(request, head->status, NULL, length) < 0)
        return -1;
    return copy_content(request, response, duplex);
}
