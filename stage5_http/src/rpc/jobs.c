/* The calls of one session. A job is one call, from its frame to its answer.
 *
 * The server reads on while all its handlers are busy, and keeps the jobs in a queue. If they
 * waited in the socket's buffer, we would not know their age, nor read a cancellation behind them.
 *
 * Memory is limited for the session and for the whole server. Each use gets a share of a limit:
 * beyond its share a frame is not read and a handler is not started, which only slows the client
 * down. An answer that exists already cannot be slowed down, so beyond the limit it is lost. */
#include "session.h"

#include <search.h>
#include <stdio.h>
#include <string.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>
#include <weft/internal/fiber.h>
#include <weft/log.h>

WEFT_LOGGER(logger, "rpc.server");

/* A session may hold this much however full the server is, so small calls always get through. */
enum { ALWAYS_ALLOWED = 64 << 10 };

/* Shares, in eighths of a limit. Requests and planned answers leave a quarter free, for the copies
 * of frames and for answers that are larger than expected. */
enum share {
    FOR_REQUESTS = 3,
    FOR_ANSWERS = 2,
    FOR_AN_ONLY_ANSWER = 3, /* more, so that busy sessions cannot shut out an idle one */
    FOR_BORROWING = 4,      /* of the server's limit, by a session that is over its own */
    WHOLE_LIMIT = 8,
};

#define QUICK_HANDLER (100 * WEFT_US) /* a few times the cost of waking another worker */
#define READ_EVERY (2 * WEFT_MS)
#define LOOK_AGAIN (50 * WEFT_MS)

struct job {
    uint64_t id; /* first, for rpc_compare_ids */
    struct rpc_waiter waiter;
    struct method *method;
    bool wants_answer;
    weft_fiber *fiber; /* NULL while the job waits */
    int64_t reserved;  /* the bytes that it counts for, as a request */
    weft_bytes request;
};

static void count_memory(struct session *session, enum memory_use use, int64_t change)
{
    if (change == 0)
        return;
    session->memory.used[use] += change;
    session->server->memory.used[use] += change;
    if (change < 0 && session->reader_waits)
        weft_cond_signal(session->memory_freed);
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
    const struct memory *own = &session->memory;
    return own->used[REQUESTS] + own->used[ANSWERS] + size <= ALWAYS_ALLOWED ||
           (fits_in(own, use, size, share) && fits_in(&session->server->memory, use, size, share));
}

static bool is_idle(const struct session *session)
{
    return session->running == 0 && session->link.unsent == 0;
}

static bool has_room_to_run(const struct session *session, const struct job *job)
{
    int64_t expected = job->method->reply_size;
    if (is_idle(session))
        return expected <= ALWAYS_ALLOWED || fits(session, ANSWERS, expected, FOR_AN_ONLY_ANSWER);
    return fits(session, ANSWERS, expected, FOR_ANSWERS);
}

/* A method's first large answers come unplanned, and all at once. Their work is done, so they may
 * pass the session's limit while the server has memory to spare. */
static bool has_room_to_answer(const struct session *session, int64_t size)
{
    return size <= ALWAYS_ALLOWED || fits(session, ANSWERS, size, WHOLE_LIMIT) ||
           fits_in(&session->server->memory, ANSWERS, size, FOR_BORROWING);
}

/* A connection whose answer cannot be queued is ended, or its caller would wait for ever. */
static void send_frame(struct session *session, const struct rpc_frame *frame)
{
    size_t before = session->link.unsent;
    if (rpc_link_send(&session->link, frame) < 0)
        rpc_link_finish(&session->link);
    count_memory(session, ANSWERS, (int64_t)(session->link.unsent - before));
}

/* Code 0 is success. */
static void answer(struct session *session, uint64_t id, int code, const void *data, size_t size)
{
    send_frame(session, &(struct rpc_frame){.type = code ? RPC_ERROR : RPC_RESPONSE,
                                            .id = id,
                                            .code = code,
                                            .payload = data,
                                            .payload_size = size});
}

/* The order of the tree. A client may use one id twice. */
static int compare_jobs(const void *a, const void *b)
{
    int order = rpc_compare_ids(a, b);
    return order ? order : ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* From now on, nobody waits for the job's answer. */
static void forget_caller(struct session *session, struct job *job)
{
    if (job->wants_answer)
        tdelete(job, &session->requests, compare_jobs);
    job->wants_answer = false;
}

static void free_job(struct session *session, struct job *job)
{
    forget_caller(session, job);
    count_memory(session, REQUESTS, -job->reserved);
    bytes_release(&job->request);
    free(job);
}

/* Ends a waiting job without running it. */
static void refuse_job(struct session *session, struct job *job, int code, const char *reason)
{
    weft_log(logger, code == WEFT_RPC_INTERNAL ? WEFT_LOG_WARN : WEFT_LOG_DEBUG, "%s: %s",
             job->method->name, reason);
    if (job->wants_answer)
        answer(session, job->id, code, reason, strlen(reason));
    rpc_queue_remove(&session->waiting, &job->waiter);
    free_job(session, job);
}

static void cancel_job(struct session *session, struct job *job)
{
    forget_caller(session, job);
    if (job->fiber)
        weft_cancel(job->fiber);
    else
        refuse_job(session, job, 0, "its caller has given up");
}

/* The job to run next, or NULL. It refuses those that have waited too long to finish in time. */
static struct job *next_job(struct session *session)
{
    while (session->waiting.count > 0) {
        struct job *job = container_of(rpc_queue_next(&session->waiting), struct job, waiter);
        weft_time deadline = job->waiter.deadline, needed = job->method->duration;
        weft_time left = deadline == WEFT_FOREVER ? deadline : deadline - weft_now();
        if (left <= 0)
            refuse_job(session, job, WEFT_RPC_EXPIRED, "the deadline passed");
        else if (left < needed && needed < deadline - job->waiter.since)
            refuse_job(session, job, WEFT_RPC_BUSY, "too busy to answer in time");
        else
            return job;
    }
    return NULL;
}

static void run_job(void *arg);

/* Spawns fibers for the waiting jobs. Each fiber chooses its job only when it starts to run.
 *
 * Quick handlers stay on the link's worker and start together, so that their answers leave in one
 * write. Slow ones may be stolen by other workers. They start one after another, so that jobs
 * wait in our queue and not in the scheduler's, and the link gets a turn between them. */
void session_start_jobs(struct session *session)
{
    const struct weft_rpc_server_options *limits = &session->server->options;
    struct job *job;
    while (session->starting + session->running < limits->max_calls && (job = next_job(session)) &&
           session->starting < session->waiting.count) {
        weft_time duration = job->method->duration;
        bool quick = duration > 0 && duration < QUICK_HANDLER;
        if (!quick && session->starting > 0)
            return;
        if (!has_room_to_run(session, job) && (!is_idle(session) || session->starting > 0))
            return; /* but an idle session gets one fiber, which waits in choose_job */
        bool alone = session->running + session->waiting.count == 1;
        struct weft_fiber_options options = {
            .stack_size = limits->stack_size, .pinned = quick || alone, .worker = session->worker};
        if (weft_group_spawn(session->fibers, run_job, session, &options) == 0)
            session->starting++;
        else
            refuse_job(session, job, WEFT_RPC_INTERNAL, "cannot start a fiber");
    }
}

/* If two workers do this at once, one sample is lost, which does no harm. */
static void add_sample(_Atomic int64_t *average, int64_t sample)
{
    int64_t old = *average;
    atomic_store_explicit(average, old ? old + (sample - old) / 8 : sample, memory_order_relaxed);
}

/* Returns the handler's code, or -1 with errno. */
static int run_handler(struct job *job, weft_bytes *reply)
{
    struct method *method = job->method;
    weft_set_name(method->name);
    weft_time start = weft_now();
    weft_scope scope = weft_deadline(job->waiter.deadline);
    int code = weft_check() < 0 ? -1 : method->handler(&job->request, reply, method->arg);
    weft_scope_end(scope);
    if (code < 0 || weft_bytes_size(reply) > WEFT_RPC_PAYLOAD_MAX)
        return code < 0 ? -1 : errno_result(EMSGSIZE);
    add_sample(&method->duration, weft_now() - start + 1);
    add_sample(&method->reply_size, (int64_t)weft_bytes_size(reply));
    weft_log_debug(logger, "%s gave code %d", method->name, code);
    return code;
}

static void answer_failure(struct session *session, const struct job *job, int error)
{
    bool expired = error == ETIMEDOUT && weft_now() >= job->waiter.deadline;
    const char *reason = expired ? "the deadline passed" : strerror(error);
    if (!expired && error != ECANCELED)
        weft_log_warn(logger, "%s failed: %s", job->method->name, reason);
    if (job->wants_answer)
        answer(session, job->id, expired ? WEFT_RPC_EXPIRED : WEFT_RPC_INTERNAL, reason,
               strlen(reason));
}

static void sleep_unlocked(struct session *session, weft_time duration)
{
    weft_mutex_unlock(session->link.mutex);
    weft_sleep(duration);
    weft_mutex_lock(session->link.mutex);
}

/* The job for a new fiber, or NULL if none can run now. */
static struct job *choose_job(struct session *session)
{
    /* A busy worker seldom polls. A sleep makes it poll, so that newer frames are read before we
     * choose. */
    if (session->waiting.count > session->starting &&
        weft_now() - session->link.arrived > READ_EVERY)
        sleep_unlocked(session, 0);

    /* A busy session tries again when a handler ends or an answer is sent. An idle one waits for
     * memory that other sessions hold, and they do not wake it. A cancelled fiber takes its job
     * anyway, and run_handler then fails it. */
    struct job *job;
    while ((job = next_job(session)) && !has_room_to_run(session, job) && weft_check() == 0) {
        if (!is_idle(session))
            return NULL;
        sleep_unlocked(session, LOOK_AGAIN);
    }
    return job;
}

static void run_job(void *arg)
{
    struct session *session = arg;
    weft_self()->stack_advice = "set .stack_size in struct weft_rpc_server_options";
    weft_mutex_lock(session->link.mutex);
    struct job *job = choose_job(session);
    session->starting--;
    if (job) {
        int64_t expected = job->method->reply_size;
        rpc_queue_remove(&session->waiting, &job->waiter);
        job->fiber = weft_self();
        session->running++;
        count_memory(session, ANSWERS, expected);
        session_start_jobs(session);
        weft_mutex_unlock(session->link.mutex);

        weft_bytes reply = {0};
        int code = run_handler(job, &reply), error = errno_get();
        int64_t size = (int64_t)weft_bytes_size(&reply);

        weft_mutex_lock(session->link.mutex);
        count_memory(session, ANSWERS, -expected);
        if (code < 0)
            answer_failure(session, job, error);
        else if (job->wants_answer && !has_room_to_answer(session, size))
            answer_failure(session, job, ENOBUFS);
        else if (job->wants_answer)
            answer(session, job->id, code, weft_bytes_data(&reply), size);
        bytes_release(&reply);
        free_job(session, job);
        session->running--;
        session_start_jobs(session);
    }
    weft_mutex_unlock(session->link.mutex);
}

/* The job takes over the `reserved` bytes of its frame. */
static int add_job(struct session *session, const struct rpc_frame *frame, struct method *method)
{
    struct job *job = malloc(sizeof *job);
    if (!job)
        return -1;
    *job = (struct job){.id = frame->id,
                        .waiter.since = session->link.arrived,
                        .method = method,
                        .wants_answer = frame->type == RPC_REQUEST};
    if (__builtin_add_overflow(job->waiter.since, rpc_duration(frame->micros),
                               &job->waiter.deadline))
        job->waiter.deadline = WEFT_FOREVER;
    if (weft_bytes_put(&job->request, frame->payload, frame->payload_size) < 0 ||
        (job->wants_answer && !tsearch(job, &session->requests, compare_jobs))) {
        free_job(session, job);
        return -1;
    }
    job->reserved = session->reserved;
    session->reserved = 0;
    rpc_queue_add(&session->waiting, &job->waiter);
    return 0;
}

static void refuse_frame(struct session *session, const struct rpc_frame *frame, int code,
                         const char *reason)
{
    char message[WEFT_RPC_METHOD_MAX + 64];
    snprintf(message, sizeof message, "%s: %.*s", reason, (int)frame->method_size, frame->method);
    weft_log_warn(logger, "%s", message);
    if (frame->type == RPC_REQUEST)
        answer(session, frame->id, code, message, strlen(message));
}

int session_reserve(struct session *session, size_t size)
{
    enum { JOB_OVERHEAD = 256 }; /* a struct job, its node in the tree, and malloc's headers */
    if (size == 0 || session->reserved > 0)
        return 0;
    int64_t needed = (int64_t)size + JOB_OVERHEAD;
    while (!fits(session, REQUESTS, needed, FOR_REQUESTS)) {
        session_start_jobs(session);
        /* Memory that other sessions free does not wake us, and neither does a client that leaves:
         * the end of its stream is behind the bytes that we do not read. So the wait is short, and
         * is followed by a heartbeat, which fails if the client has gone. */
        weft_scope scope = weft_timeout(LOOK_AGAIN);
        session->reader_waits = true;
        int result = weft_cond_wait(session->memory_freed, session->link.mutex);
        session->reader_waits = false;
        weft_scope_end(scope);
        if (weft_check() < 0 || errno_result(session->link.error) < 0)
            return -1;
        if (result < 0 && session->link.unsent == 0)
            send_frame(session, &(struct rpc_frame){.type = RPC_HEARTBEAT});
    }
    session->reserved = needed;
    count_memory(session, REQUESTS, needed);
    return 0;
}

void session_take_frame(struct session *session, const struct rpc_frame *frame,
                        struct method *method)
{
    if (frame->type == RPC_CANCEL || frame->type == RPC_TIMED_OUT) {
        struct job **found = tfind(&frame->id, &session->requests, rpc_compare_ids);
        /* After a timeout, a running handler is left to fail on its own deadline. */
        if (found && (frame->type == RPC_CANCEL || !(*found)->fiber))
            cancel_job(session, *found);
    } else if (frame->method && !method) {
        refuse_frame(session, frame, WEFT_RPC_NO_METHOD, "no such method");
    } else if (method && add_job(session, frame, method) < 0) {
        refuse_frame(session, frame, WEFT_RPC_INTERNAL, "no memory for");
    }
    count_memory(session, REQUESTS, -session->reserved);
    session->reserved = 0;
}

void session_sent(struct rpc_link *link, size_t size)
{
    struct session *session = container_of(link, struct session, link);
    count_memory(session, ANSWERS, -(int64_t)size);
    session_start_jobs(session);
}

void session_end(struct session *session)
{
    count_memory(session, REQUESTS, -session->reserved);
    while (session->requests) /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the root changes */
        cancel_job(session, *(struct job **)session->requests);
    size_t unsent = session->link.unsent;
    session->link.unsent = 0;
    bytes_release(&session->link.queue);
    session_sent(&session->link, unsent);
}
