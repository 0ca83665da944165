/* The calls of one session. A job is one call, from its frame to its answer.
 *
 * The server reads on while all its handlers are busy, and keeps the jobs in a queue. If they
 * waited in the socket's buffer, we would not know their age, nor read a cancellation behind them.
 */
#include "session.h"

#include <string.h>
#include <sys/param.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>
#include <weft/internal/fiber.h>
#include <weft/log.h>

WEFT_LOGGER(logger, "rpc.server");

#define QUICK_HANDLER (100 * WEFT_US) /* a few times the cost of waking another worker */
#define QUICK_BATCH (200 * WEFT_US)
#define POLL_EVERY (2 * WEFT_MS)
#define WRITE_EVERY (8 * WEFT_MS)

struct job {
    struct rpc_entry entry; /* in the table for as long as `wants_answer` is true */
    struct rpc_waiter waiter;
    struct method *method;
    bool wants_answer;
    weft_fiber *fiber; /* NULL while the job waits */
    int64_t reserved;  /* the bytes that it counts for, as a request */
    weft_bytes request;
};

/* From now on, nobody waits for the job's answer. */
static void forget_caller(struct session *session, struct job *job)
{
    if (job->wants_answer)
        rpc_table_remove(&session->requests, &job->entry);
    job->wants_answer = false;
}

/* Unless `reason` is NULL, the job has failed, and its caller is told why. */
static void end_job(struct session *session, struct job *job, int code, const char *reason)
{
    if (reason)
        weft_log(logger, code == WEFT_RPC_INTERNAL ? WEFT_LOG_WARN : WEFT_LOG_DEBUG,
                 "%s failed: %s", job->method->name, reason);
    if (reason && job->wants_answer)
        session_answer(session, job->entry.id, code, reason, strlen(reason));
    if (!job->fiber)
        rpc_queue_remove(&session->waiting, &job->waiter);
    forget_caller(session, job);
    session_count(session, REQUESTS, -job->reserved);
    bytes_release(&job->request);
    free(job);
}

/* How long its method usually takes. A caller that allowed less may know better, so that is 0. */
static weft_time time_needed(const struct job *job)
{
    weft_time usual = job->method->duration;
    return usual < job->waiter.deadline - job->waiter.since ? usual : 0;
}

int session_add_job(struct session *session, const struct rpc_frame *frame, struct method *method)
{
    struct job *job = malloc(sizeof *job);
    if (!job)
        return -1;
    *job = (struct job){.entry.id = frame->id,
                        .waiter.since = session->link.arrived,
                        .method = method,
                        .wants_answer = frame->type == RPC_REQUEST,
                        .reserved = session->reserved};
    if (__builtin_add_overflow(job->waiter.since, rpc_duration(frame->micros),
                               &job->waiter.deadline))
        job->waiter.deadline = WEFT_FOREVER;
    job->waiter.needed = time_needed(job);
    if (weft_bytes_put(&job->request, frame->payload, frame->payload_size) < 0 ||
        (job->wants_answer && rpc_table_add(&session->requests, &job->entry) < 0)) {
        bytes_release(&job->request);
        free(job);
        return -1;
    }
    session->reserved = 0;
    rpc_queue_add(&session->waiting, &job->waiter);
    return 0;
}

void session_cancel_job(struct session *session, const struct rpc_frame *frame)
{
    struct rpc_entry *entry = rpc_table_find(&session->requests, frame->id);
    struct job *job = entry ? container_of(entry, struct job, entry) : NULL;
    /* After a timeout, a running handler is left to fail on its own deadline. */
    if (!job || (job->fiber && frame->type == RPC_TIMED_OUT))
        return;
    forget_caller(session, job);
    if (job->fiber)
        weft_cancel(job->fiber);
    else
        end_job(session, job, 0, "its caller has given up");
}

bool session_refuse_late_job(struct session *session)
{
    struct job *oldest = container_of(session->waiting.timed.next, struct job, waiter.link);
    if (list_is_empty(&session->waiting.timed) || !rpc_is_late(&oldest->waiter, weft_now()))
        return false;
    end_job(session, oldest, WEFT_RPC_BUSY, "too busy to answer in time");
    return true;
}

/* The job to run next, or NULL. It refuses those that have waited too long to finish in time. */
static struct job *next_job(struct session *session)
{
    while (session->waiting.count > 0) {
        struct job *job = container_of(rpc_queue_next(&session->waiting), struct job, waiter);
        weft_time deadline = job->waiter.deadline;
        weft_time left = deadline == WEFT_FOREVER ? deadline : deadline - weft_now();
        if (left <= 0)
            end_job(session, job, WEFT_RPC_EXPIRED, "the deadline passed");
        else if (left < time_needed(job))
            end_job(session, job, WEFT_RPC_BUSY, "too busy to answer in time");
        else
            return job;
    }
    return NULL;
}

/* The job for a new fiber, or NULL. If its answer would find no room, one fiber waits here and the
 * others end. A cancelled fiber takes its job anyway, and then fails it. */
static struct job *choose_job(struct session *session)
{
    struct job *job;
    while ((job = next_job(session)) && !session_may_run(session, job->method) &&
           weft_check() == 0) {
        if (session->starting > 1)
            return NULL;
        session_wait_for_memory(session);
    }
    return job;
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
    weft_self()->stack_advice = "set .stack_size in struct weft_rpc_server_options";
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

/* How long the writer may keep this job's answer. A write that wakes the client can cost as much
 * as a handler of 1 ms, and writes that follow it at once are cheap. So while jobs wait for the
 * CPU, all writers wait for the same tick of the clock. But the answer keeps most of its time, and
 * leaves long before the waiting jobs are done. */
static weft_time linger_for(const struct session *session, const struct job *job)
{
    weft_time duration = job->method->duration;
    if (duration < QUICK_HANDLER)
        return 0;
    int jobs = session->server->turns[weft_worker_index()].waiting;
    if (session->starting > 0 && session->memory_waiters == 0)
        jobs += session->waiting.count / weft_worker_count();
    weft_time now = weft_now(), allowed = MIN(jobs * duration, job->waiter.deadline - now) / 4;
    return MIN(allowed, WRITE_EVERY - now % WRITE_EVERY);
}

static void run_job(void *arg)
{
    struct session *session = arg;
    weft_mutex_lock(session->link.mutex);
    struct job *job = choose_job(session);
    session->starting--;
    if (!job) {
        weft_mutex_unlock(session->link.mutex);
        return;
    }
    int64_t counted = job->method->reply_size;
    bool is_request = job->wants_answer;
    rpc_queue_remove(&session->waiting, &job->waiter);
    job->fiber = weft_self();
    session->running++;
    session_count(session, ANSWERS, counted);
    session_start_jobs(session);
    weft_mutex_unlock(session->link.mutex);

    weft_bytes reply = {0};
    int code = run_handler(job, &reply);
    int64_t size = (int64_t)weft_bytes_size(&reply);
    bool failed = code < 0 || (is_request && session_count_answer(session, size, &counted) < 0);
    int error = errno_get();
    if (failed || !is_request)
        bytes_release(&reply); /* the lock may be a long wait */

    weft_mutex_lock(session->link.mutex);
    atomic_store_explicit(&session->link.linger, linger_for(session, job), memory_order_relaxed);
    if (job->wants_answer && !failed)
        session_answer(session, job->entry.id, code, weft_bytes_data(&reply), size);
    session_count(session, ANSWERS, -counted);
    bytes_release(&reply);
    if (!failed || (error == ECANCELED && !job->wants_answer))
        end_job(session, job, 0, NULL);
    else if (error == ETIMEDOUT && weft_now() >= job->waiter.deadline)
        end_job(session, job, WEFT_RPC_EXPIRED, "the deadline passed");
    else
        end_job(session, job, WEFT_RPC_INTERNAL, strerror(error));
    session->running--;
    session_start_jobs(session);
    weft_mutex_unlock(session->link.mutex);
}

/* Slow handlers start one after another on each worker, whichever session they belong to. If they
 * all stood in the worker's run queue, every reader and writer would wait behind all of them, and
 * every answer would be late. A busy worker also seldom polls. A sleep makes it poll, so that the
 * newest frames are read before a job is chosen. */
static void run_slow_job(void *arg)
{
    struct session *session = arg;
    struct turn *turn = &session->server->turns[weft_worker_index()];
    if (turn->mutex || (turn->mutex = weft_mutex_create())) {
        turn->waiting++;
        weft_mutex_lock(turn->mutex);
        if (weft_now() - MAX(turn->polled, session->link.arrived) > POLL_EVERY) {
            weft_sleep(0);
            turn->polled = weft_now();
        }
        turn->waiting--;
        weft_mutex_unlock(turn->mutex);
    }
    run_job(session);
}

/* Each fiber chooses its job only when it starts to run. Quick handlers stay on the link's worker
 * and start in short batches, whose answers leave in one write. Slow ones start one at a time, and
 * may be stolen by other workers. So jobs wait in our queue, not in the scheduler's. */
void session_start_jobs(struct session *session)
{
    const struct weft_rpc_server_options *limits = &session->server->options;
    struct job *job;
    while (session->starting + session->running < limits->max_calls && (job = next_job(session)) &&
           session->starting < session->waiting.count) {
        weft_time duration = job->method->duration;
        bool quick = duration > 0 && duration < QUICK_HANDLER;
        bool in_batch = quick && (session->starting + 1) * duration < QUICK_BATCH;
        if (session->starting > 0 && (!in_batch || !session_may_run(session, job->method)))
            return;
        bool alone = session->running + session->waiting.count == 1;
        struct weft_fiber_options options = {
            .stack_size = limits->stack_size, .pinned = quick || alone, .worker = session->worker};
        void (*run)(void *) = quick ? run_job : run_slow_job;
        if (weft_group_spawn(session->fibers, run, session, &options) == 0)
            session->starting++;
        else if (errno_get() == ECANCELED) /* a shutdown has cut the session off */
            end_job(session, job, 0, NULL);
        else
            end_job(session, job, WEFT_RPC_INTERNAL, "cannot start a fiber");
    }
}
