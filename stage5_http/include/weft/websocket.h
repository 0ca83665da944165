/* WebSocket (RFC 6455), for servers and clients. Make these calls on fibers.
 *
 * One fiber at a time may receive, while any number send, on any workers. Pings and the peer's
 * close are answered inside weft_ws_receive, so some fiber should always be waiting in that call.
 */
#pragma once

#include <weft/http_client.h>

WEFT_API_BEGIN

typedef struct weft_ws weft_ws;

enum weft_ws_type { WEFT_WS_TEXT = 1, WEFT_WS_BINARY = 2 };

/* Why a connection closed. 3000 to 4999 are for applications. */
enum {
    WEFT_WS_NORMAL = 1000,
    WEFT_WS_GOING_AWAY = 1001,
    WEFT_WS_PROTOCOL_ERROR = 1002,
    WEFT_WS_UNSUPPORTED = 1003,
    WEFT_WS_NO_CODE = 1005,  /* never sent: the close frame was empty */
    WEFT_WS_ABNORMAL = 1006, /* never sent: there was no close frame */
    WEFT_WS_BAD_TEXT = 1007,
    WEFT_WS_POLICY = 1008,
    WEFT_WS_TOO_BIG = 1009,
    WEFT_WS_INTERNAL_ERROR = 1011,
    WEFT_WS_TRY_AGAIN_LATER = 1013,
};

#define WEFT_WS_PING_MAX 125   /* bytes */
#define WEFT_WS_REASON_MAX 123 /* bytes */

/* Zero is the default for every field. A time may be WEFT_FOREVER. */
struct weft_ws_options {
    size_t max_message;      /* bytes of a message received: 16 MiB */
    weft_time ping_interval; /* silence before a ping, and then before a disconnect: 30 s */
    weft_time send_timeout;  /* for the peer to take more of a message: 30 s */
    const char *protocols;   /* subprotocols, best first, such as "chat.v2, chat.v1" */
    bool any_origin;         /* server: accept browsers whose page came from another host */
    const struct weft_http_field *fields; /* client: more fields for the handshake */
    size_t field_count;
    weft_http_client *client; /* client: makes the handshake; wss:// needs one with a transport */
};

/* Answers a handshake, in a handler, which must destroy the result before it returns. When the
 * server shuts down, the connection is closed with 1001. `options` may be NULL. On failure the
 * handler should return 0: a bad handshake has been refused with 400, 403 or 426.
 * Errors: EPROTO (refused), ENOMEM, and those of weft_http_upgrade. */
WEFT_SIZED weft_ws *weft_ws_accept(weft_http_request *request,
                                   const struct weft_ws_options *options);

/* Connects to a ws:// or wss:// URL. Errors: EPROTONOSUPPORT (another scheme, or wss with no
 * transport), EPROTO (the server refused, or its handshake is wrong), and those of weft_http_fetch.
 */
WEFT_SIZED weft_ws *weft_ws_connect(const char *url, const struct weft_ws_options *options);

/* The subprotocol that was agreed, or NULL. */
const char *weft_ws_protocol(const weft_ws *ws);

struct weft_ws_message {
    enum weft_ws_type type;
    const char *data; /* with a NUL added; it lasts until the next receive */
    size_t size;
};

/* Waits for a whole message and returns 1, or 0 once the peer has sent its close. If the fiber's
 * deadline or cancellation ends the wait, nothing is lost. Any other error is final: EPROTO,
 * EILSEQ (text that is not UTF-8), EMSGSIZE, ENODATA (the peer left with no close), ECONNABORTED
 * (it did not answer a ping), ENOBUFS (the server's max_buffered), and those of a stream. */
int weft_ws_receive(weft_ws *ws, struct weft_ws_message *message);

/* Send a message or a ping. A failure part of the way through ends the connection.
 * Errors: EINVAL (a bad type, or a ping too long), EILSEQ (text that is not UTF-8), EPIPE (the
 * connection is closing), and those of a stream. */
int weft_ws_send(weft_ws *ws, enum weft_ws_type type, const void *data, size_t size);
int weft_ws_ping(weft_ws *ws, const void *data, size_t size);

/* Begins the close handshake; messages on their way can still be received. `reason` may be NULL.
 * Errors: EINVAL (a code that may not be sent, or a reason too long), and those of weft_ws_send. */
int weft_ws_close(weft_ws *ws, int code, const char *reason);

/* For the fiber that receives: the code of the peer's close, or else WEFT_WS_ABNORMAL. `reason`,
 * unless NULL, gets its text. */
int weft_ws_close_code(const weft_ws *ws, const char **reason);

/* Finishes the close handshake, with 1000 if it has not begun, and frees the connection, which no
 * other fiber may be using. It waits up to 2 s, and leaves errno alone. NULL is ignored. */
void weft_ws_destroy(weft_ws *ws);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

weft_ws *weft_ws_accept_sized(weft_http_request *request, const struct weft_ws_options *options,
                              size_t size);
WEFT_SIZED weft_ws *weft_ws_accept(weft_http_request *request,
                                   const struct weft_ws_options *options)
{
    return weft_ws_accept_sized(request, options, sizeof *options);
}

weft_ws *weft_ws_connect_sized(const char *url, const struct weft_ws_options *options, size_t size);
WEFT_SIZED weft_ws *weft_ws_connect(const char *url, const struct weft_ws_options *options)
{
    return weft_ws_connect_sized(url, options, sizeof *options);
}

WEFT_API_END
