/* The RPC server: its methods, and the fiber that reads each connection. */
#include "session.h"

#include <search.h>
#include <stdio.h>
#include <string.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/log.h>
#include <weft/scope.h>
#include <weft/tcp_server.h>

WEFT_LOGGER(logger, "rpc.server");

enum { DEFAULT_MAX_CALLS = 128, DEFAULT_MAX_CONNECTIONS = 4096 };

static int compare_names(const void *a, const void *b)
{
    const struct method *first = a, *second = b;
    int order = (int)first->name_size - (int)second->name_size;
    return order ? order : memcmp(first->name, second->name, first->name_size);
}

static struct method *find_method(const weft_rpc_server *server, const char *name, size_t size)
{
    struct method wanted = {.name = name, .name_size = size};
    struct method **found = tfind(&wanted, &server->methods, compare_names);
    return found ? *found : NULL;
}

/* Waits until the session may hold more of the frame that is arriving, and counts those bytes. */
static int reserve_frame(struct session *session)
{
    size_t size = rpc_frame_body_size(&session->link.in);
    while (size > 0 && !session_reserve(session, size, weft_bytes_size(&session->link.in))) {
        /* Reading on is better than keeping a late call: calls in the socket grow old unseen. */
        if (session_refuse_late_job(session))
            continue;
        session_start_jobs(session);
        /* A client that leaves does not wake us: the end of its stream is behind the bytes that we
         * do not read. So the wait is followed by a heartbeat, which fails if it has gone. */
        int result = session_wait_for_memory(session);
        if (weft_check() < 0 || errno_result(session->link.error) < 0)
            return -1;
        if (result < 0 && session->link.unsent == 0)
            session_send(session, &(struct rpc_frame){.type = RPC_HEARTBEAT});
    }
    return 0;
}

static void take_call(struct session *session, const struct rpc_frame *frame)
{
    struct method *method = find_method(session->server, frame->method, frame->method_size);
    if (method && session_add_job(session, frame, method) == 0)
        return;
    char message[WEFT_RPC_METHOD_MAX + 64];
    snprintf(message, sizeof message, "%s: %.*s", method ? "no memory for" : "no such method",
             (int)frame->method_size, frame->method);
    weft_log_warn(logger, "%s", message);
    if (frame->type == RPC_REQUEST)
        session_answer(session, frame->id, method ? WEFT_RPC_INTERNAL : WEFT_RPC_NO_METHOD, message,
                       strlen(message));
}

/* Takes every whole frame that has arrived. Afterwards errno is ENODATA if more bytes are needed,
 * and any other value means that the session must end. */
static void take_frames(struct session *session)
{
    struct rpc_frame frame;
    while (reserve_frame(session) == 0 && rpc_frame_get(&session->link.in, &frame) == 0) {
        if (frame.method)
            take_call(session, &frame);
        else if (frame.type == RPC_CANCEL || frame.type == RPC_TIMED_OUT)
            session_cancel_job(session, &frame);
        session_count(session, REQUESTS, -session->reserved);
        session->reserved = 0;
        rpc_link_trim(&session->link);
    }
}

static void link_sent(struct rpc_link *link, size_t size)
{
    session_count(container_of(link, struct session, link), ANSWERS, -(int64_t)size);
}

/* Returns the error that ended the connection. */
static int read_frames(struct session *session, weft_tcp_connection *connection)
{
    if (rpc_link_open(&session->link) < 0)
        return errno_get();
    weft_tcp_on_shutdown(connection, rpc_link_say_goodbye, &session->link);
    int error;
    do {
        weft_mutex_lock(session->link.mutex);
        take_frames(session);
        error = errno_get();
        session_start_jobs(session);
        weft_mutex_unlock(session->link.mutex);
        if (error == ENODATA)
            error = rpc_link_read(&session->link) < 0 ? errno_get() : 0;
    } while (!error);
    weft_tcp_on_shutdown(connection, NULL, NULL);
    return error;
}

static void run_session(struct session *session, weft_tcp_connection *connection)
{
    weft_address address;
    char peer[WEFT_ADDRESS_TEXT_MAX];
    weft_tcp_peer(connection, &address);
    int error = rpc_link_stop(&session->link, read_frames(session, connection));
    if (error != ESHUTDOWN)
        weft_log_info(logger, "dropped %s: %s", weft_address_format(&address, peer),
                      strerror(error));

    /* The requests are cancelled, and the notifications run on. */
    weft_mutex_lock(session->link.mutex);
    session_count(session, REQUESTS, -session->reserved);
    for (size_t i = 0; i < session->requests.size; i++)
        for (struct rpc_entry *entry; (entry = LIST_FIRST(&session->requests.buckets[i]));)
            session_cancel_job(session, &(struct rpc_frame){.type = RPC_CANCEL, .id = entry->id});
    rpc_link_drop_output(&session->link);
    weft_mutex_unlock(session->link.mutex);
}

static enum weft_tcp_next serve(weft_tcp_connection *connection, weft_stream *stream, void *arg)
{
    weft_rpc_server *server = arg;
    struct session session = {
        .server = server,
        .link = {stream, weft_mutex_create(), server->options.silence, .sent = link_sent},
        .worker = weft_worker_index(),
        .fibers = weft_group_open(),
        .memory.limit = (int64_t)server->options.max_connection_bytes,
        .memory_freed = weft_cond_create(),
    };
    rpc_queue_init(&session.waiting);
    weft_stream_set_send_timeout(stream, server->options.silence);
    if (session.link.mutex && session.fibers && session.memory_freed)
        run_session(&session, connection);
    if (session.fibers)
        weft_group_close(session.fibers);
    rpc_link_free(&session.link);
    free(session.requests.buckets);
    weft_cond_destroy(session.memory_freed);
    weft_mutex_destroy(session.link.mutex);
    return WEFT_TCP_CLOSE;
}

static bool is_byte_limit(size_t bytes)
{
    return bytes >= WEFT_RPC_BYTES_MIN && bytes <= INT64_MAX;
}

weft_rpc_server *weft_rpc_server_create_sized(const struct weft_rpc_server_options *given,
                                              size_t given_size)
{
    struct weft_rpc_server_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return NULL;
    if (!options.max_calls)
        options.max_calls = DEFAULT_MAX_CALLS;
    if (!options.silence)
        options.silence = RPC_DEFAULT_SILENCE;
    if (!options.max_connections)
        options.max_connections = DEFAULT_MAX_CONNECTIONS;
    if (!options.max_connection_bytes)
        options.max_connection_bytes = 64 << 20;
    if (!options.max_bytes)
        options.max_bytes = 256 << 20;
    if (options.max_calls < 0 || options.silence < 0 ||
        !is_byte_limit(options.max_connection_bytes) || !is_byte_limit(options.max_bytes)) {
        errno_set(EINVAL);
        return NULL;
    }
    weft_rpc_server *server = calloc(1, sizeof *server);
    if (!server)
        return NULL;
    server->options = options;
    server->memory.limit = (int64_t)options.max_bytes;
    server->tcp = weft_tcp_server_create(
        serve, server,
        &(struct weft_tcp_options){.name = "rpc", .max_connections = options.max_connections});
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
    const char *name = memcpy(added + 1, method, size + 1);
    *added = (struct method){name, size, handler, .arg = arg};
    if (tsearch(added, &server->methods, compare_names))
        return 0;
    free(added);
    return errno_result(ENOMEM);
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
    for (int i = 0; i < WEFT_WORKERS_MAX; i++)
        weft_mutex_destroy(server->turns[i].mutex);
    tdestroy(server->methods, free);
    free(server);
}
