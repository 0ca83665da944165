/* The RPC server. A connection's fiber reads frames and starts a child fiber for each call, which
 * queues its own answer. At the cap the reader waits, the socket's buffers fill, and TCP holds the
 * client back. A call counts until its answer is queued, so the same happens to a client that does
 * not read. */
#include "link.h"

#include <stdio.h>
#include <string.h>
#include <weft/deadline.h>
#include <weft/group.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/log.h>
#include <weft/tcp_server.h>

WEFT_LOGGER(logger, "rpc.server");

enum { DEFAULT_MAX_CALLS = 128 };

struct method {
    struct method *next;
    weft_rpc_handler *handler;
    void *arg;
    char name[];
};

struct weft_rpc_server {
    struct weft_rpc_server_options options;
    struct method *methods; /* fixed once it listens, so they are read with no lock */
    bool listening;
    weft_tcp_server *tcp;
};

struct session {
    weft_rpc_server *server;
    struct rpc_link link;
    weft_group *requests, *notifications; /* apart, since only requests end with the connection */
    int running;                          /* under the link's mutex */
};

struct job {
    struct session *session;
    const struct method *method;
    bool wants_answer;
    uint64_t id;
    weft_time deadline;
    weft_bytes request, reply;
};

static const struct method *find_method(const weft_rpc_server *server, const char *name,
                                        size_t size)
{
    const struct method *method = server->methods;
    while (method && (strncmp(method->name, name, size) != 0 || method->name[size] != '\0'))
        method = method->next;
    return method;
}

/* Code 0 is success. A connection whose answer cannot be queued is ended, or its caller would wait
 * for ever. */
static void answer(struct session *session, uint64_t id, int code, const void *data, size_t size)
{
    struct rpc_frame frame = {.type = code ? RPC_ERROR : RPC_RESPONSE,
                              .id = id,
                              .code = code,
                              .payload = data,
                              .payload_size = size};
    weft_mutex_lock(session->link.mutex);
    if (rpc_link_send(&session->link, &frame) < 0)
        rpc_link_finish(&session->link);
    weft_mutex_unlock(session->link.mutex);
}

static int explain(struct job *job, int code, const char *message)
{
    weft_bytes_clear(&job->reply);
    weft_bytes_put(&job->reply, message, strlen(message));
    return code;
}

/* Runs the handler, unless its time is already up, and returns the code for the answer. */
static int run_handler(struct job *job)
{
    const struct method *method = job->method;
    weft_scope scope = weft_deadline(job->deadline);
    int code = weft_check() < 0 ? -1 : method->handler(&job->request, &job->reply, method->arg);
    weft_scope_end(scope);
    if (code >= 0 && weft_bytes_size(&job->reply) <= WEFT_RPC_PAYLOAD_MAX)
        return code;
    int error = code < 0 ? errno_get() : EMSGSIZE;
    if (error == ETIMEDOUT && weft_now() >= job->deadline)
        return explain(job, WEFT_RPC_EXPIRED, "the deadline passed");
    if (error != ECANCELED)
        weft_log_warn(logger, "%s failed: %s", method->name, strerror(error));
    return explain(job, WEFT_RPC_INTERNAL, strerror(error));
}

static void end_job(struct session *session, struct job *job)
{
    if (job) {
        bytes_release(&job->request);
        bytes_release(&job->reply);
        free(job);
    }
    weft_mutex_lock(session->link.mutex);
    if (session->running-- == session->server->options.max_calls)
        weft_cond_broadcast(session->link.room);
    weft_mutex_unlock(session->link.mutex);
}

static void run_job(void *arg)
{
    struct job *job = arg;
    int code = run_handler(job);
    weft_log_debug(logger, "%s gave code %d", job->method->name, code);
    if (job->wants_answer)
        answer(job->session, job->id, code, weft_bytes_data(&job->reply),
               weft_bytes_size(&job->reply));
    end_job(job->session, job);
}

static int wait_for_slot(struct session *session)
{
    struct rpc_link *link = &session->link;
    int result = 0;
    weft_mutex_lock(link->mutex);
    while (result == 0 && session->running == session->server->options.max_calls)
        result = link->error ? errno_result(link->error) : weft_cond_wait(link->room, link->mutex);
    if (result == 0)
        session->running++;
    weft_mutex_unlock(link->mutex);
    return result;
}

static void refuse(struct session *session, const struct rpc_frame *frame, int code,
                   const char *reason)
{
    char message[WEFT_RPC_METHOD_MAX + 64];
    snprintf(message, sizeof message, "%s: %.*s", reason, (int)frame->method_size, frame->method);
    weft_log_warn(logger, "%s", message);
    if (frame->type == RPC_REQUEST)
        answer(session, frame->id, code, message, strlen(message));
}

/* Fails only if the connection must end. */
static int start_job(struct session *session, const struct rpc_frame *frame)
{
    const struct method *method = find_method(session->server, frame->method, frame->method_size);
    if (!method) {
        refuse(session, frame, WEFT_RPC_NO_METHOD, "no such method");
        return 0;
    }
    if (wait_for_slot(session) < 0)
        return -1;
    struct job *job = malloc(sizeof *job);
    if (job) {
        *job = (struct job){.session = session,
                            .method = method,
                            .id = frame->id,
                            .wants_answer = frame->type == RPC_REQUEST};
        if (__builtin_add_overflow(session->link.arrived, rpc_duration(frame->micros),
                                   &job->deadline))
            job->deadline = WEFT_FOREVER;
        struct weft_fiber_options options = {.name = method->name,
                                             .stack_size = session->server->options.stack_size};
        weft_group *group = job->wants_answer ? session->requests : session->notifications;
        if (weft_bytes_put(&job->request, frame->payload, frame->payload_size) == 0 &&
            weft_group_spawn(group, run_job, job, &options) == 0)
            return 0;
    }
    end_job(session, job);
    refuse(session, frame, WEFT_RPC_INTERNAL, "cannot start a fiber for");
    return 0;
}

/* Returns the error that ended the connection. */
static int read_calls(struct session *session, weft_tcp_connection *connection)
{
    if (!session->requests || !session->notifications)
        return ENOMEM;
    if (rpc_link_open(&session->link) < 0)
        return errno_get();
    weft_tcp_on_shutdown(connection, rpc_link_say_goodbye, &session->link);
    struct rpc_frame frame;
    while (rpc_link_receive(&session->link, &frame) == 0)
        if ((frame.type == RPC_REQUEST || frame.type == RPC_NOTIFY) &&
            start_job(session, &frame) < 0)
            break;
    int error = errno_get();
    weft_tcp_on_shutdown(connection, NULL, NULL);
    return error;
}

static enum weft_tcp_next serve(weft_tcp_connection *connection, weft_stream *stream, void *arg)
{
    weft_rpc_server *server = arg;
    weft_mutex *mutex = weft_mutex_create();
    if (!mutex)
        return WEFT_TCP_RESET;
    struct session session = {
        .server = server,
        .link = {.stream = stream, .mutex = mutex, .silence = server->options.silence},
        .requests = weft_group_open(),
        .notifications = weft_group_open(),
    };
    weft_address address;
    char peer[WEFT_ADDRESS_TEXT_MAX];
    weft_tcp_peer(connection, &address);
    weft_stream_set_send_timeout(stream, server->options.silence);

    int error = rpc_link_stop(&session.link, read_calls(&session, connection));
    if (error != ESHUTDOWN)
        weft_log_info(logger, "dropped %s: %s", weft_address_format(&address, peer),
                      strerror(error));
    if (session.requests) {
        weft_group_cancel(session.requests);
        weft_group_close(session.requests);
    }
    if (session.notifications)
        weft_group_close(session.notifications);
    rpc_link_free(&session.link);
    weft_mutex_destroy(mutex);
    return WEFT_TCP_CLOSE;
}

weft_rpc_server *weft_rpc_server_create_sized(const struct weft_rpc_server_options *given,
                                              size_t given_size)
{
    struct weft_rpc_server_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return NULL;
    if (options.max_calls < 0 || options.silence < 0) {
        errno_set(EINVAL);
        return NULL;
    }
    weft_rpc_server *server = calloc(1, sizeof *server);
    if (!server)
        return NULL;
    server->options = options;
    if (!server->options.max_calls)
        server->options.max_calls = DEFAULT_MAX_CALLS;
    if (!server->options.silence)
        server->options.silence = RPC_DEFAULT_SILENCE;
    server->tcp = weft_tcp_server_create(serve, server, &(struct weft_tcp_options){.name = "rpc"});
    if (server->tcp)
        return server;
    free(server);
    return NULL;
}

int weft_rpc_server_add(weft_rpc_server *server, const char *method, weft_rpc_handler *handler,
                        void *arg)
{
    size_t size = strlen(method);
    if (size == 0 || size > WEFT_RPC_METHOD_MAX || !handler)
        return errno_result(EINVAL);
    if (server->listening)
        return errno_result(EBUSY);
    if (find_method(server, method, size))
        return errno_result(EEXIST);
    struct method *added = malloc(sizeof *added + size + 1);
    if (!added)
        return -1;
    *added = (struct method){.next = server->methods, .handler = handler, .arg = arg};
    memcpy(added->name, method, size + 1);
    server->methods = added;
    return 0;
}

int weft_rpc_server_listen(weft_rpc_server *server, const char *address, weft_address *bound)
{
    if (weft_tcp_server_listen(server->tcp, address, bound) < 0)
        return -1;
    server->listening = true;
    return 0;
}

int weft_rpc_server_shutdown(weft_rpc_server *server, weft_time grace)
{
    return weft_tcp_server_shutdown(server->tcp, grace);
}

void weft_rpc_server_destroy(weft_rpc_server *server)
{
    if (!server)
        return;
    weft_tcp_server_destroy(server->tcp);
    while (server->methods) {
        struct method *method = server->methods;
        server->methods = method->next;
        free(method);
    }
    free(server);
}
