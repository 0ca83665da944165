/* The opening handshake (RFC 6455 4), from both sides. */
#include "../client/exchange.h"
#include "connection.h"
#include "key.h"

#include <stdlib.h>
#include <sys/random.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>

/* Finds the first of `ours` that the fields list. Unlike most tokens, these have a letter case. */
static bool find_protocol(const char *ours, const struct weft_http_field *fields, size_t count,
                          struct span *found)
{
    while (ours && http_list_next(&ours, found)) {
        for (size_t i = 0; i < count; i++) {
            if (!span_is(span_of(fields[i].name), "Sec-WebSocket-Protocol"))
                continue;
            struct span theirs;
            for (const char *list = fields[i].value; http_list_next(&list, &theirs);)
                if (theirs.size == found->size && !memcmp(theirs.data, found->data, theirs.size))
                    return true;
        }
    }
    return false;
}

/* A browser lets any page open a WebSocket to any server, with that server's cookies. */
static bool is_same_origin(const weft_http_request *request)
{
    const char *origin = weft_http_header(request, "Origin");
    struct url url;
    return !origin || (url_split(&url, origin) && span_is(url.authority, weft_http_host(request)));
}

/* The status with which to refuse a handshake, or 0. */
static int check_offer(const weft_http_request *request, const struct weft_ws_options *options)
{
    const char *key = weft_http_header(request, "Sec-WebSocket-Key");
    const char *version = weft_http_header(request, "Sec-WebSocket-Version");
    if (!weft_http_header_has(request, "Upgrade", "websocket"))
        return 426;
    if (strcmp(weft_http_method(request), "GET") != 0 || weft_http_version(request) < 11 ||
        !weft_http_header_has(request, "Connection", "upgrade") ||
        weft_http_content_length(request) != 0 || !key || !ws_is_key(key))
        return 400;
    if (!version || strcmp(version, "13") != 0)
        return 426;
    return options->any_origin || is_same_origin(request) ? 0 : 403;
}

static int answer_offer(weft_ws *ws, weft_http_request *request, const char *protocols)
{
    size_t count;
    const struct weft_http_field *fields = weft_http_headers(request, &count);
    struct span protocol;
    if (find_protocol(protocols, fields, count, &protocol)) {
        ws->protocol = strndup(protocol.data, protocol.size);
        if (!ws->protocol ||
            weft_http_set_header(request, "Sec-WebSocket-Protocol", ws->protocol) < 0)
            return -1;
    }
    char answer[WS_ANSWER_LENGTH + 1];
    ws_answer_key(weft_http_header(request, "Sec-WebSocket-Key"), answer);
    if (weft_http_set_header(request, "Sec-WebSocket-Accept", answer) < 0)
        return -1;
    weft_stream *stream = weft_http_upgrade(request, "websocket");
    if (!stream)
        return -1;
    ws->request = request;
    ws_start(ws, stream);
    return 0;
}

weft_ws *weft_ws_accept_sized(weft_http_request *request, const struct weft_ws_options *given,
                              size_t given_size)
{
    struct weft_ws_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return NULL;
    int refusal = check_offer(request, &options);
    if (refusal == 426) {
        weft_http_set_header(request, "Upgrade", "websocket");
        weft_http_set_header(request, "Sec-WebSocket-Version", "13");
    }
    if (refusal) {
        weft_http_error(request, refusal);
        errno_set(EPROTO);
        return NULL;
    }
    weft_ws *ws = ws_create(&options);
    if (ws && answer_offer(ws, request, options.protocols) == 0)
        return ws;
    weft_ws_destroy(ws);
    return NULL;
}

static weft_http_response *send_offer(weft_http_client *client, const char *url, const char *key,
                                      const struct weft_ws_options *options)
{
    enum { OWN_FIELDS = 5 };
    struct weft_http_field *fields = calloc(options->field_count + OWN_FIELDS, sizeof *fields);
    if (!fields)
        return NULL;
    size_t count = 0;
    for (; count < options->field_count; count++)
        fields[count] = options->fields[count];
    fields[count++] = (struct weft_http_field){"Upgrade", "websocket"};
    fields[count++] = (struct weft_http_field){"Connection", "Upgrade"};
    fields[count++] = (struct weft_http_field){"Sec-WebSocket-Key", key};
    fields[count++] = (struct weft_http_field){"Sec-WebSocket-Version", "13"};
    if (options->protocols)
        fields[count++] = (struct weft_http_field){"Sec-WebSocket-Protocol", options->protocols};

    struct weft_http_fetch_options request = {.fields = fields, .field_count = count};
    weft_http_response *response = exchange_fetch(client, url, &request, true);
    free(fields);
    return response;
}

/* Checks the server's half, and takes the connection from the response. */
static int take_answer(weft_ws *ws, weft_http_response *response, const char *key,
                       const char *protocols)
{
    const struct http_head *head = &response->head;
    char expected[WS_ANSWER_LENGTH + 1];
    ws_answer_key(key, expected);
    const char *answer = weft_http_response_header(response, "Sec-WebSocket-Accept");
    if (head->status != 101 || !answer || strcmp(answer, expected) != 0 ||
        !http_field_has(head->fields, head->field_count, "Upgrade", "websocket") ||
        !http_field_has(head->fields, head->field_count, "Connection", "upgrade") ||
        weft_http_response_header(response, "Sec-WebSocket-Extensions"))
        return errno_result(EPROTO);

    const char *chosen = weft_http_response_header(response, "Sec-WebSocket-Protocol");
    if (chosen) {
        struct span offered;
        if (!find_protocol(protocols, head->fields, head->field_count, &offered) ||
            offered.size != strlen(chosen))
            return errno_result(EPROTO);
        if (!(ws->protocol = strdup(chosen)))
            return -1;
    }
    ws->connection = response->connection;
    response->connection = NULL;
    ws_start(ws, ws->connection->stream);
    return 0;
}

weft_ws *weft_ws_connect_sized(const char *url, const struct weft_ws_options *given,
                               size_t given_size)
{
    struct weft_ws_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return NULL;
    uint8_t nonce[WS_NONCE_SIZE];
    if (getrandom(nonce, sizeof nonce, 0) < 0)
        return NULL;
    char key[WS_KEY_LENGTH + 1];
    ws_make_key(nonce, key);

    weft_ws *ws = ws_create(&options);
    weft_http_client *client = options.client ? options.client : weft_http_client_create(NULL);
    weft_http_response *response = ws && client ? send_offer(client, url, key, &options) : NULL;
    if (!response || take_answer(ws, response, key, options.protocols) < 0) {
        weft_ws_destroy(ws);
        ws = NULL;
    }
    int error = errno_get();
    weft_http_response_close(response);
    if (!options.client)
        weft_http_client_destroy(client);
    errno_set(error);
    return ws;
}
