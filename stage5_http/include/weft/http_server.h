/* An HTTP/1.1 server. Make these calls on fibers, except weft_http_main. It logs to "http" and
 * "tcp", and to the access log if <weft/log.h> has been given one. */
#pragma once

#include <weft/http_router.h>
#include <weft/tcp_server.h>

WEFT_API_BEGIN

typedef struct weft_http_server weft_http_server;

#define WEFT_HTTP_DEFAULT_IDLE_TIMEOUT (60 * WEFT_SECOND)
#define WEFT_HTTP_DEFAULT_HEADER_TIMEOUT (10 * WEFT_SECOND)
#define WEFT_HTTP_DEFAULT_BODY_TIMEOUT (30 * WEFT_SECOND)
#define WEFT_HTTP_DEFAULT_SEND_TIMEOUT (30 * WEFT_SECOND)
#define WEFT_HTTP_DEFAULT_MAX_REQUEST_LINE 8192
#define WEFT_HTTP_DEFAULT_MAX_HEADER_BYTES 32768
#define WEFT_HTTP_DEFAULT_MAX_HEADER_FIELDS 100
#define WEFT_HTTP_DEFAULT_MAX_BODY (16 << 20)
#define WEFT_HTTP_DEFAULT_MAX_BUFFERED (256 << 20)
#define WEFT_HTTP_DEFAULT_GRACE (30 * WEFT_SECOND)

/* The most that max_request_line and max_header_bytes can each be. */
#define WEFT_HTTP_HEAD_LIMIT_MAX (256 << 10)

/* A field that is zero gets its default. A timeout may be WEFT_FOREVER. The number after a colon is
 * the status that a client gets if it passes that limit. */
struct weft_http_options {
    weft_time idle_timeout;   /* between requests */
    weft_time header_timeout; /* for the whole of a request's head: 408 */
    weft_time body_timeout;   /* of waiting for each KiB of its body: 408 */
    weft_time send_timeout;   /* for the client to take more of a response */
    size_t max_request_line;  /* bytes: 414 */
    size_t max_header_bytes;  /* of all field lines: 431 */
    size_t max_header_fields; /* 431 */
    uint64_t max_body;        /* bytes, or WEFT_HTTP_UNLIMITED: 413 */
    size_t max_connections;   /* as in struct weft_tcp_options */
    /* Bytes of the heads, bodies and WebSocket messages that all connections together hold in
     * memory: 503. By default it is at least twice a max_body that is not WEFT_HTTP_UNLIMITED. */
    size_t max_buffered;
    /* For routes that do not set their own; see struct weft_http_route_options. */
    weft_time handler_timeout; /* by default there is none */
    bool cancel_on_leave;
    char padding_1[7];
    size_t stack_size; /* of handlers' fibers: WEFT_STACK_DEFAULT, which is also the least */
};

/* Makes a server that does not listen yet. It takes over the router, also if it fails. `options`
 * may be NULL.
 * Errors: EINVAL (bad options), ENOMEM, and the router's own error, if it has one. */
WEFT_SIZED weft_http_server *weft_http_server_create(weft_http_router *router,
                                                     const struct weft_http_options *options);

/* Replaces the router and the options together, for the requests that begin from now on. The old
 * router is freed, on a fiber, when its last request ends. It takes over the new one, and fails, as
 * weft_http_server_create does; a failure changes nothing. */
WEFT_SIZED int weft_http_server_update(weft_http_server *server, weft_http_router *router,
                                       const struct weft_http_options *options);

/* These work as the calls with the same names in <weft/tcp_server.h> do. A shutdown lets the
 * requests that have begun finish. The limit on a transport's handshake is header_timeout. */
int weft_http_server_listen(weft_http_server *server, const char *address, weft_address *bound);
int weft_http_server_listen_over(weft_http_server *server, const char *address,
                                 const struct weft_transport *transport, weft_address *bound);
weft_io weft_http_server_dial(weft_http_server *server);
int weft_http_server_shutdown(weft_http_server *server, weft_time grace);
void weft_http_server_destroy(weft_http_server *server);

struct weft_http_stats {
    struct weft_tcp_stats connections;
    uint64_t requests;     /* begun, refused ones too */
    uint64_t responses[6]; /* ended, by status / 100; [0] counts requests that got none */
};

/* Any thread may call it. The counts are read one by one while the server runs. */
WEFT_SIZED struct weft_http_stats weft_http_server_stats(const weft_http_server *server);

/* A whole program: runs a worker for each CPU, prints where it listens, and serves with the default
 * options until SIGINT or SIGTERM. It takes over the router. Returns an exit status: 0, or 1 after
 * printing what went wrong. A second signal ends the program at once. It also makes SIGPIPE
 * harmless, opens standard descriptors that are closed, and raises the soft limit on open files. If
 * systemd has passed sockets, it serves on them and not on `address`. */
int weft_http_main(const char *address, weft_http_router *router);

/* The same with options, which may be NULL. */
WEFT_SIZED int weft_http_main_with(const char *address, weft_http_router *router,
                                   const struct weft_http_options *options);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

weft_http_server *weft_http_server_create_sized(weft_http_router *router,
                                                const struct weft_http_options *options,
                                                size_t size);
WEFT_SIZED weft_http_server *weft_http_server_create(weft_http_router *router,
                                                     const struct weft_http_options *options)
{
    return weft_http_server_create_sized(router, options, sizeof *options);
}

int weft_http_server_update_sized(weft_http_server *server, weft_http_router *router,
                                  const struct weft_http_options *options, size_t size);
WEFT_SIZED int weft_http_server_update(weft_http_server *server, weft_http_router *router,
                                       const struct weft_http_options *options)
{
    return weft_http_server_update_sized(server, router, options, sizeof *options);
}

void weft_http_server_stats_sized(const weft_http_server *server, struct weft_http_stats *stats,
                                  size_t size, size_t connections_size);
WEFT_SIZED struct weft_http_stats weft_http_server_stats(const weft_http_server *server)
{
    struct weft_http_stats stats;
    weft_http_server_stats_sized(server, &stats, sizeof stats, sizeof stats.connections);
    return stats;
}

int weft_http_main_with_sized(const char *address, weft_http_router *router,
                              const struct weft_http_options *options, size_t size);
WEFT_SIZED int weft_http_main_with(const char *address, weft_http_router *router,
                                   const struct weft_http_options *options)
{
    return weft_http_main_with_sized(address, router, options, sizeof *options);
}

WEFT_API_END
