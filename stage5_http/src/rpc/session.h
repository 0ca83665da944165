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

/* Memory that other sessions free wakes nobody. Whoever waits for it looks again after this. */
#define LOOK_AGAIN (50 * WEFT_MS)

struct method {
    const char *name;
    size_t name_size;
    weft_rpc_handler *handler;
    void *arg;
    _Atomic int64_t duration, reply_size; /* averages of its recent calls; 0 before the first */
};

/* The bytes that one session holds, or all of a server's sessions together. */
enum memory_use { REQUESTS, ANSWERS, ON_DISK };
struct memory {
    _Atomic int64_t used[3];
    int64_t limit;
};

/* What a handler gives back. */
struct answer {
    uint64_t id;
    int code;
    weft_bytes reply;
    int64_t counted;      /* the bytes that it counts for, among the ANSWERS */
    struct rpc_file file; /* holds its frame in place of `reply`, unless the size is 0 */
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
    bool reader_waits;
    weft_cond *memory_freed;
};

/* The link's mutex must be held for all of these, except the first. */

/* memory.c. Finds room for a new answer, in memory or in a file, without a wait.
 * Errors: ENOBUFS, and those of a file. */
int session_store_answer(struct session *session, struct answer *answer);

/* Sends a stored answer if it is still wanted, and frees it. */
void session_end_answer(struct session *session, struct answer *answer, bool wanted);

void session_count(struct session *session, enum memory_use use, int64_t change);
bool session_is_idle(const struct session *session);
bool session_may_run(const struct session *session, const struct method *method);

/* Raises `reserved` for a frame of this body size, of which `arrived` bytes are here. False if the
 * reader must wait. */
bool session_reserve(struct session *session, size_t size, size_t arrived);

void session_send_error(struct session *session, uint64_t id, int code, const char *message);
void session_send(struct session *session, const struct rpc_frame *frame);

/* jobs.c. The job takes over the `reserved` bytes of its frame. Errors: ENOMEM. */
int session_add_job(struct session *session, const struct rpc_frame *frame, struct method *method);

/* Acts on a cancel frame or a timed-out frame. */
void session_cancel_job(struct session *session, const struct rpc_frame *frame);

/* Gives fibers to the waiting calls, as far as the limits allow. */
void session_start_jobs(struct session *session);
