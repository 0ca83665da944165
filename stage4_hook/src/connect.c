/* connect and accept. Neither has a flag like MSG_DONTWAIT, so each sets O_NONBLOCK for the
 * length of one system call. descriptor.c explains how. */
#include "retry.h"

struct connection {
    const struct sockaddr *address;
    socklen_t size;
    long pending; /* the first attempt's error, such as -EINPROGRESS, or 0 */
};

static long call_connect(struct io *io)
{
    const struct connection *connection = io->args;
    long result = SYSCALL(SYS_connect, io->fd, connection->address, connection->size);
    if (result != -EINPROGRESS || !connection->pending)
        return result;
    /* A shutdown has ended the first handshake, and we have begun a second by asking. */
    shutdown(io->fd, SHUT_RDWR);
    socket_option(io->fd, SO_ERROR); /* which clears it */
    return -ECONNRESET;
}

/* A socket also becomes writable when its connection has failed. Calling connect again gives the
 * outcome, as SO_ERROR would, and also leaves the socket as a blocking connect does. */
static long attempt_connect(struct io *io)
{
    struct connection *connection = io->args;
    long result = without_blocking(io, call_connect);
    if (result == -EISCONN && connection->pending)
        return 0;
    if (result != -EINPROGRESS && result != -EALREADY && result != -EAGAIN)
        return result;

    /* EAGAIN from a Unix socket is a full backlog. From any other it is a real error. */
    if (result == -EAGAIN && socket_option(io->fd, SO_DOMAIN) != AF_UNIX)
        io->never_waits = true;
    if (!connection->pending)
        connection->pending = result;
    return -EAGAIN;
}

HOOK(int, connect, int fd, const struct sockaddr *address, socklen_t size)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(connect)(fd, address, size);
    struct connection connection = {address, size, 0};
    struct io io = {&call, fd, POLLOUT, attempt_connect, .args = &connection};
    io.broken_error = ETIMEDOUT;
    long result = retry(&io);
    /* A connect that does not wait, or times out, says EINPROGRESS where others say EAGAIN. */
    return call_end(&call, result == -EAGAIN ? connection.pending : result);
}

struct arrival {
    struct sockaddr *address;
    socklen_t *size;
};

static long call_accept(struct io *io)
{
    const struct arrival *arrival = io->args;
    return SYSCALL(SYS_accept4, io->fd, arrival->address, arrival->size, io->flags);
}

static long attempt_accept(struct io *io)
{
    long result = without_blocking(io, call_accept);
    return result == -EAGAIN && is_shut_down(io) ? call_accept(io) : result;
}

HOOK(int, accept4, int fd, struct sockaddr *address, socklen_t *size, int flags)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(accept4)(fd, address, size, flags);
    struct arrival arrival = {address, size};
    struct io io = {&call, fd, POLLIN, attempt_accept, .flags = flags, .args = &arrival};
    return call_end(&call, retry(&io));
}

EXPORT int accept(int fd, struct sockaddr *address, socklen_t *size)
{
    return accept4(fd, address, size, 0);
}
