/* A server for any protocol over TCP or Unix sockets. It accepts connections, gives each to the
 * least busy worker, and calls a handler for it on a fiber of its own. Make these calls on fibers.
 */
#pragma once

#include <stdbool.h>
#include <weft/address.h>
#include <weft/transport.h>

WEFT_API_BEGIN

typedef struct weft_tcp_server weft_tcp_server;
typedef struct weft_tcp_connection weft_tcp_connection;

/* What a handler wants next. All but WEFT_TCP_RESET flush the stream first. A close ends the output
 * even if the handler has kept a copy of the descriptor. */
enum weft_tcp_next {
    WEFT_TCP_CLOSE,
    /* Closing with input unread resets the connection, and the peer may then lose what was sent
     * last. So this stops sending, and discards input before it closes: until the peer closes, is
     * silent for 1 s, or 10 s have passed. If the stream has a send timeout, it also waits for a
     * peer that is still taking the output, unless the server is shutting down. */
    WEFT_TCP_LINGER,
    WEFT_TCP_RESET, /* close so that the peer sees an error */
    /* Call the handler again when there is input. Meanwhile the connection is idle: it soon gives
     * back its fiber and buffers, and is closed by its idle timeout, the peer or a shutdown. */
    WEFT_TCP_AGAIN,
};

/* Called when a connection is accepted, and after each WEFT_TCP_AGAIN, always on the same worker.
 * The stream is the server's, and lasts until the handler returns. Unless it is made duplex, it
 * also sends its buffered output whenever the handler waits for anything else. */
typedef enum weft_tcp_next weft_tcp_handler(weft_tcp_connection *connection, weft_stream *stream,
                                            void *arg);

/* Zero is the default for every field. */
struct weft_tcp_options {
    const char *name;  /* of the connections' fibers: "tcp"; copied */
    size_t stack_size; /* of those fibers; the stream's first buffers take 5 KiB of it */
    /* Further clients wait in the listeners' queues. By default only descriptors limit them. */
    size_t max_connections;
};

/* Makes a server that does not listen yet. `options` may be NULL. Errors: EINVAL, ENOMEM. */
WEFT_SIZED weft_tcp_server *weft_tcp_server_create(weft_tcp_handler *handler, void *arg,
                                                   const struct weft_tcp_options *options);

/* Starts accepting on one more address, and stores the one that it got in `bound` unless that is
 * NULL. If the server runs out of descriptors or memory, it logs that, and leaves new clients
 * queued until it has enough again.
 * Errors: those of weft_listen, ENOMEM, ESHUTDOWN. */
int weft_tcp_server_listen(weft_tcp_server *server, const char *address, weft_address *bound);

/* The same over a transport, or over none if it is NULL. The handler is first called after the
 * handshake. A client whose handshake fails, or takes more than 10 s, is closed. */
int weft_tcp_server_listen_over(weft_tcp_server *server, const char *address,
                                const struct weft_transport *transport, weft_address *bound);

/* For tests: connects to the server through a pair of Unix sockets, so it needs no listener, and
 * max_connections does not limit it. Do not call it while another fiber begins a shutdown.
 * Errors: ECONNREFUSED (the server has stopped), ENOMEM, and those of socketpair. */
weft_io weft_tcp_server_dial(weft_tcp_server *server);

/* Stops listening, closes idle connections and waits for the others to end. `grace` is how long
 * they may take, and is 0.2 s at least. After that their fibers are cancelled and waited for, and
 * the call fails with ETIMEDOUT. The caller's deadline or cancellation does not end the wait. A
 * handler must not call it. */
int weft_tcp_server_shutdown(weft_tcp_server *server, weft_time grace);

/* Shuts the server down with a grace of 0, if it still runs, and frees it. NULL is ignored. */
void weft_tcp_server_destroy(weft_tcp_server *server);

struct weft_tcp_stats {
    uint64_t accepted; /* since the server was made */
    uint64_t open;
    uint64_t idle;   /* of the open ones: waiting after WEFT_TCP_AGAIN */
    uint64_t dozing; /* of the idle ones: without a fiber or buffers */
};

/* Any thread may call it. The counts are read one by one while the server runs. */
WEFT_SIZED struct weft_tcp_stats weft_tcp_server_stats(const weft_tcp_server *server);

void weft_tcp_peer(const weft_tcp_connection *connection, weft_address *address);

/* How long the connection may stay idle without a break. At first it is WEFT_FOREVER. */
void weft_tcp_set_idle_timeout(weft_tcp_connection *connection, weft_time timeout);

/* State that lasts between calls of the handler. `destroy`, unless NULL, gets it at the close. */
void weft_tcp_set_data(weft_tcp_connection *connection, void *data, void (*destroy)(void *));
void *weft_tcp_data(const weft_tcp_connection *connection);

/* Whether a shutdown has begun. */
bool weft_tcp_stopping(const weft_tcp_connection *connection);

/* For a handler that runs long: calls fn(arg) when a shutdown begins, or now if one has. It runs on
 * a fiber, perhaps not the handler's, and must not wait; weft_cancel and weft_channel_close suit
 * it. A NULL `fn` withdraws the call, as does the handler's return. If `arg` is on the handler's
 * stack, withdraw it before returning. */
void weft_tcp_on_shutdown(weft_tcp_connection *connection, void (*fn)(void *), void *arg);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

weft_tcp_server *weft_tcp_server_create_sized(weft_tcp_handler *handler, void *arg,
                                              const struct weft_tcp_options *options, size_t size);
WEFT_SIZED weft_tcp_server *weft_tcp_server_create(weft_tcp_handler *handler, void *arg,
                                                   const struct weft_tcp_options *options)
{
    return weft_tcp_server_create_sized(handler, arg, options, sizeof *options);
}

void weft_tcp_server_stats_sized(const weft_tcp_server *server, struct weft_tcp_stats *stats,
                                 size_t size);
WEFT_SIZED struct weft_tcp_stats weft_tcp_server_stats(const weft_tcp_server *server)
{
    struct weft_tcp_stats stats;
    weft_tcp_server_stats_sized(server, &stats, sizeof stats);
    return stats;
}

WEFT_API_END
