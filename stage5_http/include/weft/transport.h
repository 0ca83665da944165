/* A transport changes the bytes between a stream and its socket, as TLS does. The library has none
 * of its own: docs/tls.md shows how to plug in OpenSSL. */
#pragma once

#include <weft/stream.h>

WEFT_API_BEGIN

/* It must last as long as the listeners, clients and streams that use it.
 *
 * Only `open` may wait. The other functions move bytes with MSG_DONTWAIT, and fail with EAGAIN
 * where they would have to wait. They run with the hooks off, perhaps outside a fiber, and never
 * two at once for one session. */
struct weft_transport {
    /* Does the handshake, the first exchange of messages, on a connected socket. Returns the state
     * of the connection, which is called its session, or NULL with errno. `host` is NULL on a
     * server. On a client it is the name or IP address that the peer must prove is its own. The
     * fiber's deadline limits the handshake. */
    void *(*open)(void *arg, weft_io io, const char *host);

    /* As read, with 0 only at an end that the peer announced, and ENODATA at any other end. A later
     * call finds the same end. EAGAIN means that nothing can be read until more input comes. */
    ssize_t (*read)(void *session, void *buffer, size_t size);

    /* As write: it returns how many bytes have gone to the socket. EAGAIN means that the socket is
     * full. The next write then begins with the same bytes, perhaps at another address. */
    ssize_t (*write)(void *session, const void *data, size_t size);

    /* Announces the end of the output, as TLS's close_notify does. Returns 0 or -1. */
    int (*finish)(void *session);

    void (*close)(void *session); /* frees it; it sends nothing, and leaves the socket open */
    void *arg;
};

/* weft_stream_open over a transport, or over none if it is NULL. It waits for the handshake. On
 * failure the socket is still the caller's. Errors: ENOMEM, and those of the transport's `open`. */
weft_stream *weft_stream_open_over(weft_io io, const struct weft_transport *transport,
                                   const char *host);

WEFT_API_END
