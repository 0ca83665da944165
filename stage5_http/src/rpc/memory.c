/* The bytes that a session may hold.
 *
 * Memory is limited for the session and for the whole server. Each use gets a share of a limit:
 * beyond its share a frame is not read and a handler is not started, which only slows the client
 * down. A handler that already runs cannot be slowed down. If its answer is unexpectedly large and
 * finds no room, the caller gets an error. */
#include "session.h"

#include <weft/deadline.h>
#include <weft/internal/errors.h>

/* A session may hold this much however full the server is, so small calls always get through. */
enum { ALWAYS_ALLOWED = 64 << 10 };

/* Memory that other sessions free wakes nobody. Whoever waits for it looks again after this. */
#define LOOK_AGAIN (50 * WEFT_MS)

/* Shares, in eighths of a limit. Requests and planned answers leave a quarter free, for the copies
 * of frames and for answers that are larger than expected. */
enum share {
    FOR_REQUESTS = 3,
    FOR_PARTS = 1, /* of requests that are counted only as far as they have arrived */
    FOR_ANSWERS = 2,
    FOR_AN_ONLY_ANSWER = 3, /* more, so that busy sessions cannot shut out an idle one */
    FOR_SURPRISES = 4,      /* of the server's limit, by a session that is over its own */
    WHOLE_LIMIT = 8,
};

void session_count(struct session *session, enum memory_use use, int64_t change)
{
    if (change == 0)
        return;
    session->memory.used[use] += change;
    session->server->memory.used[use] += change;
    if (change < 0 && session->memory_waiters > 0)
        weft_cond_broadcast(session->memory_freed);
}

int session_wait_for_memory(struct session *session)
{
    weft_scope scope = weft_timeout(LOOK_AGAIN);
    session->memory_waiters++;
    int result = weft_cond_wait(session->memory_freed, session->link.mutex);
    session->memory_waiters--;
    weft_scope_end(scope);
    return result;
}

/* Whether `size` more bytes fit, both in the whole limit and in the share of it that `use` gets. */
static bool fits_in(const struct memory *memory, enum memory_use use, int64_t size,
                    enum share share)
{
    return memory->used[use] + size <= memory->limit / WHOLE_LIMIT * share &&
           memory->used[REQUESTS] + memory->used[ANSWERS] + size <= memory->limit;
}

static bool fits(const struct session *session, enum memory_use use, int64_t size, enum share share)
{
    /* Waiting requests must not keep handlers from starting, since that is what frees them. */
    const struct memory *own = &session->memory;
    int64_t held = own->used[ANSWERS] + (use == REQUESTS ? own->used[REQUESTS] : 0);
    return held + size <= ALWAYS_ALLOWED ||
           (fits_in(own, use, size, share) && fits_in(&session->server->memory, use, size, share));
}

/* While memory is plentiful, a large frame is counted step by step, so a client that stops in the
 * middle holds only what it has sent. Otherwise all the rest of it is counted at once. If parts
 * could fill the whole share, no frame would ever be finished. */
bool session_reserve(struct session *session, size_t size, size_t arrived)
{
    enum { JOB_OVERHEAD = 256, STEP = 64 << 10 }; /* a job, its bucket, and malloc's headers */
    int64_t rest = (int64_t)size + JOB_OVERHEAD - session->reserved;
    if (rest == 0 || (int64_t)arrived < session->reserved)
        return true;
    if (!fits(session, REQUESTS, rest, FOR_REQUESTS))
        return false;
    bool one_step =
        size > arrived + STEP && fits_in(&session->server->memory, REQUESTS, STEP, FOR_PARTS);
    session_count(session, REQUESTS, one_step ? STEP : rest);
    session->reserved += one_step ? STEP : rest;
    return true;
}

bool session_may_run(const struct session *session, const struct method *method)
{
    bool idle = session->running == 0 && session->link.unsent == 0;
    return fits(session, ANSWERS, method->reply_size, idle ? FOR_AN_ONLY_ANSWER : FOR_ANSWERS);
}

/* It must not wait, even for the mutex. The worker would go on to the next handler, and the next,
 * and each would then wait with an answer in memory that nobody has counted. */
int session_count_answer(struct session *session, int64_t size, int64_t *counted)
{
    int64_t more = size - *counted;
    if (more <= BUDGET_FREE) /* no more than the page of stack that the handler gives back */
        return 0;
    if (!fits(session, ANSWERS, more, WHOLE_LIMIT) &&
        !fits_in(&session->server->memory, ANSWERS, more, FOR_SURPRISES))
        return errno_result(ENOBUFS);
    session_count(session, ANSWERS, more);
    *counted = size;
    return 0;
}

/* A connection whose answer cannot be queued is ended, or its caller would wait for ever. */
void session_send(struct session *session, const struct rpc_frame *frame)
{
    size_t before = session->link.unsent;
    if (rpc_link_send(&session->link, frame) < 0)
        rpc_link_finish(&session->link);
    session_count(session, ANSWERS, (int64_t)(session->link.unsent - before));
}

void session_answer(struct session *session, uint64_t id, int code, const void *payload,
                    size_t size)
{
    session_send(session, &(struct rpc_frame){.type = code ? RPC_ERROR : RPC_RESPONSE,
                                              .id = id,
                                              .code = code,
                                              .payload = payload,
                                              .payload_size = size});
}
