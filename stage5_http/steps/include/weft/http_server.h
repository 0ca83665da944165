/* An HTTP/1.1 server. Make these calls on a fiber, except weft_http_main. */
#pragma once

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
 * A connection serves one request after another, and keeps nothing of the earlier ones, whether or
 * not their bodies were read. A client may send requests without waiting for the answers, and gets
 * these in order. The last request is one that the server refuses, one of HTTP/1.0 (you may honour
 * its "Connection: keep-alive"), or one whose Connection field lists "close" in any letter case.
 * Its answer says "Connection: close", and nothing that was sent after it is served.
 *
 * A request that is exactly at a limit is served. One that is over it is refused with the status
 * below, without waiting for the rest of it.
 *
 *   414  the request line has over 8,192 bytes, without its CR LF
 *   431  there are over 100 field lines, or with their CR LF they have over 32,768 bytes
 *   413  the body has over 16 MiB
 */

/* A field that is 0 takes the default in brackets, as all do when `options` is NULL. A timeout may
 * be WEFT_FOREVER. None limits a handler, or a client that moves a body slowly but steadily.
 * The wait for a new connection's first byte counts as idle time too. After each colon stands what
 * the client gets when the time is over: a status, or only a closed connection. */
struct weft_http_options {
    weft_time idle_timeout;   /* from an answer to the next request's first byte (60 s): a close */
    weft_time header_timeout; /* from that byte to the end of the head, in all (10 s): 408 */
    weft_time body_timeout;   /* in which no more of the body comes (30 s): 408 */
    weft_time send_timeout;   /* in which the client takes no more of an answer (30 s): a close */
};

/* ---- Step 5.4 ---- */

/* A whole program. It runs a worker for each CPU and serves with the default options until the
 * process is ended. Once it listens, it prints a line such as "listening on http://127.0.0.1:8080/"
 * with the port that it got, and flushes stdout. If it cannot serve, it says why on stderr and
 * returns 1. */
int weft_http_main(const char *address, weft_http_router *router);
