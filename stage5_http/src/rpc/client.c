/* The client's connections. Each peer has a fiber, the keeper, that connects, reads answers until
 * the connection ends, and connects again. */
#include "client.h"

#include <string.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/log.h>
#include <weft/socket.h>

WEFT_LOGGER(logger, "rpc.client");

/* Returns the error that ended the connection. */
static int read_answers(struct peer *peer)
{
    weft_rpc_client *client = peer->client;
    weft_mutex_lock(client->mutex);
    peer->state = PEER_UP;
    weft_cond_broadcast(client->changed);
    weft_mutex_unlock(client->mutex);
    weft_log_debug(logger, "connected to %s", peer->address);

    struct rpc_frame frame;
    while (rpc_link_receive(&peer->link, &frame, RPC_BODY_MAX) == 0) {
        weft_mutex_lock(client->mutex);
        if (frame.type == RPC_RESPONSE || frame.type == RPC_ERROR)
            peer_deliver(peer, &frame);
        else if (frame.type == RPC_GOODBYE)
            peer_leave(peer);
        weft_mutex_unlock(client->mutex);
    }
    return errno_get();
}

/* Fails the peer's calls, and waits for their fibers to let go of its link. */
static void mark_down(struct peer *peer, int error)
{
    weft_rpc_client *client = peer->client;
    weft_scope scope = weft_shield();
    weft_mutex_lock(client->mutex);
    /* Only the keeper makes a peer down, so an outage is logged once, not at every attempt. */
    bool expected = client->closing || peer->state == PEER_DOWN ||
                    (peer->state == PEER_LEAVING && peer->users == 0);
    weft_log(logger, expected ? WEFT_LOG_DEBUG : WEFT_LOG_WARN, "%s is down: %s", peer->address,
             error == ESHUTDOWN ? "it closed the connection" : strerror(error));
    peer->state = PEER_DOWN;
    peer_fail_calls(peer);
    weft_cond_broadcast(client->changed);
    while (peer->users > 0)
        weft_cond_wait(client->changed, client->mutex);
    weft_mutex_unlock(client->mutex);
    weft_scope_end(scope);
}

/* The life of one connection. Returns whether the peer came up. */
static bool connect_once(struct peer *peer)
{
    weft_rpc_client *client = peer->client;
    weft_scope scope = weft_timeout(client->options.silence);
    weft_io io = weft_dial(peer->address);
    weft_scope_end(scope);
    weft_stream *stream = io < 0 ? NULL : weft_stream_open(io);
    if (!stream) {
        mark_down(peer, errno_get());
        if (io >= 0)
            weft_close(io);
        return false;
    }
    peer->link = (struct rpc_link){.stream = stream,
                                   .mutex = client->mutex,
                                   .silence = client->options.silence,
                                   .sent = peer_link_sent};
    bool opened = rpc_link_open(&peer->link) == 0;
    int error = opened ? read_answers(peer) : errno_get();
    mark_down(peer, rpc_link_stop(&peer->link, error));
    rpc_link_free(&peer->link);
    weft_stream_close(stream);
    return opened;
}

static void run_keeper(void *arg)
{
    struct peer *peer = arg;
    weft_rpc_client *client = peer->client;
    weft_time pause = client->options.backoff_min, longest = client->options.backoff_max;
    for (;;) {
        if (connect_once(peer))
            pause = client->options.backoff_min;
        weft_mutex_lock(client->mutex);
        bool closing = client->closing;
        weft_mutex_unlock(client->mutex);
        /* Up to half is taken off, by the clock's low digits, so that clients that lost a server
         * together do not all come back together. */
        if (closing || weft_sleep(pause - weft_now() % (pause / 2 + 1)) < 0)
            return;
        pause = pause > longest / 2 ? longest : pause * 2;
    }
}

static int add_peer(weft_rpc_client *client, const char *address)
{
    struct peer *peer = &client->peers[client->count];
    peer->client = client;
    rpc_queue_init(&peer->senders);
    peer->address = strdup(address);
    /* The callers are most likely on this worker. On another, each call would wake two threads. */
    int here = weft_worker_index();
    struct weft_fiber_options options = {
        .name = "rpc keeper", .pinned = here >= 0, .worker = here >= 0 ? here : 0};
    peer->keeper = peer->address ? weft_spawn_with(run_keeper, peer, &options) : NULL;
    if (!peer->keeper) {
        free(peer->address);
        return -1;
    }
    client->count++;
    return 0;
}

weft_rpc_client *weft_rpc_client_create_sized(const char *const *addresses, int count,
                                              const struct weft_rpc_client_options *given,
                                              size_t given_size)
{
    struct weft_rpc_client_options set;
    if (sized_read(&set, sizeof set, given, given_size) < 0)
        return NULL;
    if (!set.silence)
        set.silence = RPC_DEFAULT_SILENCE;
    if (!set.backoff_max)
        set.backoff_max = 5 * WEFT_SECOND;
    if (!set.backoff_min)
        set.backoff_min = set.backoff_max < 50 * WEFT_MS ? set.backoff_max : 50 * WEFT_MS;
    if (count < 1 || count > WEFT_RPC_SERVERS_MAX || set.silence < 0 || set.backoff_min < 0 ||
        set.backoff_max < 0) {
        errno_set(EINVAL);
        return NULL;
    }
    if (set.backoff_max < set.backoff_min)
        set.backoff_max = set.backoff_min;

    weft_rpc_client *client = calloc(1, sizeof *client + count * sizeof(struct peer));
    if (!client)
        return NULL;
    client->options = set;
    client->mutex = weft_mutex_create();
    client->changed = weft_cond_create();
    bool ok = client->mutex && client->changed;
    for (int i = 0; ok && i < count; i++)
        ok = add_peer(client, addresses[i]) == 0;
    if (ok)
        return client;
    weft_rpc_client_destroy(client);
    errno_set(ENOMEM);
    return NULL;
}

/* A peer that is up closes in good order. Closing at once, with a heartbeat unread, would reset
 * the connection, and the server could lose the last notifications. */
static void stop_keepers(weft_rpc_client *client)
{
    weft_mutex_lock(client->mutex);
    client->closing = true;
    for (int i = 0; i < client->count; i++) {
        struct peer *peer = &client->peers[i];
        if (peer->users > 0)
            panic("weft_rpc_client_destroy while a call is under way");
        if (peer->state == PEER_UP || peer->state == PEER_LEAVING)
            peer_leave(peer);
        else
            weft_cancel(peer->keeper);
    }
    weft_mutex_unlock(client->mutex);

    weft_scope shield = weft_shield();
    weft_time deadline = weft_after(client->options.silence);
    for (int i = 0; i < client->count; i++) {
        weft_scope scope = weft_deadline(deadline);
        int joined = weft_join(client->peers[i].keeper);
        weft_scope_end(scope);
        if (joined < 0) {
            weft_cancel(client->peers[i].keeper);
            weft_join(client->peers[i].keeper);
        }
        free(client->peers[i].address);
        free(client->peers[i].calls.buckets);
    }
    weft_scope_end(shield);
}

void weft_rpc_client_destroy(weft_rpc_client *client)
{
    if (!client)
        return;
    if (client->count > 0)
        stop_keepers(client);
    weft_cond_destroy(client->changed);
    weft_mutex_destroy(client->mutex);
    free(client);
}
