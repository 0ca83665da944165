/* The write and send families. A blocking write returns when all of it is sent, but an attempt
 * sends only what fits. So these calls go on from where the last attempt stopped. */
#include "retry.h"

#include <limits.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

long attempt_send(struct io *io)
{
    if (connection_failed(io))
        return 0;
    struct iovec spare;
    struct msghdr rest = rest_of(io, &spare);
    /* If we have shut the socket down ourselves, that must not kill the program. */
    int flags = io->flags | MSG_DONTWAIT | (io->call->overdue ? MSG_NOSIGNAL : 0);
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

HOOK(ssize_t, write, int fd, const void *buffer, size_t size)
{
    struct call call;
    if (size > SSIZE_MAX || !call_begin(&call))
        return REAL(write)(fd, buffer, size);
    return read_or_write(&call, fd, POLLOUT, &(struct iovec){(void *)buffer, size}, 1);
}

HOOK(ssize_t, writev, int fd, const struct iovec *parts, int count)
{
    struct call call;
    if (!call_begin(&call) || !has_bytes(parts, count))
        return REAL(writev)(fd, parts, count);
    return read_or_write(&call, fd, POLLOUT, parts, count);
}

/* libc's own would write without passing our hook. */
EXPORT int eventfd_write(int fd, eventfd_t value)
{
    return write(fd, &value, sizeof value) == sizeof value ? 0 : -1;
}

static long send_message(struct call *call, int fd, const struct msghdr *message, int flags)
{
    return retry(&(struct io){call, fd, POLLOUT, attempt_send, (struct msghdr *)message, flags,
                              .never_waits = flags & MSG_DONTWAIT});
}

HOOK(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags)
{
    struct call call;
    if (!message || !call_begin(&call))
        return REAL(sendmsg)(fd, message, flags);
    return call_end(&call, send_message(&call, fd, message, flags));
}

HOOK(ssize_t, sendto, int fd, const void *buffer, size_t size, int flags, const struct sockaddr *to,
     socklen_t to_size)
{
    struct call call;
    /* sendto refuses an address that is too long, which sendmsg would cut. */
    if ((to && to_size > sizeof(struct sockaddr_storage)) || !call_begin(&call))
        return REAL(sendto)(fd, buffer, size, flags, to, to_size);
    struct iovec part = {(void *)buffer, size};
    struct msghdr message = {(void *)to, to_size, &part, .msg_iovlen = 1};
    return call_end(&call, send_message(&call, fd, &message, flags));
}

EXPORT ssize_t send(int fd, const void *buffer, size_t size, int flags)
{
    return sendto(fd, buffer, size, flags, NULL, 0);
}

/* One message at a time, since a stream may take any of them in pieces. */
HOOK(int, sendmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    struct call call;
    if (!messages || count == 0 || flags & MSG_DONTWAIT || !call_begin(&call) || is_nonblocking(fd))
        return REAL(sendmmsg)(fd, messages, count, flags);
    long done = 0;
    while (done < count && done < IOV_MAX) {
        struct mmsghdr *next = &messages[done];
        long sent = send_message(&call, fd, &next->msg_hdr, flags);
        if (sent < 0)
            return call_end(&call, done > 0 ? done : sent);
        next->msg_len = sent;
        done++;
        if ((size_t)sent < total_size(&next->msg_hdr))
            break;
    }
    return call_end(&call, done);
}

struct source {
    int fd;
    off_t *offset;
    size_t size;
};

static long call_sendfile(struct io *io)
{
    const struct source *source = io->args;
    return SYSCALL(SYS_sendfile, io->fd, source->fd, source->offset, source->size - io->done);
}

static long attempt_sendfile(struct io *io)
{
    return connection_failed(io) ? 0 : without_blocking(io, call_sendfile);
}

HOOK(ssize_t, sendfile, int to, int from, off_t *offset, size_t size)
{
    struct call call;
    if (!call_begin(&call) || type_of(to) == S_IFREG)
        return REAL(sendfile)(to, from, offset, size);
    struct io io = {&call, to, POLLOUT, attempt_sendfile,
                    .args = &(struct source){from, offset, size}};
    if (socket_option(to, SO_TYPE) >= 0) /* a pipe gets only what fits */
        io.least = size;
    return call_end(&call, retry(&io));
}

EXPORT ssize_t sendfile64(int, int, off64_t *, size_t) __attribute__((alias("sendfile")));
