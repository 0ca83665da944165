/* A TCP server: it accepts connections, and calls a handler for each on a fiber of its own.
 *
 * Make these calls on a fiber. The mini's servers run until the process ends; stopping one without
 * losing a request is part of the second round.
 */
#pragma once

#include <weft/stream.h>

/* ---- Step 5.1. See <weft/stream.h> too. ---- */

/* A socket address: pass &address.any and address.size to system calls. */
typedef struct {
    socklen_t size;
    union {
        struct sockaddr any;
        struct sockaddr_storage storage;
    };
} weft_address;

typedef struct weft_tcp_server weft_tcp_server;
typedef struct weft_tcp_connection weft_tcp_connection;

/* How a handler wants its connection closed. Both ways first send what the stream still holds. */
enum weft_tcp_next {
    WEFT_TCP_CLOSE,
    /* Close in stages: stop sending, then read and drop input until the peer closes too, but give
     * up after a time of your choice from 1 to 10 s. Closing with unread input resets the
     * connection, and the peer may then lose what was sent last. */
    WEFT_TCP_LINGER,
};

/* The stream lasts until the handler returns. Then the server closes it, and frees all that the
 * connection had. Only the library has calls that use `connection`, so it may be NULL. */
typedef enum weft_tcp_next weft_tcp_handler(weft_tcp_connection *connection, weft_stream *stream,
                                            void *arg);

/* Makes a server that does not listen yet. `options` is always NULL. Errors: ENOMEM. */
struct weft_tcp_options;
weft_tcp_server *weft_tcp_server_create(weft_tcp_handler *handler, void *arg,
                                        const struct weft_tcp_options *options);

/* Starts to accept connections in the background, and returns 0. `address` is an IPv4 address and a
 * port, such as "127.0.0.1:8080". Port 0 takes a free port. Stores the address that it got in
 * `bound`, unless that is NULL. The port of a program that has just ended can be used again at
 * once.
 *
 * Hundreds of clients may connect at once. When the process is out of descriptors, the server
 * neither stops nor spins: it accepts again once there are some.
 *
 * Errors: EINVAL (no port, or one that is no number up to 65535), ENOMEM, and those of socket, bind
 * and listen, such as EADDRINUSE. */
int weft_tcp_server_listen(weft_tcp_server *server, const char *address, weft_address *bound);
