/* Socket calls. A handle is simply the descriptor, which we have made non-blocking. */
#include "poller.h"

#include <fcntl.h>
#include <unistd.h>

/* A fiber whose socket is always ready never waits, so every 64th call lets the others run. */
static _Thread_local unsigned calls;

/* Makes a system call, and waits and makes it again for as long as it says "not yet". It is a macro
 * because a function would get the call's first result, and not the call. */
#define UNTIL_DONE(io, call)                                                                       \
    ({                                                                                             \
        ssize_t result;                                                                            \
        if (++calls % 64 == 0)                                                                     \
            weft_yield();                                                                          \
        while ((result = (call)) < 0 &&                                                            \
               (errno == EAGAIN || errno == EINPROGRESS || errno == EALREADY) &&                   \
               descriptor_wait(io) == 0)                                                           \
            continue;                                                                              \
        result;                                                                                    \
    })

weft_io weft_io_adopt(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) < 0 ? -1 : fd;
}

int weft_io_fd(weft_io io)
{
    return io;
}

int weft_close(weft_io io)
{
    return close(io);
}

weft_io weft_accept(weft_io listener, struct sockaddr *peer, socklen_t *size)
{
    return UNTIL_DONE(listener, accept4(listener, peer, size, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

/* On Linux, asking again tells how the attempt stands: EALREADY, success, or why it failed. */
int weft_connect(weft_io io, const struct sockaddr *address, socklen_t size)
{
    return UNTIL_DONE(io, connect(io, address, size));
}

ssize_t weft_read(weft_io io, void *buffer, size_t size)
{
    return UNTIL_DONE(io, recv(io, buffer, size, 0));
}

ssize_t weft_write(weft_io io, const void *buffer, size_t size)
{
    ssize_t sent = 0;
    for (size_t done = 0; done < size && sent >= 0; done += sent)
        sent = UNTIL_DONE(io, send(io, (const char *)buffer + done, size - done, MSG_NOSIGNAL));
    return sent < 0 ? -1 : (ssize_t)size;
}
