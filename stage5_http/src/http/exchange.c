/* One exchange: read a request, have it answered, and decide what becomes of the connection. */
#include "../net/stream.h"
#include "../net/tcp.h"
#include "request.h"

#include <netdb.h>
#include <stdlib.h>
#include <weft/deadline.h>
#include <weft/hooks.h>
#include <weft/internal/errors.h>
#include <weft/internal/zero.h>
#include <weft/log.h>

WEFT_LOGGER(logger, "http");

/* Answers in the handler's place, with none of the fields that it may have set. */
static void refuse(weft_http_request *request, int status)
{
    response_clear_fields(request);
    weft_scope scope = weft_shield();
    weft_http_error(request, status);
    weft_scope_end(scope);
}

static int status_for_failure(const weft_http_request *request)
{
    switch (request->body_error) {
    case 0:
        return request->timed_out ? 503 : 500;
    case ENOMEM:
        return 500;
    case ECANCELED:
    case ENOBUFS:
        return 503;
    case EMSGSIZE:
        return 413;
    case ETIMEDOUT:
        return 408;
    default:
        return 400;
    }
}

/* Runs the middleware and the handler, for no longer than the route or the server allows. The scope
 * is of the kind that is safe around other libraries, because a handler may call any. */
static int run_within_limits(weft_http_request *request,
                             const struct weft_http_route_options *route)
{
    weft_time timeout = route->timeout ? route->timeout : request->options->handler_timeout;
    if (route->cancel_on_leave || request->options->cancel_on_leave)
        request_watch_client(request);
    else if (timeout == WEFT_FOREVER)
        return weft_http_next(request);

    weft_scope scope = weft_library_timeout(timeout);
    weft_time deadline = weft_current_deadline();
    int result = weft_http_next(request);
    weft_scope_end(scope);
    request->timed_out = weft_now() >= deadline;
    return result;
}

/* Returns whether the response is complete. */
static bool run_handler(weft_http_request *request, const struct weft_http_route_options *route)
{
    int result = run_within_limits(request, route), error = errno;
    request->connection->awake->on_shutdown = NULL;
    request_stop_watching(request);
    if (request->client_left)
        return false;
    if (result < 0 && error == ENOBUFS && !request->body_error)
        request->body_error = error;
    if (request->endless || request->framing == UPGRADED)
        result = 0;

    /* What the client has broken is not the server's error. */
    bool failed = result < 0 || !request->status;
    if (failed && request->timed_out)
        weft_log_warn(logger, "%s %s: the handler timed out", request->head.method, request->path);
    else if (failed && !request->body_error && !request->stream->output_error)
        weft_log_error(logger, "%s %s: the handler %s%s", request->head.method, request->path,
                       result < 0 ? "failed: " : "gave no response",
                       result < 0 ? strerror(error) : "");
    if (!request->status) {
        refuse(request, status_for_failure(request));
        return true;
    }
    return !failed && response_finish(request);
}

static enum weft_tcp_next answer(weft_http_request *request, bool shed)
{
    int fault = request_receive(request);
    if (fault < 0 && errno != ETIMEDOUT && errno != ENOBUFS)
        return WEFT_TCP_CLOSE;
    if (fault < 0)
        fault = errno == ETIMEDOUT ? 408 : 503;
    const struct weft_http_route_options *route = NULL;
    if (fault == 0) {
        route = router_choose(request);
        uint64_t limit = route->max_body ? route->max_body : request->options->max_body;
        if (http_body_init(&request->body, request->head.body_length, limit) < 0)
            fault = 413;
    }
    if (fault) {
        /* We no longer know where the next request would begin. */
        request->close_after = true;
        refuse(request, fault);
        return WEFT_TCP_LINGER;
    }

    if (shed)
        refuse(request, 503);
    else if (!run_handler(request, route)) /* only a reset shows a cut in a body with no length */
        return request->framing == BY_CLOSE || request->client_left ? WEFT_TCP_RESET
                                                                    : WEFT_TCP_LINGER;
    if (request->endless && weft_check() < 0) {
        /* A shutdown has cancelled the fiber. The end must still leave, but not hold it up. */
        weft_shield();
        weft_timeout(WEFT_SECOND);
    }
    if (!request->close_after && !request->endless &&
        (http_body_done(&request->body) || request_skip_body(request)))
        return WEFT_TCP_AGAIN;

    /* A client that asked to close, and has sent no more, has nothing on the way to be reset. */
    bool quiet = !request->head.keep_alive && request->framing != UPGRADED &&
                 http_body_done(&request->body) && stream_buffered(request->stream) == 0;
    return quiet ? WEFT_TCP_CLOSE : WEFT_TCP_LINGER;
}

static void log_access(const weft_http_request *request, time_t received)
{
    weft_address peer;
    char client[64] = "";
    weft_http_peer(request, &peer);
    if (peer.any.sa_family != AF_UNIX)
        getnameinfo(&peer.any, peer.size, client, sizeof client, NULL, 0, NI_NUMERICHOST);

    struct weft_log_request line = {.client = client,
                                    .status = request->status,
                                    .body_bytes = request->content_sent,
                                    .received = received};
    if (request->path) { /* otherwise the request line may be only half parsed */
        line.method = request->head.method;
        line.target = request->head.target;
        line.protocol = request->head.version == 10 ? "HTTP/1.0" : "HTTP/1.1";
    }
    weft_log_access(&line);
}

HOT_PATH enum weft_tcp_next serve_request(weft_tcp_connection *connection, weft_stream *stream,
                                          const weft_http_router *router,
                                          const struct weft_http_options *options, bool shed,
                                          int *status)
{
    _Alignas(max_align_t) char first_block[2048];
    weft_http_request request;
    zero(&request, sizeof request);
    request.connection = connection;
    request.stream = stream;
    request.options = options;
    request.router = router;
    request.arena = (struct arena){.next = first_block, .room = sizeof first_block};
    request.arena.budget = request.whole_body.budget = stream->input.budget;
    request.fields_end = &request.fields;
    request.body_patience = options->body_timeout;

    time_t received = weft_log_access_enabled() ? time(NULL) : 0;
    enum weft_tcp_next next = answer(&request, shed);
    if (received && request.status)
        log_access(&request, received);

    if (request.duplex && next == WEFT_TCP_AGAIN) {
        stream->duplex = false;
        stream_send_on_park(stream);
    }
    stream->no_deadline = false;
    *status = request.status < 599 ? request.status : 599; /* an upstream's may be up to 999 */
    if (request.whole_body.data)
        bytes_release(&request.whole_body);
    if (request.arena.blocks)
        arena_free(&request.arena);
    return next;
}
