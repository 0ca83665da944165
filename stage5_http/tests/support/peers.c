#include "peers.h"

struct site site_start(weft_http_router *router)
{
    struct weft_http_options options = {.max_body = WEFT_HTTP_UNLIMITED};
    struct site site = {.server = weft_http_server_create(router, &options)};
    ck_assert_ptr_nonnull(site.server);
    weft_address bound;
    ck_assert_int_eq(weft_http_server_listen(site.server, "127.0.0.1:0", &bound), 0);
    weft_address_format(&bound, site.address);
    return site;
}

const char *url_of(const char *scheme, const char *address, const char *path)
{
    static char urls[64][256];
    static atomic_int used;
    int index = used++;
    ck_assert_int_lt(index, COUNT(urls));
    snprintf(urls[index], sizeof *urls, "%s://%s%s", scheme, address, path);
    return urls[index];
}

int stream_back(weft_http_request *request, void *arg)
{
    (void)arg;
    if (weft_http_begin(request, 200, NULL, WEFT_HTTP_UNKNOWN_LENGTH) < 0)
        return -1;
    char buffer[8192];
    ssize_t got;
    while ((got = weft_http_read(request, buffer, sizeof buffer)) > 0)
        if (weft_http_write(request, buffer, got) < 0)
            return -1;
    return got;
}

static enum weft_tcp_next act(weft_tcp_connection *connection, weft_stream *stream, void *arg)
{
    (void)connection;
    struct actor *actor = arg;
    char head[sizeof actor->last_head] = "";
    for (size_t size = 0; !strstr(head, "\r\n\r\n");) {
        ssize_t got = weft_stream_read_line(stream, head + size, sizeof head - size);
        if (got <= 0)
            return WEFT_TCP_CLOSE;
        size += got;
    }
    memcpy(actor->last_head, head, sizeof head);
    const char *reply = actor->replies[actor->requests++];
    size_t size = strcspn(reply, HANG_UP);
    weft_stream_write(stream, reply, size);
    return reply[size] ? WEFT_TCP_CLOSE : WEFT_TCP_AGAIN;
}

void actor_start(struct actor *actor, const char *const *replies)
{
    *actor = (struct actor){.replies = replies};
    actor->server = weft_tcp_server_create(act, actor, NULL);
    ck_assert_ptr_nonnull(actor->server);
    weft_address bound;
    ck_assert_int_eq(weft_tcp_server_listen(actor->server, "127.0.0.1:0", &bound), 0);
    weft_address_format(&bound, actor->address);
}

void assert_fetches(weft_http_client *client, const char *url,
                    const struct weft_http_fetch_options *options, int status, const char *body)
{
    weft_http_response *response = weft_http_fetch(client, url, options);
    ck_assert_msg(response, "%s: %s", url, strerror(errno));
    ck_assert_int_eq(weft_http_response_status(response), status);
    const char *got = weft_http_response_body(response, NULL);
    ck_assert_ptr_nonnull(got);
    if (body)
        ck_assert_str_eq(got, body);
    weft_http_response_close(response);
}

enum { LONG_BODY = 16 << 20, PERIOD = 251, PIECE = 8000 };
static char pattern[PIECE + PERIOD];

static ssize_t give_pattern(void *arg, void *buffer, size_t size)
{
    size_t *given = arg;
    size = size < PIECE ? size : PIECE;
    size = size < LONG_BODY - *given ? size : LONG_BODY - *given;
    memcpy(buffer, pattern + *given % PERIOD, size);
    *given += size;
    return size;
}

void assert_long_echo(weft_http_client *client, const char *url, bool sized)
{
    for (int i = 0; i < COUNT(pattern); i++)
        pattern[i] = i % PERIOD;
    size_t given = 0, received = 0;
    struct weft_http_fetch_options options = {.method = "POST",
                                              .source = give_pattern,
                                              .source_arg = &given,
                                              .body_size = sized ? LONG_BODY : 0};
    weft_http_response *response = weft_http_fetch(client, url, &options);
    ck_assert_ptr_nonnull(response);
    char buffer[PIECE];
    ssize_t got;
    while ((got = weft_http_response_read(response, buffer, sizeof buffer)) > 0 &&
           memcmp(buffer, pattern + received % PERIOD, got) == 0)
        received += got;
    ck_assert_int_eq(got, 0);
    ck_assert_uint_eq(received, LONG_BODY);
    weft_http_response_close(response);
}
