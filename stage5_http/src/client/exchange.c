/* A response: getting a connection for it, reading it, and giving the connection back. */
#include "exchange.h"

#include <stdlib.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>

enum { INTERIM_RESPONSES_MAX = 16 };

static const struct http_limits response_limits = {
    .line = 8192, .field_bytes = 65536, .fields = 256};

/* After a failed read: whether to read again, because the server was silent only while the request
 * was still on its way. If not, errno says what really went wrong. */
static bool should_wait_on(const weft_http_response *response)
{
    int error = errno_get();
    int upload_error = response->upload_error;
    if (error == ETIMEDOUT && !upload_error && weft_check() == 0 &&
        response->upload_ended > weft_now() - response->client->options.timeout)
        return true;
    errno_set(upload_error ? upload_error : error);
    return false;
}

/* Reads up to the final response's head. `answered` is set if the server sent anything. */
static int receive_head(weft_http_response *response, const struct outgoing *request,
                        bool *answered)
{
    weft_stream *stream = response->connection->stream;
    struct http_head *head = &response->head;
    for (int interim = 0; interim <= INTERIM_RESPONSES_MAX; interim++) {
        struct http_head_text text;
        int fault;
        do
            fault = http_receive_head(stream, &response_limits, response->client->options.timeout,
                                      &response->arena, &text);
        while (fault < 0 && should_wait_on(response));

        size_t unread;
        weft_stream_peek(stream, &unread);
        *answered |= fault >= 0 || unread > 0;
        if (fault < 0)
            return -1;
        if (fault ||
            http_parse_response(head, text.text, text.size, text.fields, request->options.method))
            break;
        if (head->status == 101 && !request->upgrade)
            break;
        if (head->status >= 200 || head->status == 101)
            return http_body_init(&response->body, head->body_length, UINT64_MAX);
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
                                   const struct outgoing *request, enum exchange_failure *failure)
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
    response->arena.next = response->first_block;
    response->arena.room = sizeof response->first_block;

    bool answered = false;
    if (exchange_send(response, request) == 0 && receive_head(response, request, &answered) == 0)
        return response;

    int error = errno_get();
    bool hung_up = error == ENODATA || error == ECONNRESET || error == EPIPE;
    if (response->source_failed)
        *failure = FAILED_AT_SOURCE;
    else if (hung_up && !answered && is_repeatable(&request->options))
        *failure = FAILED_REPEATABLE;
    response->head.keep_alive = false;
    weft_http_response_close(response);
    return NULL;
}

weft_http_response *exchange_run(weft_http_client *client, const struct outgoing *request,
                                 enum exchange_failure *failure)
{
    struct pooled *connection = pool_take(&client->pool, request->address);
    if (connection) {
        /* The server's close may cross our request on the wire, which no check can foresee. */
        weft_http_response *response = attempt(client, connection, request, failure);
        if (response || *failure != FAILED_REPEATABLE)
            return response;
    }
    *failure = FAILED_TO_CONNECT;
    connection = pooled_dial(request->address, client->options.connect_timeout);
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

const char *weft_http_response_body(weft_http_response *response, size_t *size)
{
    for (;;) {
        if (response->content_size > response->client->options.max_body) {
            errno_set(EMSGSIZE);
            return NULL;
        }
        if (response->content_size == response->content_capacity) {
            size_t capacity = response->content_capacity ? 2 * response->content_capacity : 1024;
            char *larger = realloc(response->content, capacity);
            if (!larger)
                return NULL;
            response->content = larger;
            response->content_capacity = capacity;
        }
        ssize_t got = weft_http_response_read(response, response->content + response->content_size,
                                              response->content_capacity - response->content_size);
        if (got < 0)
            return NULL;
        if (got == 0)
            break;
        response->content_size += got;
    }
    response->content[response->content_size] = '\0';
    if (size)
        *size = response->content_size;
    return response->content;
}

static bool is_reusable(const weft_http_response *response)
{
    size_t unread;
    weft_stream_peek(response->connection->stream, &unread);
    return response->sent && response->head.keep_alive && response->head.status != 101 &&
           response->head.body_length != HTTP_UNTIL_CLOSE && http_body_done(&response->body) &&
           unread == 0 && !response->asked_to_close;
}

void weft_http_response_close(weft_http_response *response)
{
    if (!response)
        return;
    int error = errno_get();
    if (response->uploader) {
        weft_cancel(response->uploader);
        weft_scope scope = weft_shield();
        weft_join(response->uploader);
        weft_scope_end(scope);
    }
    if (response->connection && is_reusable(response))
        pool_put(&response->client->pool, response->connection);
    else
        pooled_close(response->connection);
    arena_free(&response->arena);
    free(response->content);
    free(response);
    errno_set(error);
}
