/* A request and its response, as the server's files share them. */
#pragma once

#include "../base/buffer.h"
#include "url.h"
#include "wire.h"

#include <weft/http_server.h>
#include <weft/internal/fiber.h>

/* A response field, or a value that middleware hands on. */
struct pair {
    struct pair *next;
    const char *name;
    void *value;
};

/* The name=value pairs of a query or a form body. See values.c. */
struct form {
    size_t lookups, count;
    struct form_entry *sorted;
};

#define STATUS_LINE_START "HTTP/1.1 "

/* How the client learns where a response ends. */
enum framing { BY_LENGTH, BY_CHUNKS, BY_CLOSE, UPGRADED };

struct weft_http_request {
    weft_tcp_connection *connection;
    weft_stream *stream;
    const struct weft_http_options *options;
    struct arena arena;

    struct http_head head;
    const char *path, *query, *host;

    /* The body. With `duplex`, this part belongs to the fiber that reads. */
    struct http_body body;
    int body_error;
    weft_time body_patience; /* how long we will still wait for the rest of this KiB */
    size_t body_progress;    /* of that KiB */
    weft_bytes whole_body;   /* what weft_http_body has read */

    const weft_http_router *router;
    const struct route *route;      /* NULL if none matched */
    const struct route *middleware; /* the step that is running, or NULL before the first */
    struct pair *values;
    struct form query_form, body_form;

    struct timer watch_timer; /* starts the watcher; see watch.c */
    weft_fiber *watcher;
    const struct span *filler; /* what the client would ignore if it came next, or NULL */
    bool client_left, timed_out;
    uint8_t sent_early; /* how many bytes of STATUS_LINE_START the watcher has sent */

    /* The response. */
    struct pair *fields, **fields_end;
    int status;         /* 0 until it begins */
    const char *reason; /* or NULL for the usual one */
    enum framing framing;
    bool duplex, close_after, drop_content;
    bool endless;          /* it has no end of its own, so it is whole wherever the handler stops */
    uint64_t content_left; /* for BY_LENGTH */
    uint64_t content_sent;
};

/* request.c. Reads the next head. Returns 0, the status to refuse it with, or -1 with errno. */
int request_receive(weft_http_request *request);

/* request_body.c */
int request_send_continue(weft_http_request *request);
ssize_t request_read_body(void *request, void *buffer, size_t size); /* weft_http_read */
bool request_can_skip_body(const weft_http_request *request);
bool request_skip_body(weft_http_request *request); /* false if the connection is lost to it */

/* response.c */
/* weft_http_add_header and weft_http_set_header for text that is known to be valid. They make no
 * copy, so the text must stay until the request ends or its fields are cleared. */
int response_add_field(weft_http_request *request, const char *name, const char *value);
int response_set_field(weft_http_request *request, const char *name, const char *value);
void response_clear_fields(weft_http_request *request);

void response_put_status(weft_http_request *request, int status, const char *reason);
/* weft_http_begin, without its checks. */
int response_start(weft_http_request *request, int status, const char *type, int64_t length);
/* Ends a response that has begun. False if it is short, and must be broken off. */
bool response_finish(weft_http_request *request);

/* events.c. Marks the response as `endless`, and has a shutdown cancel the calling fiber. */
void response_end_at_shutdown(weft_http_request *request);

/* watch.c. From now until it returns, the handler is cancelled if the client leaves. Only fibers of
 * the handler's worker may then use the connection. */
void request_watch_client(weft_http_request *request);
void request_stop_watching(weft_http_request *request);

/* exchange.c. Reads one request and answers it, with 503 if `shed` is set. Stores the response's
 * status, at most 599, or 0. */
enum weft_tcp_next serve_request(weft_tcp_connection *connection, weft_stream *stream,
                                 const weft_http_router *router,
                                 const struct weft_http_options *options, bool shed, int *status);

/* router.c */
int router_error(const weft_http_router *router); /* what spoiled it, or 0 */
/* Sets `route` and returns its options, which are all zero if there is none. */
const struct weft_http_route_options *router_choose(weft_http_request *request);
bool router_find_param(const weft_http_request *request, const char *name, struct span *value,
                       bool *is_rest);
int router_spoil(weft_http_router *router, const char *what, int error);
