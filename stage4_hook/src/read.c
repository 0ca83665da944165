/* The read and recv families. */
#include "transfer.h"

#include <limits.h>

static long attempt_read(struct io *io)
{
    const struct transfer *transfer = io->args;
    long got = SYSCALL(SYS_recvmsg, io->fd, transfer->message, MSG_DONTWAIT);
    return got == -ENOTSOCK ? attempt_file(io) : got;
}

static ssize_t read_parts(const struct call *call, int fd, const struct iovec *parts, int count)
{
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
    struct io io = {*call, fd, POLLIN, attempt_read, .args = &(struct transfer){&message, 0}};
    return call_end(call, retry(&io));
}

HOOK(ssize_t, read, int fd, void *buffer, size_t size)
{
    struct call call;
    /* A read of nothing returns at once, where a recv of nothing would wait. */
    if (size == 0 || size > SSIZE_MAX || !call_begin(&call))
        return REAL(read)(fd, buffer, size);
    return read_parts(&call, fd, &(struct iovec){buffer, size}, 1);
}

HOOK(ssize_t, readv, int fd, const struct iovec *parts, int count)
{
    struct call call;
    if (!call_begin(&call) || !has_bytes(parts, count))
        return REAL(readv)(fd, parts, count);
    return read_parts(&call, fd, parts, count);
}

static bool carries_descriptors(struct msghdr *message)
{
    for (struct cmsghdr *item = CMSG_FIRSTHDR(message); item; item = CMSG_NXTHDR(message, item))
        if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SCM_RIGHTS)
            return true;
    return message->msg_flags & MSG_CTRUNC;
}

/* The arguments of a recvmsg, and what they were before the kernel wrote its results over them. */
struct receipt {
    struct msghdr *message, asked;
    int flags;
};

static long attempt_receive(struct io *io)
{
    const struct receipt *receipt = io->args;
    if (connection_failed(io))
        return 0;
    struct iovec spare;
    struct msghdr rest = rest_of(&receipt->asked, io->done, &spare);
    long got = SYSCALL(SYS_recvmsg, io->fd, &rest, receipt->flags | MSG_DONTWAIT);
    if (got < 0 || (got == 0 && io->done > 0))
        return got;

    receipt->message->msg_namelen = rest.msg_namelen;
    receipt->message->msg_controllen = rest.msg_controllen;
    receipt->message->msg_flags = rest.msg_flags;
    if (receipt->flags & MSG_WAITALL && socket_option(io->fd, SO_TYPE) == SOCK_STREAM)
        io->least = carries_descriptors(&rest) ? 0 : total_size(&receipt->asked);
    return got;
}

/* MSG_PEEK with MSG_WAITALL. A peek takes nothing, so each attempt starts from the beginning. */
static long attempt_peek_all(struct io *io)
{
    bool ended = events_now(io->fd, POLLRDHUP) & (POLLRDHUP | POLLHUP);
    io->done = 0;
    long got = attempt_receive(io);
    bool enough = got <= 0 || (size_t)got >= io->least || ended;
    io->least = 0;
    if (enough || socket_option(io->fd, SO_DOMAIN) == AF_UNIX) /* which does not wait for more */
        return got;
    io->done = got; /* the result, should the wait fail */
    return -EAGAIN;
}

static bool never_waits(int fd, int flags)
{
    return flags & (MSG_DONTWAIT | MSG_ERRQUEUE) ||
           (flags & MSG_OOB && socket_option(fd, SO_TYPE) == SOCK_STREAM);
}

static long receive(struct call *call, int fd, struct msghdr *message, int flags)
{
    struct io io = {*call, fd, POLLIN, attempt_receive, .never_waits = never_waits(fd, flags)};
    io.args = &(struct receipt){message, *message, flags};
    if (flags & MSG_PEEK && flags & MSG_WAITALL)
        io.attempt = attempt_peek_all;
    return retry(&io);
}

HOOK(ssize_t, recvmsg, int fd, struct msghdr *message, int flags)
{
    struct call call;
    if (!message || !call_begin(&call))
        return REAL(recvmsg)(fd, message, flags);
    return call_end(&call, receive(&call, fd, message, flags));
}

static ssize_t receive_from(struct call *call, int fd, struct iovec part, int flags,
                            struct sockaddr *from, socklen_t *from_size)
{
    if (from && !from_size)
        return call_end(call, -EFAULT);
    struct msghdr message = {from, from ? *from_size : 0, &part, .msg_iovlen = 1};
    long got = receive(call, fd, &message, flags);
    if (got >= 0 && from)
        *from_size = message.msg_namelen;
    return call_end(call, got);
}

HOOK(ssize_t, recvfrom, int fd, void *buffer, size_t size, int flags, struct sockaddr *from,
     socklen_t *from_size)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(recvfrom)(fd, buffer, size, flags, from, from_size);
    return receive_from(&call, fd, (struct iovec){buffer, size}, flags, from, from_size);
}

HOOK(ssize_t, recv, int fd, void *buffer, size_t size, int flags)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(recv)(fd, buffer, size, flags);
    return receive_from(&call, fd, (struct iovec){buffer, size}, flags, NULL, NULL);
}

struct batch {
    struct mmsghdr *messages;
    unsigned count;
    int flags;
    struct timespec *timeout;
    weft_time until;
};

/* Here `done` counts messages. As in the kernel, the socket's timeout starts anew for each, and the
 * call's own timeout is looked at only when one has come. */
static long attempt_batch(struct io *io)
{
    struct batch *batch = io->args;
    if (io->done > 0 && events_now(io->fd, 0) & POLLERR) /* it is for the next call to report */
        return 0;
    if (batch->timeout)
        *batch->timeout = to_timespec(time_left(batch->until));
    long got = SYSCALL(SYS_recvmmsg, io->fd, batch->messages + io->done, batch->count - io->done,
                       batch->flags | MSG_DONTWAIT, batch->timeout);
    if (got > 0) {
        io->until = 0;
        if (time_left(batch->until) == 0)
            io->least = 0;
    }
    return got;
}

HOOK(int, recvmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags,
     struct timespec *timeout)
{
    struct call call;
    if (!is_valid_timeout(timeout) || !call_begin(&call))
        return REAL(recvmmsg)(fd, messages, count, flags, timeout);
    struct batch batch = {messages, count, flags, timeout, after_timeout(timeout)};
    struct io io = {call, fd, POLLIN, attempt_batch, &batch, .never_waits = never_waits(fd, flags)};
    io.least = flags & MSG_WAITFORONE ? 1 : count;
    return call_end(&call, retry(&io));
}
