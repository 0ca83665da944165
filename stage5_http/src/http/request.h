/* A request and its response, as the server's files share them. */
#pragma once

#include "url.h"
#include "wire.h"

#include <weft/http_server.h>

/* A response field, or a value that middleware hands on. */
struct pair {
    struct pair *next;
    const char *name;
    void *value;
};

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
    char *whole_body;        /* once weft_http_body has read it; from malloc */
    size_t whole_body_size;

    const weft_http_router *router;
    const struct route *route; /* NULL if none matched */
    size_t next_middleware;
    struct pair *values;

    /* The response. */
    struct pair *fields;
    int status; /* 0 until it begins */
    enum framing framing;
    bool duplex, close_after, drop_content, events;
    uint64_t content_left; /* for BY_LENGTH */
    uint64_t content_sent;
};

/* request.c. Reads the next head. Returns 0, the status to refuse it with, or -1 with errno. */
int request_receive(weft_http_request *request);

/* request_body.c */
int request_send_continue(weft_http_request *request);
bool request_can_skip_body(const weft_http_request *request);
bool request_skip_body(weft_http_request *request); /* false if the connection is lost to it */

/* response.c. Ends a response that has begun. False if it is short, and must be broken off. */
bool response_finish(weft_http_request *request);

/* exchange.c. Reads one request and answers it. Stores the response's status, or 0. */
enum weft_tcp_next serve_request(weft_tcp_connection *connection, weft_stream *stream,
                                 const weft_http_router *router,
                                 const struct weft_http_options *options, int *status);

/* router.c */
int router_error(const weft_http_router *router);   /* what spoiled it, or 0 */
uint64_t router_choose(weft_http_request *request); /* sets `route`; returns its body limit, or 0 */
bool router_find_param(const weft_http_request *request, const char *name, struct span *value,
                       bool *is_rest);
int router_spoil(weft_http_router *router, const char *what, int error);
