/* What the two halves of the RPC server share. A session is the server's state for one connection.
 * server.c reads its frames, and jobs.c runs its calls. */
#pragma once

#include "link.h"
#include "queue.h"

#include <weft/group.h>

struct method {
    const char *name;
    size_t name_size;
    weft_rpc_handler *handler;
    void *arg;
    _Atomic int64_t duration, reply_size; /* averages of its recent calls; 0 before the first */
};

/* The bytes that one session holds, or all of a server's sessions together. */
enum memory_use { REQUESTS, ANSWERS };
struct memory {
    _Atomic int64_t used[2];
    int64_t limit;
};

struct weft_rpc_server {
    struct weft_rpc_server_options options;
    void *methods; /* a tree of <search.h>; fixed once it listens, so it is read with no lock */
    bool listening;
    struct weft_tcp_server *tcp;
    struct memory memory;
};

struct session {
    weft_rpc_server *server;
    struct rpc_link link;
    int worker; /* the one that reads and writes the link */
    weft_group *fibers;

    /* Under the link's mutex. */
    struct rpc_queue waiting;
    void *requests; /* the jobs that a caller waits for, in a tree of <search.h> */
    int starting;   /* fibers that are spawned, and have not yet taken a job */
    int running;
    struct memory memory;
    int64_t reserved; /* of that memory, for the frame that is being read */
    bool reader_waits;
    weft_cond *memory_freed;
};

/* The link's mutex must be held for all of these. */

/* Waits until the session may hold a frame with a body of `size` bytes, and counts them. It
 * does nothing if they are counted already. */
int session_reserve(struct session *session, size_t size);

/* Acts on that frame. `method` is the one that it names, or NULL. */
void session_take_frame(struct session *session, const struct rpc_frame *frame,
                        struct method *method);

/* Gives fibers to the waiting calls, as far as the limits allow. */
void session_start_jobs(struct session *session);

/* The link's `sent` function. */
void session_sent(struct rpc_link *link, size_t size);

/* Once the link is stopped: cancels the requests, and lets the notifications run on. */
void session_end(struct session *session);
