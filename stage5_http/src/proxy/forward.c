#include "forward.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>
#include <weft/internal/errors.h>

/* The fields that a message's Connection fields name. They are sorted, because comparing each with
 * each field would take quadratic time. */
struct hop_names {
    struct span *names;
    size_t count;
};

static int find_hop_names(struct hop_names *hop, const struct http_head *head, struct arena *arena)
{
    *hop = (struct hop_names){0};
    for (int pass = 0; pass < 2; pass++) { /* the first counts, and the second stores */
        hop->count = 0;
        for (size_t i = 0; i < head->field_count; i++) {
            if (!span_is(span_of(head->fields[i].name), "Connection"))
                continue;
            const char *list = head->fields[i].value;
            for (struct span name; http_list_next(&list, &name); hop->count++)
                if (pass == 1)
                    hop->names[hop->count] = name;
        }
        if (hop->count == 0)
            return 0;
        if (pass == 0 && !(hop->names = arena_alloc(arena, hop->count * sizeof *hop->names)))
            return -1;
    }
    qsort(hop->names, hop->count, sizeof *hop->names, span_compare);
    return 0;
}

static bool is_passed_on(struct span name, const struct hop_names *hop)
{
    return !http_is_hop_by_hop(name) &&
           !(hop->count && bsearch(&name, hop->names, hop->count, sizeof name, span_compare));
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

/* The client's address, which takes up to INET6_ADDRSTRLEN bytes, or NULL without memory. The
 * connection keeps it, because inet_ntop costs as much as parsing a request. */
static const char *peer_text(const weft_http_request *request)
{
    if (weft_tcp_data(request->connection))
        return weft_tcp_data(request->connection);
    char text[INET6_ADDRSTRLEN] = "unknown";
    weft_address peer;
    weft_http_peer(request, &peer);
    if (peer.any.sa_family == AF_INET)
        inet_ntop(AF_INET, &((struct sockaddr_in *)&peer.any)->sin_addr, text, sizeof text);
    else if (peer.any.sa_family == AF_INET6)
        inet_ntop(AF_INET6, &((struct sockaddr_in6 *)&peer.any)->sin6_addr, text, sizeof text);
    weft_tcp_set_data(request->connection, strdup(text), free);
    return weft_tcp_data(request->connection);
}

static int forward_fields(weft_http_request *request, struct outgoing *outgoing)
{
    enum { ADDED_MAX = 5 };
    const struct http_head *head = &request->head;
    size_t kept = 0, clients_size = INET6_ADDRSTRLEN;
    for (size_t i = 0; i < head->field_count; i++)
        if (span_is(span_of(head->fields[i].name), "X-Forwarded-For"))
            clients_size += strlen(head->fields[i].value) + 2;
    char *clients = weft_http_alloc(request, clients_size), *clients_end = clients;
    struct weft_http_field *out =
        weft_http_alloc(request, (head->field_count + ADDED_MAX) * sizeof *out);
    const char *peer = peer_text(request);
    struct hop_names hop;
    if (!clients || !out || !peer || find_hop_names(&hop, head, &request->arena) < 0)
        return -1;

    int64_t hops = forwards_left(request);
    for (size_t i = 0; i < head->field_count; i++) {
        struct span name = span_of(head->fields[i].name);
        if (span_is(name, "Host") || span_is(name, "Expect") ||
            (hops > 0 && span_is(name, "Max-Forwards")) || !is_passed_on(name, &hop))
            continue;
        /* Made into one field, since many servers read only the first. */
        if (!span_is(name, "X-Forwarded-For"))
            out[kept++] = head->fields[i];
        else if (*head->fields[i].value)
            clients_end = stpcpy(stpcpy(clients_end, head->fields[i].value), ", ");
    }
    stpcpy(clients_end, peer);
    out[kept++] = (struct weft_http_field){"X-Forwarded-For", clients};
    out[kept++] = (struct weft_http_field){"Via", via_value(head->version)};
    if (hops > 0) {
        char *number = arena_printf(&request->arena, "%" PRId64, hops - 1);
        if (!number)
            return -1;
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

/* The upstream gets the segments that chose this route, so it cannot read "/private/../public" in
 * another way. But it gets them as they were written: "%2B" and "+" may differ to it. */
static int forward_target(weft_http_request *request, struct outgoing *outgoing)
{
    struct url url;
    if (!url_split(&url, weft_http_target(request)))
        return errno_result(EINVAL);
    char *path = weft_http_alloc(request, url.path.size + 2);
    if (!path)
        return -1;
    url_drop_segments(url.path, path);
    outgoing->path = span_of(path);
    outgoing->query = url.query;
    return 0;
}

/* A failure to send shows when the final response is written. */
static void forward_interim(void *arg, const struct http_head *head)
{
    weft_http_request *request = arg;
    struct hop_names hop;
    /* We have answered a client's Expect ourselves, and HTTP/1.0 has no interim responses. */
    if (head->status == 100 || request->head.version == 10 ||
        find_hop_names(&hop, head, &request->arena) < 0)
        return;
    response_put_status(request, head->status, head->reason);
    for (size_t i = 0; i < head->field_count; i++)
        if (is_passed_on(span_of(head->fields[i].name), &hop))
            http_put_field(request->stream, head->fields[i].name, head->fields[i].value);
    stream_puts(request->stream, "\r\n\r\n");
    weft_http_flush(request);
}

int forward_request(weft_http_request *request, struct outgoing *outgoing, weft_bytes *trailers)
{
    int64_t length = weft_http_content_length(request);
    request->body.trailers = trailers;
    *outgoing = (struct outgoing){
        .options.method = weft_http_method(request),
        .upgrade = length == 0 && weft_http_version(request) == 11 &&
                   weft_http_header_has(request, "Upgrade", "websocket") &&
                   weft_http_header_has(request, "Connection", "upgrade"),
        .says_empty = request->head.content_length == 0,
        .trailers = trailers,
        .budget = request->arena.budget,
        .on_interim = forward_interim,
        .on_interim_arg = request,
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
    options->source = request_read_body;
    options->source_arg = request;
    options->body_size = length > 0 ? length : 0;
    return weft_http_set_duplex(request);
}

static int copy_content(weft_http_request *request, weft_http_response *response)
{
    char buffer[SMALL_BODY_MAX];
    for (;;) {
        /* Otherwise the server flushes by itself, if the read has to wait. */
        if (request->duplex && weft_http_flush(request) < 0)
            return -1;
        ssize_t got = weft_http_response_read(response, buffer, sizeof buffer);
        if (got <= 0)
            return got;
        if (weft_http_write(request, buffer, got) < 0)
            return -1;
    }
}

/* This wakes the fiber that waits for the upstream. */
static void cut_upstream(void *upstream)
{
    shutdown(weft_io_fd(weft_stream_io(upstream)), SHUT_RDWR);
}

/* An event stream would hold a shutdown up for its whole grace, so it is ended at once. Any other
 * body may finish: ending it cleanly would pass a part off as the whole. */
static int forward_content(weft_http_request *request, weft_http_response *response)
{
    const char *type = weft_http_response_header(response, "Content-Type");
    bool events = request->framing != BY_LENGTH && http_type_is(type, "text/event-stream");
    if (events)
        weft_http_on_shutdown(request, cut_upstream, response->connection->stream);
    weft_bytes trailers = {.budget = request->arena.budget};
    response->body.trailers = &trailers;
    int result = copy_content(request, response);
    weft_http_on_shutdown(request, NULL, NULL);
    request->endless = events && weft_http_stopping(request);

    if (result == 0 && request->framing == BY_CHUNKS && !request->drop_content) {
        result = http_send_last_chunk(request->stream, &trailers);
        request->drop_content = true; /* the body is complete, so nothing may follow */
    }
    bytes_release(&trailers);
    return result;
}

int forward_response(weft_http_request *request, weft_http_response *response)
{
    const struct http_head *head = &response->head;
    struct hop_names hop;
    if (find_hop_names(&hop, head, &response->arena) < 0)
        return -1;
    for (size_t i = 0; i < head->field_count; i++) {
        struct span name = span_of(head->fields[i].name);
        /* A 426 says in its Upgrade field what to ask for, and means nothing without it. */
        if ((is_passed_on(name, &hop) || (head->status == 426 && span_is(name, "Upgrade"))) &&
            response_add_field(request, name.data, head->fields[i].value) < 0)
            return -1;
    }
    if (response_add_field(request, "Via", via_value(head->version)) < 0)
        return -1;

    weft_stream *upstream = response->connection->stream;
    if (head->status == 101)
        return weft_http_upgrade(request, "websocket") ? tunnel_run(request, upstream) : -1;
    bool sized = head->body_length >= 0 && head->content_length >= 0;
    bool has_arrived = sized && response->body.run <= stream_buffered(upstream);
    if (!has_arrived) /* otherwise there will be no wait, and so no work for the watcher */
        stream_look_for_fin(request->stream);
    request->reason = *head->reason ? head->reason : NULL;
    if (response_start(request, head->status, NULL,
                       sized ? head->content_length : WEFT_HTTP_UNKNOWN_LENGTH) < 0)
        return -1;
    if (!has_arrived || request->duplex)
        return forward_content(request, response);

    /* A body that came with its head needs no buffer in between, and no timeout. */
    size_t size = response->body.run;
    int result = weft_http_write(request, stream_input(upstream), size);
    weft_stream_consume(upstream, size);
    http_body_advance(&response->body, size);
    return result;
}
