/* The HTTP server: a TCP server whose handler is the keep-alive loop.
 *
 * The router and the options form a set-up that never changes. An update puts a new one in its
 * place, and the old one goes when its last user lets go. One lock and one count of users would do,
 * but then every request would pull their cache line away from the other workers. So each worker
 * has a lock of its own and a count of its own, and only an update touches them all. */
#include "../net/stream.h"
#include "../net/tcp.h"
#include "overload.h"
#include "request.h"

#include <stdlib.h>
#include <sys/param.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/internal/spinlock.h>

struct setup {
    weft_http_router *router;
    struct weft_http_options options;
    atomic_int workers; /* that still have users */
    struct users {
        _Alignas(64) atomic_long count; /* requests, and the server while this is its set-up */
    } users[];
};

/* One worker's part of a server, on cache lines of its own. */
struct worker_part {
    _Alignas(64) struct spinlock lock; /* held to replace `setup`, or to become its user */
    _Atomic(struct setup *) setup;
    struct overload overload;
    _Atomic uint64_t requests, responses[6];
};

struct weft_http_server {
    weft_tcp_server *tcp;
    struct spinlock update_lock; /* taken before a part's */
    struct budget budget;
    struct worker_part parts[WEFT_WORKERS_MAX];
};

static struct setup *acquire(weft_http_server *server, int worker)
{
    struct worker_part *part = &server->parts[worker];
    spin_lock(&part->lock);
    struct setup *setup = part->setup;
    setup->users[worker].count++;
    spin_unlock(&part->lock);
    return setup;
}

static void release(struct setup *setup, int worker)
{
    if (--setup->users[worker].count == 0 && --setup->workers == 0) {
        weft_http_router_destroy(setup->router);
        free(setup);
    }
}

/* Makes `setup`, which may be NULL, the server's, and lets go of the one before it. */
static void install(weft_http_server *server, struct setup *setup)
{
    int workers = server->tcp->shard_count;
    spin_lock(&server->update_lock);
    struct setup *old = server->parts[0].setup;
    for (int i = 0; i < workers; i++) {
        spin_lock(&server->parts[i].lock);
        server->parts[i].setup = setup;
        spin_unlock(&server->parts[i].lock);
    }
    if (setup) {
        server->budget.limit = setup->options.max_buffered;
        server->tcp->max_connections = setup->options.max_connections;
        server->tcp->stack_size = setup->options.stack_size;
        server->tcp->handshake_timeout = setup->options.header_timeout;
    }
    spin_unlock(&server->update_lock);
    for (int i = 0; old && i < workers; i++)
        release(old, i); /* NOLINT(clang-analyzer-unix.Malloc): only the last can free it */
}

/* A new client has no reason to be silent, so it gets no longer than a head may take. */
static void await_first_request(weft_http_server *server, weft_tcp_connection *connection)
{
    struct setup *setup = acquire(server, weft_worker_index());
    weft_time idle = setup->options.idle_timeout, header = setup->options.header_timeout;
    weft_tcp_set_idle_timeout(connection, header < idle ? header : idle);
    release(setup, weft_worker_index());
}

/* Some clients send an empty line after a body, which must not start the next head's clock. Any
 * other empty line does, or a trickle of them would hold the connection for ever. */
static void drop_stray_line(weft_stream *stream)
{
    if (stream_buffered(stream) == 2 && memcmp(stream_input(stream), "\r\n", 2) == 0)
        weft_stream_consume(stream, 2);
}

/* Answers the requests that have come, in order. Their responses gather in the stream, and leave
 * together when it next waits. */
static enum weft_tcp_next keep_alive_loop(weft_tcp_connection *connection, weft_stream *stream,
                                          void *arg)
{
    weft_http_server *server = arg;
    int worker = weft_worker_index();
    struct worker_part *part = &server->parts[worker];
    stream->input.budget = &server->budget;
    if (stream_buffered(stream) == 0) {
        await_first_request(server, connection);
        return WEFT_TCP_AGAIN;
    }

    bool shed = overload_sheds(&part->overload, stream->io);
    struct setup *setup = acquire(server, worker);
    enum weft_tcp_next next = WEFT_TCP_AGAIN;
    while (next == WEFT_TCP_AGAIN && stream_buffered(stream) > 0) {
        if (setup != part->setup) { /* an update came while the last request was served */
            release(setup, worker);
            setup = acquire(server, worker);
        }
        weft_tcp_set_idle_timeout(connection, setup->options.idle_timeout);
        weft_stream_set_send_timeout(stream, setup->options.send_timeout);
        int status;
        count_by(&part->requests, 1);
        next = serve_request(connection, stream, setup->router, &setup->options, shed, &status);
        count_by(&part->responses[status / 100], 1);
        drop_stray_line(stream);
    }
    release(setup, worker);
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
    DEFAULT(max_connections, SIZE_MAX);
    DEFAULT(handler_timeout, WEFT_FOREVER);
    DEFAULT(stack_size, WEFT_STACK_DEFAULT);
    uint64_t two_bodies = options->max_body < SIZE_MAX / 2 ? 2 * options->max_body : 0;
    DEFAULT(max_buffered, MAX(two_bodies, WEFT_HTTP_DEFAULT_MAX_BUFFERED));
#undef DEFAULT
    return options->idle_timeout > 0 && options->header_timeout > 0 && options->body_timeout > 0 &&
           options->send_timeout > 0 && options->max_request_line <= WEFT_HTTP_HEAD_LIMIT_MAX &&
           options->max_header_bytes <= WEFT_HTTP_HEAD_LIMIT_MAX && options->handler_timeout > 0 &&
           options->stack_size >= WEFT_STACK_DEFAULT && options->stack_size <= WEFT_STACK_MAX;
}

static struct setup *setup_create(weft_http_router *router, const struct weft_http_options *given,
                                  size_t given_size)
{
    struct weft_http_options options;
    int error = ENOTSUP;
    if (sized_read(&options, sizeof options, given, given_size) == 0)
        error = fill_in_defaults(&options) ? router_error(router) : EINVAL;
    int workers = weft_worker_count();
    size_t size = sizeof(struct setup) + workers * sizeof(struct users);
    struct setup *setup = error ? NULL : aligned_alloc(_Alignof(struct setup), size);
    if (!setup) {
        weft_http_router_destroy(router);
        errno_set(error ? error : ENOMEM);
        return NULL;
    }
    *setup = (struct setup){router, options, workers};
    for (int i = 0; i < workers; i++)
        setup->users[i].count = 1;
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
        server->tcp = weft_tcp_server_create(keep_alive_loop, server,
                                             &(struct weft_tcp_options){.name = "http"});
        if (server->tcp) {
            server->tcp->stack_advice = "set .stack_size in struct weft_http_options";
            install(server, setup);
            return server;
        }
    }
    int error = errno_get();
    free(server);
    free(setup);
    weft_http_router_destroy(router);
    errno_set(error);
    return NULL;
}

int weft_http_server_update_sized(weft_http_server *server, weft_http_router *router,
                                  const struct weft_http_options *given, size_t given_size)
{
    struct setup *setup = setup_create(router, given, given_size);
    if (!setup)
        return -1;
    install(server, setup);
    return 0;
}

int weft_http_server_listen(weft_http_server *server, const char *address, weft_address *bound)
{
    return weft_tcp_server_listen(server->tcp, address, bound);
}

int weft_http_server_listen_over(weft_http_server *server, const char *address,
                                 const struct weft_transport *transport, weft_address *bound)
{
    return weft_tcp_server_listen_over(server->tcp, address, transport, bound);
}

weft_io weft_http_server_dial(weft_http_server *server)
{
    return weft_tcp_server_dial(server->tcp);
}

int weft_http_server_shutdown(weft_http_server *server, weft_time grace)
{
    return weft_tcp_server_shutdown(server->tcp, grace);
}

void weft_http_server_destroy(weft_http_server *server)
{
    if (!server)
        return;
    if (!server->tcp->stopping)
        weft_tcp_server_shutdown(server->tcp, 0);
    install(server, NULL);
    weft_tcp_server_destroy(server->tcp);
    free(server);
}

void weft_http_server_stats_sized(const weft_http_server *server, struct weft_http_stats *out,
                                  size_t size, size_t connections_size)
{
    struct weft_http_stats stats = {.connections = weft_tcp_server_stats(server->tcp)};
    for (int i = 0; i < weft_worker_count(); i++) {
        stats.requests += server->parts[i].requests;
        for (int kind = 0; kind < 6; kind++)
            stats.responses[kind] += server->parts[i].responses[kind];
    }
    /* `connections` can grow too, and that moves the fields after it. So copy in two parts. */
    sized_write(out, connections_size, &stats.connections, sizeof stats.connections);
    sized_write((char *)out + connections_size, size - connections_size,
                (char *)&stats + sizeof stats.connections, sizeof stats - sizeof stats.connections);
}
