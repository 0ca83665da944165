/* What the two files of the RPC client share. A peer is one of its servers. client.c keeps each
 * peer connected, and call.c makes the calls. One mutex guards the client, its peers and their
 * links. */
#pragma once

#include "link.h"
#include "queue.h"
#include "table.h"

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
    struct rpc_table calls;
};

struct weft_rpc_client {
    struct weft_rpc_client_options options;
    weft_mutex *mutex;
    weft_cond *changed; /* a peer came up or went down, or lost its last user while down */
    bool closing;
    int count, turn;
    struct peer peers[];
};

/* call.c. The mutex is held. */
void peer_deliver(struct peer *peer, const struct rpc_frame *frame);
void peer_fail_calls(struct peer *peer);
void peer_leave(struct peer *peer);
void peer_link_sent(struct rpc_link *link, size_t size);
