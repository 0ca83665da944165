/* One request and its response: what weft_http_fetch, the gateway and WebSocket's client share. */
#pragma once

#include "../http/url.h"
#include "../http/wire.h"
#include "../net/stream.h"
#include "pool.h"

#include <weft/http_client.h>

/* A body of up to this size leaves with its head, since the sockets' buffers will take it. */
enum { SMALL_BODY_MAX = 16384 };

struct weft_http_client {
    struct weft_http_client_options options; /* with defaults filled in; the pool has its own */
    struct pool pool;
};

/* A request whose text is known to be valid. */
struct outgoing {
    const char *address;
    const char *secure_host; /* the name that the transport checks, or NULL for no transport */
    const char *host;        /* for a Host field, or NULL if `options` has one */
    struct span path, query; /* as in struct url */
    struct weft_http_fetch_options options; /* with a method */
    bool upgrade;                           /* 101 is an answer */

    /* For the gateway. */
    bool says_empty;       /* send "Content-Length: 0" whatever the method */
    weft_bytes *trailers;  /* to send after the source's last bytes, or NULL */
    struct budget *budget; /* pays for the response's heads, or NULL */
    void (*on_interim)(void *arg, const struct http_head *head); /* gets each 1xx but 101 */
    void *on_interim_arg;
    int times_sent; /* kept by exchange_run */
};

/* A request that is sent again and again may be what kills the servers. */
enum { TIMES_SENT_MAX = 2 };

/* How far an exchange that failed had got. */
enum exchange_failure {
    FAILED_TO_CONNECT, /* the request can go elsewhere */
    FAILED_REPEATABLE, /* the connection ended with no answer, and another try is allowed */
    FAILED_AT_SOURCE,
    FAILED_FOR_GOOD,
};

struct weft_http_response {
    weft_http_client *client;
    struct pooled *connection;
    struct http_head head;
    struct http_body body;
    weft_bytes content; /* what weft_http_response_body has gathered */

    struct weft_http_fetch_options request; /* only its body is used after the head is sent */
    const weft_bytes *request_trailers;
    weft_fiber *uploader;
    atomic_size_t upload_queued;    /* what the kernel still held of the request, when last seen */
    _Atomic weft_time upload_ended; /* WEFT_FOREVER while the uploader runs */
    atomic_int upload_error;        /* why the uploader broke the connection off */
    atomic_bool source_failed;
    bool sent; /* all of the request; read it after joining the uploader */
    bool asked_to_close;

    struct arena arena;
    _Alignas(max_align_t) char first_block[2048];
};

weft_http_response *exchange_run(weft_http_client *client, struct outgoing *request,
                                 enum exchange_failure *failure);

/* weft_http_fetch; with `upgrade`, for ws:// and wss:// URLs. */
weft_http_response *exchange_fetch(weft_http_client *client, const char *url,
                                   const struct weft_http_fetch_options *options, bool upgrade);

/* Sends the request, or begins to. A failure of the connection is left for the reader to find,
 * since the server may have answered before it closed. Fails only if no uploader can be started. */
int exchange_send(weft_http_response *response, const struct outgoing *request);

/* Copies a complete head to `out`, which needs twice its size and one byte more. Lines get CRLF,
 * folded lines are joined, and stray spaces and control characters are mended. Returns the new
 * size, or 0 if a field that frames the body needed mending. */
size_t tidy_head(struct span head, char *out);
