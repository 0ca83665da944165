/* One call, from the client's side.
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
#include "client.h"

#include <string.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>

enum { LINK_FULL = 256 << 10 }; /* unsent bytes */

struct call {
    struct rpc_entry entry;
    struct rpc_waiter waiter;
    weft_bytes *reply;
    weft_cond *changed; /* the link has room, or the call has ended */
    bool ended;
    int error, code;
};

static void end_call(struct peer *peer, struct call *call, int error)
{
    call->ended = true;
    call->error = error;
    rpc_table_remove(&peer->calls, &call->entry);
    weft_cond_signal(call->changed);
}

void peer_deliver(struct peer *peer, const struct rpc_frame *frame)
{
    struct rpc_entry *found = rpc_table_find(&peer->calls, frame->id);
    if (!found)
        return;
    struct call *call = container_of(found, struct call, entry);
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

void peer_fail_calls(struct peer *peer)
{
    for (size_t i = 0; i < peer->calls.size; i++)
        for (struct rpc_entry *entry; (entry = LIST_FIRST(&peer->calls.buckets[i]));)
            end_call(peer, container_of(entry, struct call, entry), ECONNRESET);
    wake_sender(peer);
}

void peer_link_sent(struct rpc_link *link, size_t size)
{
    (void)size;
    wake_sender(container_of(link, struct peer, link));
}

void peer_leave(struct peer *peer)
{
    peer->state = PEER_LEAVING;
    if (peer->users == 0)
        rpc_link_finish(&peer->link);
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
    frame->id = call->entry.id = ++peer->last_id;
    call->ended = false;
    if (rpc_table_add(&peer->calls, &call->entry) < 0)
        return ENOMEM;
    if (rpc_link_send(&peer->link, frame) < 0)
        end_call(peer, call, errno_get());
    wake_sender(peer);

    while (!call->ended) {
        if (weft_cond_wait(call->changed, peer->client->mutex) < 0 && !call->ended) {
            end_call(peer, call, errno_get());
            /* This skips the wait for room, but there is at most one for each request. */
            int type = call->error == ETIMEDOUT ? RPC_TIMED_OUT : RPC_CANCEL;
            rpc_link_send(&peer->link, &(struct rpc_frame){.type = type, .id = frame->id});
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
        peer_leave(peer);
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
