/* What the files of the RPC server share. A session is the server's state for one connection.
 * A file calls only those above it in this list.
 *
 *   memory.c   what a session may hold, and queueing its answers
 *   jobs.c     running its calls
 *   server.c   the methods, and reading each connection
 */
#pragma once

#include "link.h"
#include "queue.h"
#include "table.h"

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
    struct turn {
        weft_mutex *mutex;
        int waiting; /* fibers */
        weft_time polled;
    } turns[WEFT_WORKERS_MAX]; /* see run_slow_job; only its own worker uses each */
};

struct session {
    weft_rpc_server *server;
    struct rpc_link link;
    int worker; /* the one that reads and writes the link */
    weft_group *fibers;

    /* Under the link's mutex. */
    struct rpc_queue waiting;
    struct rpc_table requests; /* the jobs that a caller waits for */
    int starting;              /* fibers that are spawned, and have not yet taken a job */
    int running;
    struct memory memory;
    int64_t reserved; /* of that memory, for the frame that is being read */
    int memory_waiters;
    weft_cond *memory_freed;
};

/* The link's mutex must be held for all of these, except the first. */

/* memory.c. Raises the bytes that are `counted` for a large answer to its true size, or fails with
 * ENOBUFS. */
int session_count_answer(struct session *session, int64_t size, int64_t *counted);

void session_count(struct session *session, enum memory_use use, int64_t change);
bool session_may_run(const struct session *session, const struct method *method);

/* Waits until the session has freed memory, but only for a short time (ETIMEDOUT). */
int session_wait_for_memory(struct session *session);

/* Raises `reserved` for a frame of this body size, of which `arrived` bytes are here. False if the
 * reader must wait. */
bool session_reserve(struct session *session, size_t size, size_t arrived);

/* If `code` is not 0, the answer is an error, and its payload is the message. */
void session_answer(struct session *session, uint64_t id, int code, const void *payload,
                    size_t size);
void session_send(struct session *session, const struct rpc_frame *frame);

/* jobs.c. The job takes over the `reserved` bytes of its frame. Errors: ENOMEM. */
int session_add_job(struct session *session, const struct rpc_frame *frame, struct method *method);

/* Acts on a cancel frame or a timed-out frame. */
void session_cancel_job(struct session *session, const struct rpc_frame *frame);

/* Refuses the oldest waiting call with a deadline, if it is late. Returns whether it did. */
bool session_refuse_late_job(struct session *session);

/* Gives fibers to the waiting calls, as far as the limits allow. */
void session_start_jobs(struct session *session);
