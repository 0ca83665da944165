/* One connection of a TCP server: call the handler, wait for input, call it again.
 *
 * A fiber is the cheapest way to wait in time, but not in memory. So a connection that has been
 * idle for a second dozes: its fiber ends, and with it go the buffers on its stack. A callback on
 * the socket starts a new one. */
#include "stream.h"
#include "tcp.h"

#include <stdlib.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>
#include <weft/internal/stack.h>

#define DOZE_AFTER WEFT_SECOND
#define LINGER_SILENCE WEFT_SECOND
#define LINGER_MAX (10 * WEFT_SECOND)

static void set_idle(weft_tcp_connection *connection, bool idle)
{
    count_by(&connection->shard->idle, idle - connection->idle);
    connection->idle = idle;
}

static void give_up_place(weft_tcp_server *server, struct shard *shard)
{
    shard->assigned--;
    if (server->admitted-- >= server->max_connections)
        weft_semaphore_post(server->room);
}

static void connection_close(weft_tcp_connection *connection)
{
    weft_waitgroup *connections = connection->server->connections;
    if (connection->destroy)
        connection->destroy(connection->data);
    session_close(connection->session, connection->idle);
    set_idle(connection, false);
    count_by(&connection->shard->open, -1);
    list_remove(&connection->link);
    weft_close(connection->io);
    give_up_place(connection->server, connection->shard);
    free(connection);
    weft_waitgroup_done(connections);
}

/* After a close the kernel goes on sending its queue, but drops it at the peer's next byte. So a
 * peer that is still taking the queue keeps its connection, unless that would hold up a shutdown.
 * Inlined, the buffer would lie between the frames that every request uses; see stream.h. */
NOT_INLINED static void linger(const weft_tcp_connection *connection, const weft_stream *stream)
{
    char discarded[STREAM_BUFFER];
    weft_time end = weft_after(LINGER_MAX);
    struct progress progress = stream_progress(stream);
    for (bool more = true; more;) {
        weft_scope silence = weft_timeout(LINGER_SILENCE);
        ssize_t got = weft_read(stream->io, discarded, sizeof discarded);
        weft_scope_end(silence);
        if (got == 0 || (got < 0 && errno != ETIMEDOUT) || weft_check() < 0)
            return;
        bool taking = stream->send_timeout != WEFT_FOREVER && !weft_tcp_stopping(connection) &&
                      !stream_is_stalled(stream, &progress) && progress.queued > 0;
        more = taking || (got > 0 && weft_now() < end);
    }
}

static void connection_main(void *arg);

static bool start_fiber(weft_tcp_connection *connection)
{
    const weft_tcp_server *server = connection->server;
    struct weft_fiber_options options = {
        .name = server->name,
        .stack_size = server->stack_size,
        .detached = true,
        .pinned = true,
        .worker = (int)(connection->shard - server->shards),
    };
    return weft_spawn_with(connection_main, connection, &options) != NULL;
}

static void end_doze(void *arg, int error)
{
    weft_tcp_connection *connection = arg;
    count_by(&connection->shard->dozing, -1);
    if (error || !start_fiber(connection))
        connection_close(connection);
}

enum idle_end { INPUT_CAME, DOZING, OVER };

static enum idle_end wait_for_input(weft_tcp_connection *connection, weft_stream *stream)
{
    if (stream_buffered(stream) > 0)
        return INPUT_CAME;
    if (weft_stream_flush(stream) < 0)
        return OVER;

    set_idle(connection, true);
    weft_time limit = weft_tcp_stopping(connection) ? LAST_CALL : connection->idle_timeout;
    weft_scope scope = weft_timeout(limit < DOZE_AFTER ? limit : DOZE_AFTER);
    ssize_t got = weft_stream_fill(stream);
    weft_scope_end(scope);
    bool timed_out = got < 0 && errno == ETIMEDOUT;
    /* On a busy worker the time can run out before this fiber gets to look. Input in the socket
     * would end a doze at once, but input inside a transport would not. */
    if (timed_out && (limit <= DOZE_AFTER || stream->session) && stream_peek_source(stream) > 0)
        got = weft_stream_fill(stream);
    if (got > 0) {
        set_idle(connection, false);
        return INPUT_CAME;
    }
    if (!timed_out || limit <= DOZE_AFTER)
        return OVER;

    weft_time deadline = limit == WEFT_FOREVER ? limit : weft_after(limit - DOZE_AFTER);
    if (weft_when_ready(connection->io, POLLIN, deadline, end_doze, connection) < 0)
        return OVER;
    count_by(&connection->shard->dozing, 1);
    if (connection->shard->dozing == connection->shard->open)
        stack_pool_trim(); /* a second with nothing to do: the warm stacks can go too */
    return DOZING;
}

/* Returns true if the connection dozes, and false if it is to be closed. */
static bool serve(weft_tcp_connection *connection, weft_stream *stream)
{
    const weft_tcp_server *server = connection->server;
    enum idle_end state = connection->idle ? wait_for_input(connection, stream) : INPUT_CAME;
    while (state == INPUT_CAME) {
        enum weft_tcp_next next = server->handler(connection, stream, server->arg);
        connection->awake->on_shutdown = NULL;
        if (next == WEFT_TCP_AGAIN) {
            state = wait_for_input(connection, stream);
            continue;
        }
        if (next == WEFT_TCP_RESET || stream_finish(stream) < 0) {
            struct linger at_once = {.l_onoff = 1};
            setsockopt(weft_io_fd(connection->io), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
        } else if (next == WEFT_TCP_LINGER) {
            linger(connection, stream);
        }
        break;
    }
    return state == DOZING;
}

/* Returns whether the connection can be served. Until the client's first byte it counts as idle, so
 * that a silent client does not hold up a shutdown. */
static bool shake_hands(weft_tcp_connection *connection)
{
    if (!connection->transport || connection->session)
        return true;
    weft_scope scope = weft_timeout(connection->server->handshake_timeout);
    set_idle(connection, true);
    weft_scope silence = weft_timeout(weft_tcp_stopping(connection) ? LAST_CALL : WEFT_FOREVER);
    bool has_input =
        weft_wait_fd(weft_io_fd(connection->io), POLLIN) > 0 || socket_peek(connection->io) > 0;
    weft_scope_end(silence);
    set_idle(connection, false);
    if (has_input)
        connection->session = session_open(connection->transport, connection->io, NULL);
    weft_scope_end(scope);
    return connection->session != NULL;
}

static void connection_main(void *arg)
{
    weft_tcp_connection *connection = arg;
    if (list_is_empty(&connection->link)) {
        list_append(&connection->shard->connections, &connection->link);
        count_by(&connection->shard->open, 1);
    }
    weft_stream stream;
    stream_init(&stream, connection->io);
    stream_send_on_park(&stream);

    struct awake awake = {.fiber = weft_self()};
    connection->awake = &awake;
    awake.fiber->stack_advice = connection->server->stack_advice;
    bool ready = !connection->server->cut_off && shake_hands(connection);
    stream.session = connection->session;
    bool dozing = ready && serve(connection, &stream);
    connection->awake = NULL;

    stream_release(&stream);
    if (!dozing)
        connection_close(connection);
}

/* A connection counts as load unless it dozes, and counts twice while its handler runs. Workers
 * with equal loads take turns. */
static struct shard *least_busy_shard(weft_tcp_server *server)
{
    uint64_t turn = server->accepted++;
    struct shard *best = NULL;
    int64_t least = 0;
    for (int i = 0; i < server->shard_count; i++) {
        struct shard *shard = &server->shards[(turn + i) % server->shard_count];
        int64_t load = (int64_t)(shard->assigned - shard->dozing + shard->open - shard->idle);
        if (!best || load < least) {
            best = shard;
            least = load;
        }
    }
    return best;
}

int connection_open(weft_tcp_server *server, weft_io io, const weft_address *peer,
                    const struct weft_transport *transport)
{
    struct shard *shard = least_busy_shard(server);
    shard->assigned++;
    weft_tcp_connection *connection = malloc(sizeof *connection);
    if (connection) {
        *connection = (weft_tcp_connection){
            .server = server,
            .shard = shard,
            .io = io,
            .transport = transport,
            .idle_timeout = WEFT_FOREVER,
        };
        memcpy(&connection->peer, &peer->storage, sizeof connection->peer);
        list_init(&connection->link);
        weft_waitgroup_add(server->connections, 1);
        if (start_fiber(connection))
            return 0;
        weft_waitgroup_done(server->connections);
        free(connection);
    }
    weft_close(io);
    give_up_place(server, shard);
    return errno_result(ENOMEM);
}

void connection_notify(weft_tcp_connection *connection)
{
    struct awake *awake = connection->awake;
    void (*fn)(void *) = awake ? awake->on_shutdown : NULL;
    if (fn) {
        awake->on_shutdown = NULL;
        fn(awake->on_shutdown_arg);
    }
}

/* Its wait ends as if the peer had closed. One whose next request has arrived is not idle, even if
 * its fiber has yet to see that. */
void connection_close_if_idle(weft_tcp_connection *connection)
{
    if (connection->idle && socket_peek(connection->io) <= 0)
        shutdown(weft_io_fd(connection->io), SHUT_RD);
}

void connection_cut_off(weft_tcp_connection *connection)
{
    if (connection->awake)
        weft_cancel(connection->awake->fiber);
    else
        shutdown(weft_io_fd(connection->io), SHUT_RD);
}

void weft_tcp_peer(const weft_tcp_connection *connection, weft_address *address)
{
    int family = connection->peer.sin6_family;
    if (family == AF_UNIX && weft_address_peer(address, connection->io) == 0)
        return;
    *address = (weft_address){.size = family == AF_INET ? sizeof(struct sockaddr_in)
                                                        : sizeof connection->peer};
    memcpy(&address->storage, &connection->peer, address->size);
}

void weft_tcp_set_idle_timeout(weft_tcp_connection *connection, weft_time timeout)
{
    connection->idle_timeout = timeout;
}

void weft_tcp_set_data(weft_tcp_connection *connection, void *data, void (*destroy)(void *))
{
    connection->data = data;
    connection->destroy = destroy;
}

void *weft_tcp_data(const weft_tcp_connection *connection)
{
    return connection->data;
}

bool weft_tcp_stopping(const weft_tcp_connection *connection)
{
    return connection->server->stopping;
}

void weft_tcp_on_shutdown(weft_tcp_connection *connection, void (*fn)(void *), void *arg)
{
    if (!connection->awake) /* no handler is running, as when `destroy` withdraws the call */
        return;
    connection->awake->on_shutdown = fn;
    connection->awake->on_shutdown_arg = arg;
    if (weft_tcp_stopping(connection))
        connection_notify(connection);
}
