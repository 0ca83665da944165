/* The RPC client. A peer is one of its servers. Each has a fiber, the keeper, that connects, reads
 * answers until the connection ends, and connects again. One mutex guards the client, its peers and
 * their links.
 *
 * A caller picks a peer that is up, counts itself as a user, queues its request and waits in the
 * peer's table. The call lives on the caller's stack. Whoever ends it (an answer, a lost
 * connection, the caller giving up) takes it out of the table, so a late answer finds nothing. The
 * keeper frees a link only when its users have gone.
 *
 * While the link is full, callers wait in a queue. Only the next one is woken, and it wakes the one
 * after it. Waking them all for room that fits a few would take quadratic time.
 *
 * A request that was never queued may try another peer. One that was is never sent again.
 */
#include "link.h"
#include "queue.h"

#include <search.h>
#include <string.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/log.h>
#include <weft/socket.h>

WEFT_LOGGER(logger, "rpc.client");

enum { LINK_FULL = 256 << 10 }; /* unsent bytes */

struct call {
    uint64_t id; /* first, for rpc_compare_ids */
    struct rpc_waiter waiter;
    weft_bytes *reply;
    weft_cond *changed; /* the link has room, or the call has ended */
    bool ended;
    int error, code;
};

enum peer_state {
    PEER_NEW, /* its first attempt is under way, which is worth waiting for */
    PEER_UP,
    PEER_LEAVING, /* takes no more calls, and closes after the last */
    PEER_DOWN,
};

struct peer {
    weft_rpc_client *client;
    char *address;
    weft_fiber *keeper;
    enum peer_state state;
    struct rpc_link link;
    int users;
    uint64_t last_id;
    struct rpc_queue senders;
    void *calls; /* the table of calls, by id: a tree of <search.h> */
};

struct weft_rpc_client {
    struct weft_rpc_client_options options;
    weft_mutex *mutex;
    weft_cond *changed; /* a peer came up or went down, or lost its last user while down */
    bool closing;
    int count, turn;
    struct peer peers[];
};

static void end_call(struct peer *peer, struct call *call, int error)
{
    call->ended = true;
    call->error = error;
    tdelete(call, &peer->calls, rpc_compare_ids);
    weft_cond_signal(call->changed);
}

static void deliver(struct peer *peer, const struct rpc_frame *frame)
{
    struct call **found = tfind(&frame->id, &peer->calls, rpc_compare_ids);
    if (!found)
        return;
    struct call *call = *found;
    call->code = (int)frame->code;
    int error = call->code == 0 ? 0 : call->code == WEFT_RPC_EXPIRED ? ETIMEDOUT : EREMOTE;
    if (call->reply) {
        weft_bytes_clear(call->reply);
        if (weft_bytes_put(call->reply, frame->payload, frame->payload_size) < 0)
            error = ENOMEM;
    }
    end_call(peer, call, error);
}

static bool is_full(const struct peer *peer)
{
    return peer->link.unsent >= LINK_FULL && !peer->link.error;
}

static void wake_sender(struct peer *peer)
{
    if (peer->senders.count > 0 && !is_full(peer))
        weft_cond_signal(
            container_of(rpc_queue_next(&peer->senders), struct call, waiter)->changed);
}

static void link_sent(struct rpc_link *link, size_t size)
{
    (void)size;
    wake_sender(container_of(link, struct peer, link));
}

static void leave(struct peer *peer)
{
    peer->state = PEER_LEAVING;
    if (peer->users == 0)
        rpc_link_finish(&peer->link);
}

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
    while (rpc_link_receive(&peer->link, &frame) == 0) {
        weft_mutex_lock(client->mutex);
        if (frame.type == RPC_RESPONSE || frame.type == RPC_ERROR)
            deliver(peer, &frame);
        else if (frame.type == RPC_GOODBYE)
            leave(peer);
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
    while (peer->calls)
        end_call(peer, *(struct call **)peer->calls, ECONNRESET);
    wake_sender(peer);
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
                                   .sent = link_sent};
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

/* Finds the peer with the fewest users; equals take turns. The mutex is held. */
static struct peer *pick_peer(weft_rpc_client *client)
{
    for (;;) {
        struct peer *best = NULL;
        bool worth_waiting = client->options.wait_for_server;
        for (int i = 0; i < client->count; i++) {
            struct peer *peer = &client->peers[(client->turn + i) % client->count];
            worth_waiting |= peer->state == PEER_NEW;
            if (peer->state == PEER_UP && !peer->link.error && (!best || peer->users < best->users))
                best = peer;
        }
        if (best) {
            client->turn = (int)(best - client->peers) + 1;
            return best;
        }
        if (!worth_waiting)
            errno_set(ENOTCONN);
        if (!worth_waiting || weft_cond_wait(client->changed, client->mutex) < 0)
            return NULL;
    }
}

/* The mutex is held in the next three, and each returns an error number, or 0. */

static int wait_for_room(struct peer *peer, struct call *call)
{
    if (peer->senders.count == 0 && !is_full(peer))
        return 0;
    call->waiter = (struct rpc_waiter){.since = weft_now(), .deadline = weft_current_deadline()};
    rpc_queue_add(&peer->senders, &call->waiter);
    int result;
    do
        result = weft_cond_wait(call->changed, peer->client->mutex);
    while (result == 0 && is_full(peer));
    rpc_queue_remove(&peer->senders, &call->waiter);
    return result < 0 || weft_check() < 0 ? errno_get() : 0;
}

/* Queues a request, and waits for its answer. */
static int ask(struct peer *peer, struct rpc_frame *frame, struct call *call)
{
    weft_time deadline = weft_current_deadline();
    frame->micros = deadline == WEFT_FOREVER ? 0 : rpc_micros(deadline - weft_now());
    frame->id = call->id = ++peer->last_id;
    call->ended = false;
    if (!tsearch(call, &peer->calls, rpc_compare_ids))
        end_call(peer, call, ENOMEM);
    else if (rpc_link_send(&peer->link, frame) < 0)
        end_call(peer, call, errno_get());
    wake_sender(peer);

    while (!call->ended) {
        if (weft_cond_wait(call->changed, peer->client->mutex) < 0 && !call->ended) {
            end_call(peer, call, errno_get());
            /* This skips the wait for room, but there is at most one for each request. */
            int type = call->error == ETIMEDOUT ? RPC_TIMED_OUT : RPC_CANCEL;
            rpc_link_send(&peer->link, &(struct rpc_frame){.type = type, .id = call->id});
        }
    }
    return call->error;
}

static int use_peer(struct peer *peer, struct rpc_frame *frame, struct call *call)
{
    peer->users++;
    int error = wait_for_room(peer, call);
    if (!error && frame->type == RPC_REQUEST)
        error = ask(peer, frame, call);
    else if (!error && rpc_link_send(&peer->link, frame) < 0)
        error = errno_get();
    wake_sender(peer);
    peer->users--;
    if (peer->state == PEER_LEAVING)
        leave(peer);
    else if (peer->state == PEER_DOWN && peer->users == 0)
        weft_cond_broadcast(peer->client->changed);
    return error;
}

static int submit(weft_rpc_client *client, int type, const char *method, const weft_bytes *request,
                  struct call *call)
{
    struct rpc_frame frame = {
        .type = type,
        .method = method,
        .method_size = strlen(method),
        .payload = request ? weft_bytes_data(request) : NULL,
        .payload_size = request ? weft_bytes_size(request) : 0,
    };
    if (frame.method_size == 0 || frame.method_size > WEFT_RPC_METHOD_MAX)
        return EINVAL;
    if (frame.payload_size > WEFT_RPC_PAYLOAD_MAX)
        return EMSGSIZE;
    if (weft_check() < 0)
        return errno_get();
    call->changed = weft_cond_create();
    if (!call->changed)
        return ENOMEM;
    int error;
    struct peer *peer;
    weft_mutex_lock(client->mutex);
    do {
        peer = pick_peer(client);
        error = peer ? use_peer(peer, &frame, call) : errno_get();
    } while (peer && error == ENOTCONN);
    weft_mutex_unlock(client->mutex);
    weft_cond_destroy(call->changed);
    return error;
}

int weft_rpc_call(weft_rpc_client *client, const char *method, const weft_bytes *request,
                  weft_bytes *reply, int *code)
{
    struct call call = {.reply = reply};
    int error = submit(client, RPC_REQUEST, method, request, &call);
    if (code)
        *code = call.code;
    return errno_result(error);
}

int weft_rpc_notify(weft_rpc_client *client, const char *method, const weft_bytes *request)
{
    return errno_result(submit(client, RPC_NOTIFY, method, request, &(struct call){0}));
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
            leave(peer);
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
