/* The send family. A blocking send returns when all of it is sent, but an attempt
 * sends only what fits. So these calls go on from where the last attempt stopped. */
#include "retry.h"

#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

long attempt_send(struct io *io)
{
    if (connection_failed(io))
        return 0;
    struct iovec spare;
    struct msghdr rest = rest_of(io, &spare);
    /* If we have shut the socket down ourselves, that must not kill the program. */
    int flags = io->flags | MSG_DONTWAIT | (io->call.overdue ? MSG_NOSIGNAL : 0);
    if (io->done > 0) {
        /* Ancillary data goes once, and a call that has sent something raises no SIGPIPE. */
        rest.msg_controllen = 0;
        flags = (flags | MSG_NOSIGNAL) & ~MSG_FASTOPEN;
    }
    /* The kernel takes less time over a plain buffer than over a msghdr. */
    const struct iovec *part = rest.msg_iov;
    long sent = rest.msg_iovlen == 1 && part && !rest.msg_name && rest.msg_controllen == 0
                    ? SYSCALL(SYS_sendto, io->fd, part->iov_base, part->iov_len, flags, NULL, 0L)
                    : SYSCALL(SYS_sendmsg, io->fd, &rest, flags);

    if (sent == -EINPROGRESS && !io->never_waits && !is_nonblocking(io->fd)) {
        io->flags &= ~MSG_FASTOPEN; /* it has begun to connect, and sent nothing yet */
        return -EAGAIN;
    }
    if (sent > 0) {
        io->least = total_size(io->message);
        if (io->until != 0 && io->until != WEFT_FOREVER &&
            socket_option(io->fd, SO_DOMAIN) == AF_UNIX)
            io->until = 0; /* TCP's timeout covers the whole call, but this one each wait */
    }
    return sent;
}

HOOK(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags)
{
    if (!message || !can_park())
        return REAL(sendmsg)(fd, message, flags);
    return retry(&(struct io){fd, POLLOUT, attempt_send, message, flags,
                              .never_waits = flags & MSG_DONTWAIT});
}

HOOK(ssize_t, sendto, int fd, const void *buffer, size_t size, int flags, const struct sockaddr *to,
     socklen_t to_size)
{
    /* sendto refuses an address that is too long, which sendmsg would cut. */
    if ((to && to_size > sizeof(struct sockaddr_storage)) || !can_park())
        return REAL(sendto)(fd, buffer, size, flags, to, to_size);
    struct iovec part = {(void *)buffer, size};
    return sendmsg(fd, &(struct msghdr){(void *)to, to_size, &part, .msg_iovlen = 1}, flags);
}

EXPORT ssize_t send(int fd, const void *buffer, size_t size, int flags)
{
    return sendto(fd, buffer, size, flags, NULL, 0);
}

/* One message at a time, since a stream may take any of them in pieces. */
HOOK(int, sendmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    if (!messages || count == 0 || flags & MSG_DONTWAIT || !can_park() || is_nonblocking(fd))
        return REAL(sendmmsg)(fd, messages, count, flags);
    struct call call = call_begin();
    long done = 0;
    for (bool whole = true; whole && done < count && done < IOV_MAX; done++) {
        ssize_t sent = sendmsg(fd, &messages[done].msg_hdr, flags);
        if (sent < 0)
            return done > 0 ? call_end(&call, done) : -1;
        messages[done].msg_len = sent;
        whole = (size_t)sent == total_size(&messages[done].msg_hdr);
    }
    return done;
}

static long attempt_sendfile(struct io *io)
{
    long sent = connection_failed(io) ? 0 : without_blocking(io, SYS_sendfile);
    io->args[2] -= MAX(sent, 0); /* the size */
    return sent;
}

HOOK(ssize_t, sendfile, int to, int from, off_t *offset, size_t size)
{
    mode_t type = can_park() ? type_of(to) : S_IFREG;
    if (type == S_IFREG)
        return REAL(sendfile)(to, from, offset, size);
    /* A socket gets all of it, and a pipe only what fits. */
    return retry(&(struct io){to, POLLOUT, attempt_sendfile, .args = {from, (long)offset, size},
                              .least = type == S_IFSOCK ? size : 0});
}

EXPORT ssize_t sendfile64(int, int, off64_t *, size_t) __attribute__((alias("sendfile")));
