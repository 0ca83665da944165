/* An HTTP/1.1 server. Make these calls on a fiber, except weft_http_main. */
#pragma once

#include <stdint.h>
#include <weft/http_router.h>
#include <weft/tcp_server.h>

/* ---- Step 5.2: `options` is NULL ---- */

typedef struct weft_http_server weft_http_server;
struct weft_http_options;

/* Makes a server that does not listen yet. It takes over the router, and copies the options.
 * Errors: EINVAL (the router is NULL), ENOMEM. */
weft_http_server *weft_http_server_create(weft_http_router *router,
                                          const struct weft_http_options *options);

/* As weft_tcp_server_listen. */
int weft_http_server_listen(weft_http_server *server, const char *address, weft_address *bound);

/* ---- Step 5.3: keep-alive, pipelining, limits and timeouts ----
 *
 * A connection serves one request after another, and keeps nothing of the earlier ones, be their
 * bodies read or not. A client may send requests without waiting for the answers, and gets these in
 * order. The last request is one that the server refuses, one of HTTP/1.0 (you may honour its
 * "Connection: keep-alive"), or one whose Connection field lists "close" in any letter case. Its
 * answer says "Connection: close", and nothing that was sent after it is served.
 */

/* A field that is 0 takes the default in brackets, as all do when `options` is NULL. A request that
 * is exactly at a limit is served. One that is over it is refused with the status below, without
 * waiting for the rest of it. A timeout may be WEFT_FOREVER, and none limits a handler. */
struct weft_http_options {
    weft_time idle_timeout;   /* from an answer to the next request's first byte (60 s): a close */
    weft_time header_timeout; /* from that byte to the end of the head, in all (10 s): 408 */
    weft_time body_timeout;   /* for each KiB of a body (30 s): 408 */
    weft_time send_timeout;   /* see weft_stream_set_send_timeout (30 s): a close */
    size_t max_request_line;  /* bytes, without CR LF (8192, which is the most): 414 */
    size_t max_header_bytes; /* all field lines, with their CR LF (32768, which is the most): 431 */
    size_t max_header_fields; /* (100, which is the most): 431 */
    uint64_t max_body;        /* bytes (16 MiB): 413 */
};

/* ---- Step 5.4 ---- */

/* A whole program. It runs a worker for each CPU and serves with the default options until the
 * process is ended. Once it listens, it prints a line such as "listening on http://127.0.0.1:8080/"
 * with the port that it got, and flushes stdout. If it cannot serve, it says why on stderr and
 * returns 1. */
int weft_http_main(const char *address, weft_http_router *router);
