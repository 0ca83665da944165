/* An HTTP connection: read a request within the limits, have it answered, and go round again. */
#include "server.h"

#include <arpa/inet.h>

struct weft_http_server {
    weft_http_router *router;
    struct weft_http_options options;
    weft_tcp_server *tcp;
};

/* Reads a line of up to `limit` bytes, and cuts off its CR LF. Results are as in the parser. */
static int read_line(weft_stream *stream, char *line, size_t limit, int if_too_long)
{
    ssize_t size = weft_stream_read_line(stream, line, limit + sizeof "\r\n");
    if (size < 0)
        return errno == EMSGSIZE ? if_too_long : 408;
    if (size < 2 || strcspn(line, "\r\n") != (size_t)size - 2 || strcmp(line + size - 2, "\r\n"))
        return 400;
    line[size - 2] = '\0';
    return 0;
}

static int read_head(weft_http_request *request)
{
    char *head = request->head = malloc(REQUEST_LINE_MAX + FIELD_BYTES_MAX + 8);
    int status = head ? read_line(request->stream, head, REQUEST_LINE_MAX, 414) : 500;
    if (status)
        return status;
    char *line = head + strlen(head) + 1, *end = line + FIELD_BYTES_MAX;
    status = parse_request_line(request, head);
    while (!status && !(status = read_line(request->stream, line, end - line, 431)) && *line) {
        char *next = line + strlen(line) + strlen("\r\n");
        status =
            next > end || request->field_count == FIELDS_MAX ? 431 : parse_field(request, line);
        line = next;
    }
    return status ? status : check_fields(request);
}

static int read_body(weft_http_request *request, weft_time timeout)
{
    size_t size = request->body_size;
    char *body = request->body = calloc(1, size + 1);
    for (size_t done = 0; body && done < size;) {
        weft_scope scope = weft_timeout(timeout);
        ssize_t got = weft_stream_read(request->stream, body + done, size - done);
        weft_scope_end(scope);
        if (got <= 0)
            return got < 0 ? 408 : 400;
        done += got;
    }
    return body ? 0 : 500;
}

static enum weft_tcp_next serve(weft_tcp_connection *connection, weft_stream *stream, void *arg)
{
    (void)connection;
    const weft_http_server *server = arg;
    stream->send_timeout = server->options.send_timeout ?: 30 * WEFT_SECOND;
    for (;;) {
        weft_scope scope = weft_timeout(server->options.idle_timeout ?: 60 * WEFT_SECOND);
        bool has_input = stream->start < stream->end || stream_fill(stream) > 0;
        weft_scope_end(scope);
        if (!has_input)
            return WEFT_TCP_CLOSE;

        weft_http_request request = {.stream = stream, .method = ""};
        scope = weft_timeout(server->options.header_timeout ?: 10 * WEFT_SECOND);
        int status = read_head(&request);
        weft_scope_end(scope);
        if (!status)
            status = read_body(&request, server->options.body_timeout ?: 30 * WEFT_SECOND);
        if (status)
            request.last = true; /* we no longer know where the next request would begin */
        else
            status = router_dispatch(server->router, &request);
        if (!request.answered)
            weft_http_text(&request, status, "Error %d\n", status);
        free(request.head);
        free(request.body);
        free(request.query);
        if (request.last || !request.answered)
            return WEFT_TCP_LINGER;
    }
}

weft_http_server *weft_http_server_create(weft_http_router *router,
                                          const struct weft_http_options *options)
{
    weft_http_server *server = router ? malloc(sizeof *server) : null_with(EINVAL);
    weft_tcp_server *tcp = server ? weft_tcp_server_create(serve, server, NULL) : NULL;
    if (!tcp) {
        free(server);
        return NULL;
    }
    *server = (weft_http_server){router, options ? *options : (struct weft_http_options){0}, tcp};
    return server;
}

int weft_http_server_listen(weft_http_server *server, const char *address, weft_address *bound)
{
    return weft_tcp_server_listen(server->tcp, address, bound);
}

struct program {
    const char *address;
    weft_http_router *router;
};

/* If this succeeds, the fiber that accepts keeps weft_run running for ever. */
static void start_serving(void *arg)
{
    const struct program *program = arg;
    weft_http_server *server = weft_http_server_create(program->router, NULL);
    weft_address bound;
    if (!server || weft_http_server_listen(server, program->address, &bound) < 0) {
        fprintf(stderr, "cannot serve on %s: %m\n", program->address);
        return;
    }
    struct sockaddr_in *local = (struct sockaddr_in *)&bound.any;
    printf("listening on http://%s:%d/\n", inet_ntoa(local->sin_addr), ntohs(local->sin_port));
    fflush(stdout);
}

int weft_http_main(const char *address, weft_http_router *router)
{
    if (weft_run(0, start_serving, &(struct program){address, router}) < 0)
        perror("cannot start");
    return 1;
}
