/* The write and send families. A blocking write returns when all of it is sent, but an attempt
 * sends only what fits. So these calls go on from where the last attempt stopped. */
#include "transfer.h"

#include <limits.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>

static long attempt_send(struct io *io)
{
    struct transfer *transfer = io->args;
    if (connection_failed(io))
        return 0;
    struct iovec spare;
    struct msghdr rest = rest_of(transfer->message, io->done, &spare);
    int flags = transfer->flags | MSG_DONTWAIT;
    if (io->done > 0) {
        /* Ancillary data goes once, and a call that has sent something raises no SIGPIPE. */
        rest.msg_controllen = 0;
        flags = (flags | MSG_NOSIGNAL) & ~MSG_FASTOPEN;
    }
    long sent = SYSCALL(SYS_sendmsg, io->fd, &rest, flags);

    if (sent == -EINPROGRESS && !io->never_waits && !is_nonblocking(io->fd)) {
        transfer->flags &= ~MSG_FASTOPEN; /* it has begun to connect, and sent nothing yet */
        return -EAGAIN;
    }
    if (sent > 0) {
        io->least = total_size(transfer->message);
        if (io->until != 0 && io->until != WEFT_FOREVER &&
            socket_option(io->fd, SO_DOMAIN) == AF_UNIX)
            io->until = 0; /* TCP's timeout covers the whole call, but this one each wait */
    }
    return sent;
}

static long attempt_write(struct io *io)
{
    long sent = attempt_send(io);
    return sent == -ENOTSOCK ? attempt_file(io) : sent;
}

static ssize_t write_parts(const struct call *call, int fd, const struct iovec *parts, int count)
{
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
    struct io io = {*call, fd, POLLOUT, attempt_write, .args = &(struct transfer){&message, 0}};
    return call_end(call, retry(&io));
}

HOOK(ssize_t, write, int fd, const void *buffer, size_t size)
{
    struct call call;
    if (size > SSIZE_MAX || !call_begin(&call))
        return REAL(write)(fd, buffer, size);
    return write_parts(&call, fd, &(struct iovec){(void *)buffer, size}, 1);
}

HOOK(ssize_t, writev, int fd, const struct iovec *parts, int count)
{
    struct call call;
    if (!call_begin(&call) || !has_bytes(parts, count))
        return REAL(writev)(fd, parts, count);
    return write_parts(&call, fd, parts, count);
}

/* libc's own would write without passing our hook. */
HOOK(int, eventfd_write, int fd, eventfd_t value)
{
    return write(fd, &value, sizeof value) == sizeof value ? 0 : -1;
}

static long send_message(const struct call *call, int fd, const struct msghdr *message, int flags)
{
    struct transfer transfer = {(struct msghdr *)message, flags};
    struct io io = {*call,        fd,        POLLOUT,
                    attempt_send, &transfer, .never_waits = flags & MSG_DONTWAIT};
    return retry(&io);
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

HOOK(ssize_t, send, int fd, const void *buffer, size_t size, int flags)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(send)(fd, buffer, size, flags);
    struct iovec part = {(void *)buffer, size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    return call_end(&call, send_message(&call, fd, &message, flags));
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
    if (!call_begin(&call) || is_storage(to))
        return REAL(sendfile)(to, from, offset, size);
    struct io io = {call, to, POLLOUT, attempt_sendfile,
                    .args = &(struct source){from, offset, size}};
    if (socket_option(to, SO_TYPE) >= 0) /* a pipe gets only what fits */
        io.least = size;
    return call_end(&call, retry(&io));
}

HOOK(ssize_t, sendfile64, int to, int from, off64_t *offset, size_t size)
{
    if (sizeof(off_t) != sizeof(off64_t))
        return REAL(sendfile64)(to, from, offset, size);
    return sendfile(to, from, (off_t *)offset, size);
}
