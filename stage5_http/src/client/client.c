/* The client's front door: its options, and from a URL to a request that is fit to send. */
#include "exchange.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/log.h>

enum { AUTHORITY_MAX = 300 }; /* a name in the DNS has at most 253 bytes */

WEFT_LOGGER(logger, "http");

weft_http_client *weft_http_client_create_sized(const struct weft_http_client_options *given,
                                                size_t given_size)
{
    struct weft_http_client_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return NULL;
    if (options.connect_timeout < 0 || options.timeout < 0 || options.idle_timeout < 0) {
        errno_set(EINVAL);
        return NULL;
    }
    weft_http_client *client = aligned_alloc(_Alignof(weft_http_client), sizeof *client);
    if (!client)
        return NULL;
    memset(client, 0, sizeof *client);
    client->options.connect_timeout = options.connect_timeout ?: 10 * WEFT_SECOND;
    client->options.timeout = options.timeout ?: 60 * WEFT_SECOND;
    client->options.max_body = options.max_body ?: 16 << 20;
    client->options.transport = options.transport;
    client->options.server = options.server;
    client->pool.idle_timeout = options.idle_timeout ?: 30 * WEFT_SECOND;
    client->pool.max_idle = options.max_idle ?: 256;
    return client;
}

void weft_http_client_destroy(weft_http_client *client)
{
    if (client)
        pool_clear(&client->pool);
    free(client);
}

/* Nothing that the caller gives may end a line, or disagree with the body's framing. */
static bool is_fit_to_send(const struct weft_http_fetch_options *options)
{
    for (size_t i = 0; i < options->field_count; i++) {
        const struct weft_http_field *field = &options->fields[i];
        if (!http_is_token(field->name) || !http_is_value(field->value) ||
            span_is(span_of(field->name), "Content-Length") ||
            span_is(span_of(field->name), "Transfer-Encoding"))
            return false;
    }
    if (options->body ? options->source != NULL : options->body_size > 0 && !options->source)
        return false;
    return http_is_token(options->method) && strcmp(options->method, "CONNECT") != 0;
}

static weft_http_response *refuse_fetch(int error)
{
    errno_set(error);
    return NULL;
}

/* errno alone cannot say what to do. Once is enough: the URLs may come from strangers. */
static weft_http_response *refuse_without_transport(const char *scheme)
{
    static atomic_bool told;
    if (!atomic_exchange(&told, true))
        weft_log_error(logger,
                       "%s:// needs TLS: set .transport in struct weft_http_client_options. See "
                       "Weft's docs/tls.md and stage5_http/examples/tls/tls_openssl.c",
                       scheme);
    return refuse_fetch(EPROTONOSUPPORT);
}

weft_http_response *exchange_fetch(weft_http_client *client, const char *url,
                                   const struct weft_http_fetch_options *options, bool upgrade)
{
    struct url parts;
    struct span host;
    int port;
    if (!url_split(&parts, url) || parts.authority.size > AUTHORITY_MAX ||
        !url_split_authority(parts.authority, &host, &port) || host.size == 0)
        return refuse_fetch(EINVAL);
    const char *secure_scheme = upgrade ? "wss" : "https";
    bool secure = span_is(parts.scheme, secure_scheme);
    if (!secure && !span_is(parts.scheme, upgrade ? "ws" : "http"))
        return refuse_fetch(EPROTONOSUPPORT);
    if (secure && !client->options.transport && !client->options.server)
        return refuse_without_transport(secure_scheme);
    if (port < 0)
        port = secure ? 443 : 80;
    /* A URL from a stranger must not name a Unix socket, as "unix:80" would. */
    if (span_is(host, "unix"))
        return refuse_fetch(EINVAL);

    char address[AUTHORITY_MAX + 16], authority[AUTHORITY_MAX + 1], name[AUTHORITY_MAX + 1];
    snprintf(address, sizeof address, "%.*s:%d", (int)host.size, host.data, port);
    snprintf(authority, sizeof authority, "%.*s", (int)parts.authority.size, parts.authority.data);
    int bracket = host.data[0] == '['; /* round an IPv6 address */
    snprintf(name, sizeof name, "%.*s", (int)host.size - 2 * bracket, host.data + bracket);

    struct outgoing request = {.address = address,
                               .secure_host = secure ? name : NULL,
                               .path = parts.path,
                               .query = parts.query,
                               .upgrade = upgrade};
    if (options)
        request.options = *options;
    if (!request.options.method)
        request.options.method = "GET";
    if (!is_fit_to_send(&request.options))
        return refuse_fetch(EINVAL);
    if (!http_field_find(request.options.fields, request.options.field_count, "Host"))
        request.host = authority;

    enum exchange_failure failure;
    return exchange_run(client, &request, &failure);
}

weft_http_response *weft_http_fetch_sized(weft_http_client *client, const char *url,
                                          const struct weft_http_fetch_options *given,
                                          size_t given_size)
{
    struct weft_http_fetch_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return NULL;
    return exchange_fetch(client, url, &options, false);
}
