/* The HTTP server: a TCP server whose handler is the keep-alive loop.
 *
 * The router and the options form a set-up that never changes. An update puts a new one in its
 * place, and the old one goes when its last user lets go. */
#include "../net/stream.h"
#include "request.h"

#include <stdlib.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/internal/spinlock.h>

struct setup {
    atomic_long users; /* requests, and the server while this is its set-up */
    weft_http_router *router;
    struct weft_http_options options;
};

/* Each worker counts for itself, on a cache line of its own. */
struct counters {
    _Alignas(64) _Atomic uint64_t requests;
    _Atomic uint64_t responses[6];
};

struct weft_http_server {
    weft_tcp_server *tcp;
    struct spinlock lock; /* held to replace `setup`, or to become its user */
    struct setup *setup;
    struct counters counters[WEFT_WORKERS_MAX];
};

static struct setup *acquire(weft_http_server *server)
{
    spin_lock(&server->lock);
    struct setup *setup = server->setup;
    setup->users++;
    spin_unlock(&server->lock);
    return setup;
}

static void setup_destroy(struct setup *setup)
{
    weft_http_router_destroy(setup->router);
    free(setup);
}

static void release(struct setup *setup)
{
    if (--setup->users == 0)
        setup_destroy(setup);
}

static void count(_Atomic uint64_t *counter)
{
    atomic_store_explicit(counter, *counter + 1, memory_order_relaxed);
}

/* A new client has no reason to be silent, so it gets no longer than a head may take. */
static void await_first_request(weft_http_server *server, weft_tcp_connection *connection)
{
    struct setup *setup = acquire(server);
    weft_time idle = setup->options.idle_timeout, header = setup->options.header_timeout;
    weft_tcp_set_idle_timeout(connection, header < idle ? header : idle);
    release(setup);
}

/* Some clients send an empty line after a body, which must not start the next head's clock. Any
 * other empty line does, or a trickle of them would hold the connection for ever. */
static void drop_stray_line(weft_stream *stream)
{
    size_t size;
    const char *rest = weft_stream_peek(stream, &size);
    if (size == 2 && memcmp(rest, "\r\n", 2) == 0)
        weft_stream_consume(stream, 2);
}

/* Answers the requests that have come, in order. Their responses gather in the stream, and leave
 * together when it next waits. */
static enum weft_tcp_next keep_alive_loop(weft_tcp_connection *connection, weft_stream *stream,
                                          void *arg)
{
    weft_http_server *server = arg;
    struct counters *counters = &server->counters[weft_worker_index()];
    if (stream_buffered(stream) == 0)
        await_first_request(server, connection);

    enum weft_tcp_next next = WEFT_TCP_AGAIN;
    while (next == WEFT_TCP_AGAIN && stream_buffered(stream) > 0) {
        struct setup *setup = acquire(server);
        weft_tcp_set_idle_timeout(connection, setup->options.idle_timeout);
        weft_stream_set_send_timeout(stream, setup->options.send_timeout);
        int status;
        count(&counters->requests);
        next = serve_request(connection, stream, setup->router, &setup->options, &status);
        count(&counters->responses[status / 100]);
        release(setup);
        drop_stray_line(stream);
    }
    return next;
}

/* Returns whether the options are valid. */
static bool fill_in_defaults(struct weft_http_options *options)
{
#define DEFAULT(field, value) options->field = options->field ? options->field : (value)
    DEFAULT(idle_timeout, WEFT_HTTP_DEFAULT_IDLE_TIMEOUT);
    DEFAULT(header_timeout, WEFT_HTTP_DEFAULT_HEADER_TIMEOUT);
    DEFAULT(body_timeout, WEFT_HTTP_DEFAULT_BODY_TIMEOUT);
    DEFAULT(send_timeout, WEFT_HTTP_DEFAULT_SEND_TIMEOUT);
    DEFAULT(max_request_line, WEFT_HTTP_DEFAULT_MAX_REQUEST_LINE);
    DEFAULT(max_header_bytes, WEFT_HTTP_DEFAULT_MAX_HEADER_BYTES);
    DEFAULT(max_header_fields, WEFT_HTTP_DEFAULT_MAX_HEADER_FIELDS);
    DEFAULT(max_body, WEFT_HTTP_DEFAULT_MAX_BODY);
#undef DEFAULT
    return options->idle_timeout > 0 && options->header_timeout > 0 && options->body_timeout > 0 &&
           options->send_timeout > 0 && options->max_request_line <= WEFT_HTTP_HEAD_LIMIT_MAX &&
           options->max_header_bytes <= WEFT_HTTP_HEAD_LIMIT_MAX;
}

static struct setup *setup_create(weft_http_router *router, const struct weft_http_options *given,
                                  size_t given_size)
{
    struct weft_http_options options;
    int error = ENOTSUP;
    if (sized_read(&options, sizeof options, given, given_size) == 0)
        error = fill_in_defaults(&options) ? router_error(router) : EINVAL;
    struct setup *setup = error ? NULL : malloc(sizeof *setup);
    if (!setup) {
        weft_http_router_destroy(router);
        errno_set(error ? error : ENOMEM);
        return NULL;
    }
    *setup = (struct setup){1, router, options};
    return setup;
}

weft_http_server *weft_http_server_create_sized(weft_http_router *router,
                                                const struct weft_http_options *given,
                                                size_t given_size)
{
    struct setup *setup = setup_create(router, given, given_size);
    if (!setup)
        return NULL;
    weft_http_server *server = aligned_alloc(_Alignof(weft_http_server), sizeof *server);
    if (server) {
        memset(server, 0, sizeof *server);
        server->setup = setup;
        server->tcp = weft_tcp_server_create(keep_alive_loop, server,
                                             &(struct weft_tcp_options){.name = "http"});
        if (server->tcp)
            return server;
    }
    int error = errno_get();
    free(server);
    setup_destroy(setup);
    errno_set(error);
    return NULL;
}

int weft_http_server_update_sized(weft_http_server *server, weft_http_router *router,
                                  const struct weft_http_options *given, size_t given_size)
{
    struct setup *setup = setup_create(router, given, given_size);
    if (!setup)
        return -1;
    spin_lock(&server->lock);
    struct setup *old = server->setup;
    server->setup = setup;
    spin_unlock(&server->lock);
    release(old);
    return 0;
}

int weft_http_server_listen(weft_http_server *server, const char *address, weft_address *bound)
{
    return weft_tcp_server_listen(server->tcp, address, bound);
}

int weft_http_server_shutdown(weft_http_server *server, weft_time grace)
{
    return weft_tcp_server_shutdown(server->tcp, grace);
}

void weft_http_server_destroy(weft_http_server *server)
{
    if (!server)
        return;
    weft_tcp_server_destroy(server->tcp);
    release(server->setup);
    free(server);
}

void weft_http_server_stats_sized(const weft_http_server *server, struct weft_http_stats *out,
                                  size_t size, size_t connections_size)
{
    struct weft_http_stats stats = {.connections = weft_tcp_server_stats(server->tcp)};
    for (int i = 0; i < weft_worker_count(); i++) {
        stats.requests += server->counters[i].requests;
        for (int kind = 0; kind < 6; kind++)
            stats.responses[kind] += server->counters[i].responses[kind];
    }
    /* `connections` can grow too, and that moves the fields after it. So copy in two parts. */
    sized_write(out, connections_size, &stats.connections, sizeof stats.connections);
    sized_write((char *)out + connections_size, size - connections_size,
                (char *)&stats + sizeof stats.connections, sizeof stats - sizeof stats.connections);
}
