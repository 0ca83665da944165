/* What the TCP server and its connections share.
 *
 * A connection never leaves its worker, and only fibers of that worker touch it. So it needs no
 * lock. A shutdown, which concerns them all, sends a fiber to each worker. */
#pragma once

#include <netinet/in.h>
#include <stdatomic.h>
#include <weft/fiber.h>
#include <weft/internal/list.h>
#include <weft/sync.h>
#include <weft/tcp_server.h>

/* After a shutdown begins, how long an idle connection is given. A client in the middle of a run of
 * requests sends its next one within this time, and is told to stop in the answer. */
#define LAST_CALL (100 * WEFT_MS)

/* The pause after running out of descriptors or memory. */
#define RETRY_AFTER (50 * WEFT_MS)

/* One worker's part of a server. Only that worker writes to it, except for `assigned`. */
struct shard {
    _Alignas(64) struct list connections;
    _Atomic uint64_t open, idle, dozing;
    _Atomic uint64_t assigned; /* the open ones, and those whose fiber has yet to start */
};

/* With one writer, a counter needs no locked instruction. */
static inline void count_by(_Atomic uint64_t *counter, int amount)
{
    atomic_store_explicit(counter, *counter + amount, memory_order_relaxed);
}

struct weft_tcp_server {
    weft_tcp_handler *handler;
    void *arg;
    char name[WEFT_NAME_MAX + 1];
    atomic_size_t stack_size;
    const char *stack_advice; /* for the fibers; see struct weft_fiber */
    _Atomic weft_time handshake_timeout;

    struct list listeners;
    _Atomic uint64_t accepted;
    atomic_size_t admitted, max_connections;
    weft_semaphore *room; /* posted when a connection of a full server closes */
    weft_waitgroup *connections;
    atomic_bool stopping, cut_off;
    int shard_count;
    struct shard shards[];
};

/* What a connection needs only while it has a fiber. It is on that fiber's stack. */
struct awake {
    weft_fiber *fiber;
    void (*on_shutdown)(void *);
    void *on_shutdown_arg;
};

struct weft_tcp_connection {
    struct list link; /* in its shard, once its first fiber has started */
    weft_tcp_server *server;
    struct shard *shard;
    weft_io io;
    const struct weft_transport *transport; /* or NULL */
    struct session *session;                /* NULL until the transport's handshake is done */
    struct sockaddr_in6 peer;               /* room for either kind of IP address */
    bool idle;
    struct awake *awake; /* NULL while it dozes */
    weft_time idle_timeout;
    void *data;
    void (*destroy)(void *);
};

/* Serves an accepted socket that has been counted in `admitted`. On failure (ENOMEM) it closes the
 * socket and takes it out of the count. */
int connection_open(weft_tcp_server *server, weft_io io, const weft_address *peer,
                    const struct weft_transport *transport);

/* The first step of a shutdown. It returns when the clients in the listeners' queues have been
 * accepted, and the listeners are closed. */
void stop_listening(weft_tcp_server *server);

/* The later steps, each called on the connection's worker. */
void connection_notify(weft_tcp_connection *connection);
void connection_close_if_idle(weft_tcp_connection *connection);
void connection_cut_off(weft_tcp_connection *connection);
