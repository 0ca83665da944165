/* A response: getting a connection for it, reading it, and giving the connection back. */
#include "exchange.h"
#include "../base/helper.h"

#include <stdlib.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>
#include <weft/socket.h>

enum { INTERIM_BYTES_MAX = 300 << 10 }; /* of all the 1xx before one response, as in curl */

static const struct http_limits response_limits = {
    .line = 8192, .field_bytes = 65536, .fields = 256, .bare_lf = true};

/* After a failed read: whether to read again, because the server was silent only while the request
 * was still on its way. If not, errno says what really went wrong. */
static bool should_wait_on(weft_http_response *response)
{
    int error = errno_get();
    int upload_error = response->upload_error;
    size_t queued = stream_queued(response->connection->stream);
    if (queued < response->upload_queued) { /* the uploader is done, but the kernel is not */
        response->upload_queued = queued;
        response->upload_ended = weft_now();
    }
    if (error == ETIMEDOUT && !upload_error && weft_check() == 0 &&
        response->upload_ended > weft_now() - response->client->options.timeout)
        return true;
    errno_set(upload_error ? upload_error : error);
    return false;
}

/* Most heads are strict already, so that is tried first. A parse cuts up its text, and so gets a
 * copy. Errors: ENOMEM, ENOBUFS, EPROTO. */
static int parse_head(weft_http_response *response, const struct http_head_text *given,
                      const char *method)
{
    char *text = arena_copy(&response->arena, given->text, given->size);
    if (text && !http_parse_response(&response->head, text, given->size, given->fields, method))
        return 0;
    if (!text || !(text = arena_alloc(&response->arena, 2 * given->size + 1)))
        return -1;
    size_t size = tidy_head((struct span){given->text, given->size}, text);
    bool refused = !size || http_parse_response(&response->head, text, size, given->fields, method);
    return errno_result(refused ? EPROTO : 0);
}

/* Reads up to the final response's head. `answered` is set if the server sent anything. */
static int receive_head(weft_http_response *response, const struct outgoing *request,
                        bool *answered)
{
    weft_stream *stream = response->connection->stream;
    struct http_head *head = &response->head;
    struct http_head_text text;
    for (size_t interim = 0; interim <= INTERIM_BYTES_MAX; interim += text.size) {
        int fault;
        do
            fault = http_receive_head(stream, &response_limits, response->client->options.timeout,
                                      &response->arena, &text);
        while (fault < 0 && should_wait_on(response));

        *answered |= fault >= 0 || stream_buffered(stream) > 0;
        if (fault)
            return fault < 0 ? -1 : errno_result(EPROTO);
        if (parse_head(response, &text, request->options.method) < 0)
            return -1;
        if (head->status == 101 && !request->upgrade)
            break;
        if (head->status >= 200 || head->status == 101) {
            int result = http_body_init(&response->body, head->body_length, UINT64_MAX);
            response->body.lenient = true;
            return result;
        }
        if (request->on_interim)
            request->on_interim(request->on_interim_arg, head);
    }
    return errno_result(EPROTO);
}

/* RFC 9110 9.2.2. What a source gave is gone. */
static bool is_repeatable(const struct weft_http_fetch_options *request)
{
    static const char *const idempotent[] = {"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"};
    for (size_t i = 0; i < sizeof idempotent / sizeof *idempotent; i++)
        if (strcmp(request->method, idempotent[i]) == 0)
            return !request->source;
    return false;
}

/* Takes over the connection. */
static weft_http_response *attempt(weft_http_client *client, struct pooled *connection,
                                   struct outgoing *request, enum exchange_failure *failure)
{
    *failure = FAILED_FOR_GOOD;
    weft_http_response *response = malloc(sizeof *response);
    if (!response) {
        pooled_close(connection);
        return NULL;
    }
    memset(response, 0, offsetof(weft_http_response, first_block));
    response->client = client;
    response->connection = connection;
    response->arena = (struct arena){.next = response->first_block,
                                     .room = sizeof response->first_block,
                                     .budget = request->budget};

    bool answered = false;
    request->times_sent++;
    if (exchange_send(response, request) == 0 && receive_head(response, request, &answered) == 0)
        return response;

    int error = errno_get();
    bool hung_up = error == ENODATA || error == ECONNRESET || error == EPIPE;
    if (response->source_failed)
        *failure = FAILED_AT_SOURCE;
    else if (hung_up && !answered && is_repeatable(&request->options) &&
             request->times_sent < TIMES_SENT_MAX)
        *failure = FAILED_REPEATABLE;
    response->head.keep_alive = false;
    weft_http_response_close(response);
    return NULL;
}

static weft_stream *dial(const struct weft_http_client_options *options,
                         const struct outgoing *request)
{
    bool secure = request->secure_host && !options->server;
    weft_scope scope = weft_timeout(options->connect_timeout);
    weft_io io =
        options->server ? weft_http_server_dial(options->server) : weft_dial(request->address);
    weft_stream *stream = NULL;
    if (io >= 0)
        stream =
            weft_stream_open_over(io, secure ? options->transport : NULL, request->secure_host);
    weft_scope_end(scope);
    if (io >= 0 && !stream)
        weft_close(io);
    return stream;
}

weft_http_response *exchange_run(weft_http_client *client, struct outgoing *request,
                                 enum exchange_failure *failure)
{
    bool secure = request->secure_host != NULL;
    struct pooled *connection = pool_take(&client->pool, request->address, secure);
    if (connection) {
        /* The server's close may cross our request on the wire, which no check can foresee. */
        weft_http_response *response = attempt(client, connection, request, failure);
        if (response || *failure != FAILED_REPEATABLE)
            return response;
    }
    *failure = FAILED_TO_CONNECT;
    weft_stream *stream = dial(&client->options, request);
    connection = stream ? pooled_create(stream, request->address, secure) : NULL;
    return connection ? attempt(client, connection, request, failure) : NULL;
}

int weft_http_response_status(const weft_http_response *response)
{
    return response->head.status;
}

const char *weft_http_response_header(const weft_http_response *response, const char *name)
{
    return http_field_find(response->head.fields, response->head.field_count, name);
}

const struct weft_http_field *weft_http_response_headers(const weft_http_response *response,
                                                         size_t *count)
{
    *count = response->head.field_count;
    return response->head.fields;
}

ssize_t weft_http_response_read(weft_http_response *response, void *buffer, size_t size)
{
    if (http_body_done(&response->body))
        return 0;
    ssize_t got;
    do {
        weft_scope scope = weft_timeout(response->client->options.timeout);
        got = http_receive_content(response->connection->stream, &response->body, buffer, size);
        weft_scope_end(scope);
    } while (got < 0 && should_wait_on(response));

    /* The end that the uploader's shutdown makes is not the end of the body. */
    if (got == 0 && response->head.body_length == HTTP_UNTIL_CLOSE)
        return errno_result(response->upload_error);
    return got;
}

static ssize_t read_content(void *response, void *buffer, size_t size)
{
    return weft_http_response_read(response, buffer, size);
}

const char *weft_http_response_body(weft_http_response *response, size_t *size)
{
    size_t limit = response->client->options.max_body;
    return http_gather(&response->content, read_content, response, limit, size);
}

static bool is_reusable(const weft_http_response *response)
{
    return response->sent && response->head.keep_alive && response->head.status != 101 &&
           response->head.body_length != HTTP_UNTIL_CLOSE && http_body_done(&response->body) &&
           stream_buffered(response->connection->stream) == 0 && !response->asked_to_close;
}

void weft_http_response_close(weft_http_response *response)
{
    if (!response)
        return;
    int error = errno_get();
    helper_stop(&response->uploader);
    if (response->connection && is_reusable(response))
        pool_put(&response->client->pool, response->connection);
    else
        pooled_close(response->connection);
    arena_free(&response->arena);
    bytes_release(&response->content);
    free(response);
    errno_set(error);
}
