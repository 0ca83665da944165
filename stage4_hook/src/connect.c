/* connect and accept. Neither has a flag like MSG_DONTWAIT, so each sets O_NONBLOCK for the
 * length of one system call. descriptor.c explains how. */
#include "retry.h"

/* A socket also becomes writable when its connection has failed. Calling connect again gives the
 * outcome, as SO_ERROR would, and also leaves the socket as a blocking connect does. */
static long attempt_connect(struct io *io)
{
    long result = without_blocking(io, SYS_connect);
    if (io->pending && result == -EISCONN)
        return 0;
    if (io->pending && result == -EINPROGRESS) {
        /* A shutdown has ended the first handshake, and we have begun a second by asking. */
        shutdown(io->fd, SHUT_RDWR);
        socket_option(io->fd, SO_ERROR); /* which clears it */
        return -ECONNRESET;
    }
    if (result != -EINPROGRESS && result != -EALREADY && result != -EAGAIN)
        return result;

    /* EAGAIN from a Unix socket is a full backlog. From any other it is a real error. */
    if (result == -EAGAIN && socket_option(io->fd, SO_DOMAIN) != AF_UNIX)
        io->never_waits = true;
    if (!io->pending)
        io->pending = (int)-result;
    return -EAGAIN;
}

HOOK(int, connect, int fd, const struct sockaddr *address, socklen_t size)
{
    if (!can_park())
        return REAL(connect)(fd, address, size);
    struct io io = {fd, POLLOUT, attempt_connect, .args = {(long)address, size}};
    int error = retry(&io) < 0 ? errno_get() : 0;
    if (error == ECONNRESET && io.call.overdue) /* we broke it, before it was a connection */
        error = ETIMEDOUT;
    /* A connect that does not wait, or times out, says EINPROGRESS where others say EAGAIN. */
    return errno_result(error == EAGAIN ? io.pending : error);
}

static long attempt_accept(struct io *io)
{
    return without_blocking(io, SYS_accept4);
}

HOOK(int, accept4, int fd, struct sockaddr *address, socklen_t *size, int flags)
{
    if (!can_park())
        return REAL(accept4)(fd, address, size, flags);
    struct io io = {fd, POLLIN, attempt_accept, .args = {(long)address, (long)size, flags}};
    return retry(&io);
}

EXPORT int accept(int fd, struct sockaddr *address, socklen_t *size)
{
    return accept4(fd, address, size, 0);
}
