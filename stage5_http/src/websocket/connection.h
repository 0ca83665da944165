/* A WebSocket after its handshake. */
#pragma once

#include "../client/pool.h"
#include "frame.h"

#include <weft/channel.h>
#include <weft/sync.h>

struct weft_ws {
    weft_stream *stream;
    weft_http_request *request; /* on a server, which owns the stream */
    struct pooled *connection;  /* on a client */
    char *protocol;
    weft_time ping_interval, send_timeout;
    weft_fiber *farewell; /* says 1001 when the server shuts down */

    weft_semaphore *turn; /* to write; it guards `closing` */
    bool closing;         /* nothing more may be sent */

    /* Pings and pongs that cannot leave at once. The receiver makes these at the first. */
    weft_channel *controls;
    weft_fiber *courier;
    _Atomic weft_time ping_left; /* when our last delayed ping did; WEFT_FOREVER while it waits */

    /* The receiving fiber's. */
    struct ws_decoder decoder;
    weft_time silent_until; /* when to ping, or having pinged to give up; 0 just after input */
    bool pinged;
    int error;      /* that ended receiving */
    int close_code; /* from the peer, or 0 */
    const char *close_reason;
};

/* Makes all that can fail, before the handshake is final. Errors: EINVAL, ENOMEM. */
weft_ws *ws_create(const struct weft_ws_options *options);

/* Starts on a stream, once `request` or `connection` is set. */
void ws_start(weft_ws *ws, weft_stream *stream);
