/* The TCP server: one fiber accepts, and each connection gets a fiber of its own. */
#include "server.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>

struct weft_tcp_server {
    weft_tcp_handler *handler;
    void *arg;
    weft_io listener;
};

struct weft_tcp_connection {
    weft_tcp_server *server;
    weft_stream stream;
};

static void serve_connection(void *arg)
{
    weft_tcp_connection *connection = arg;
    weft_stream *stream = &connection->stream;
    if (connection->server->handler(connection, stream, connection->server->arg) ==
        WEFT_TCP_LINGER) {
        shutdown(weft_io_fd(stream->io), SHUT_WR);
        weft_time end = weft_after(2 * WEFT_SECOND);
        weft_deadline(end);
        while (weft_now() < end && weft_read(stream->io, stream->input, sizeof stream->input) > 0)
            continue;
    }
    weft_close(stream->io);
    free(connection);
}

static void accept_connections(void *arg)
{
    weft_tcp_server *server = arg;
    for (;;) {
        weft_io io = weft_accept(server->listener, NULL, NULL);
        weft_tcp_connection *connection = io < 0 ? NULL : malloc(sizeof *connection);
        if (connection) { /* field by field: the buffer costs no memory until it is touched */
            connection->server = server;
            connection->stream.io = io;
            connection->stream.start = connection->stream.end = connection->stream.send_timeout = 0;
        }
        weft_fiber *fiber = connection ? weft_spawn(serve_connection, connection) : NULL;
        if (fiber) {
            weft_detach(fiber);
        } else { /* we are out of descriptors or memory: wait until other connections free some */
            free(connection);
            weft_close(io);
            weft_sleep(10 * WEFT_MS);
        }
    }
}

weft_tcp_server *weft_tcp_server_create(weft_tcp_handler *handler, void *arg,
                                        const struct weft_tcp_options *options)
{
    weft_tcp_server *server = options ? null_with(EINVAL) : malloc(sizeof *server);
    if (server)
        *server = (weft_tcp_server){handler, arg, -1};
    return server;
}

int weft_tcp_server_listen(weft_tcp_server *server, const char *address, weft_address *bound)
{
    char host[INET_ADDRSTRLEN], port[6], more;
    struct sockaddr_in local = {.sin_family = AF_INET};
    if (sscanf(address, "%15[0-9.]:%5[0-9]%c", host, port, &more) != 2 ||
        strtol(port, NULL, 10) > UINT16_MAX || !inet_pton(AF_INET, host, &local.sin_addr))
        return result_of(EINVAL);
    local.sin_port = htons(strtol(port, NULL, 10));
    int fd = server->listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;

    /* Connections inherit the TCP options: send each answer at once, and keep little unsent data,
     * so that epoll says "writable" as soon as a slow reader has taken some. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){16384}, sizeof(int));
    weft_fiber *acceptor = NULL;
    if (bind(fd, (struct sockaddr *)&local, sizeof local) == 0 && listen(fd, SOMAXCONN) == 0)
        acceptor = weft_spawn(accept_connections, server);
    if (!acceptor) {
        weft_close(server->listener);
        return -1;
    }
    if (bound) {
        bound->size = sizeof bound->storage;
        getsockname(fd, &bound->any, &bound->size);
    }
    return weft_detach(acceptor);
}
