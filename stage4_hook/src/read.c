/* The read and recv families. */
#include "retry.h"

#include <limits.h>
#include <sys/eventfd.h>

/* SO_RCVLOWAT makes a blocking read wait for more than one byte. Few programs use it, and asking
 * for it would add a system call to most reads. So we ask only if the process has ever set it. */
static atomic_bool low_water_is_used;

HOOK(int, setsockopt, int fd, int level, int option, const void *value, socklen_t size)
{
    if (level == SOL_SOCKET && option == SO_RCVLOWAT)
        low_water_is_used = true;
    return REAL(setsockopt)(fd, level, option, value, size);
}

static bool is_unix(int fd)
{
    return socket_option(fd, SO_DOMAIN) == AF_UNIX;
}

/* A Unix socket can carry descriptors beside its bytes. A read stops where it meets some, even if
 * the caller had no room for them. It does not stop at credentials for which there was no room. */
static bool carries_descriptors(int fd, struct msghdr *message)
{
    for (struct cmsghdr *item = CMSG_FIRSTHDR(message); item; item = CMSG_NXTHDR(message, item))
        if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SCM_RIGHTS)
            return true;
    return message->msg_flags & MSG_CTRUNC && is_unix(fd) && socket_option(fd, SO_PASSCRED) != 1;
}

/* How many bytes a blocking call would wait for, now that `got` more have come in `piece`. */
static size_t least_to_receive(const struct io *io, struct msghdr *piece, size_t got)
{
    int flags = io->flags;
    size_t size = total_size(io->message);
    if (io->never_waits || io->done + got >= size || !(flags & MSG_WAITALL || low_water_is_used))
        return 0;
    long least = flags & MSG_WAITALL ? (long)size : socket_option(io->fd, SO_RCVLOWAT);
    if (least <= 1 || socket_option(io->fd, SO_TYPE) != SOCK_STREAM ||
        carries_descriptors(io->fd, piece) || (flags & MSG_PEEK && is_unix(io->fd)))
        return 0;
    return (size_t)least < size ? (size_t)least : size;
}

/* The kernel takes less time over a plain buffer than over a msghdr. */
static long receive_once(const struct io *io, struct msghdr *rest, int flags)
{
    if (io->args || rest->msg_iovlen != 1 || io->flags & MSG_WAITALL || low_water_is_used)
        return SYSCALL(SYS_recvmsg, io->fd, rest, flags);
    const struct iovec *part = rest->msg_iov;
    return SYSCALL(SYS_recvfrom, io->fd, part->iov_base, part->iov_len, flags, NULL, NULL);
}

/* io->args is NULL, or the caller's msghdr, which gets the results. */
long attempt_receive(struct io *io)
{
    /* One call never reads across the mark that urgent data leaves. */
    if (connection_failed(io) || (io->done > 0 && sockatmark(io->fd) == 1))
        return 0;
    struct iovec spare;
    struct msghdr rest = rest_of(io, &spare), *results = io->args;
    long got = receive_once(io, &rest, io->flags | MSG_DONTWAIT);
    if (got == -EAGAIN && is_shut_down(io))
        got = receive_once(io, &rest, io->flags);

    /* We may have shut it down ourselves, and half an answer must not pass for a whole one. */
    if (got == 0 && io->call->overdue && is_connection(io->fd))
        return -ECONNRESET;
    if (got < 0 || (got == 0 && io->done > 0))
        return got;
    if (results) {
        results->msg_namelen = rest.msg_namelen;
        results->msg_controllen = rest.msg_controllen;
        results->msg_flags = rest.msg_flags;
    }
    io->least = least_to_receive(io, &rest, got);
    return got;
}

HOOK(ssize_t, read, int fd, void *buffer, size_t size)
{
    struct call call;
    /* A read of nothing returns at once, where a recv of nothing would wait. */
    if (size == 0 || size > SSIZE_MAX || !call_begin(&call))
        return REAL(read)(fd, buffer, size);
    return read_or_write(&call, fd, POLLIN, &(struct iovec){buffer, size}, 1);
}

HOOK(ssize_t, readv, int fd, const struct iovec *parts, int count)
{
    struct call call;
    if (!call_begin(&call) || !has_bytes(parts, count))
        return REAL(readv)(fd, parts, count);
    return read_or_write(&call, fd, POLLIN, parts, count);
}

/* libc's own would read without passing our hook. */
EXPORT int eventfd_read(int fd, eventfd_t *value)
{
    return read(fd, value, sizeof *value) == sizeof *value ? 0 : -1;
}

/* MSG_PEEK leaves the bytes in the socket, so each attempt starts from the beginning. */
static long attempt_peek(struct io *io)
{
    bool ended = events_now(io->fd, POLLRDHUP) & (POLLRDHUP | POLLHUP);
    io->done = 0;
    long got = attempt_receive(io);
    bool enough = got <= 0 || (size_t)got >= io->least || ended;
    io->least = 0;
    if (enough)
        return got;
    io->done = got; /* the result, should the wait fail */
    return -EAGAIN;
}

static bool never_waits(int fd, int flags)
{
    return flags & MSG_DONTWAIT || (flags & MSG_ERRQUEUE && !is_unix(fd)) ||
           (flags & MSG_OOB && socket_option(fd, SO_TYPE) == SOCK_STREAM);
}

static ssize_t receive(struct call *call, int fd, struct msghdr *message, int flags, bool results)
{
    struct msghdr asked = *message; /* each attempt needs the sizes as the caller gave them */
    struct io io = {
        call, fd, POLLIN, attempt_receive, &asked, flags, .args = results ? message : NULL};
    io.never_waits = never_waits(fd, flags);
    if (flags & MSG_PEEK && socket_option(fd, SO_PEEK_OFF) < 0) /* if set, the kernel advances */
        io.attempt = attempt_peek;
    return call_end(call, retry(&io));
}

HOOK(ssize_t, recvmsg, int fd, struct msghdr *message, int flags)
{
    struct call call;
    if (!message || !call_begin(&call))
        return REAL(recvmsg)(fd, message, flags);
    return receive(&call, fd, message, flags, true);
}

HOOK(ssize_t, recvfrom, int fd, void *buffer, size_t size, int flags, struct sockaddr *from,
     socklen_t *from_size)
{
    struct call call;
    if (!call_begin(&call))
        return REAL(recvfrom)(fd, buffer, size, flags, from, from_size);
    if (from && !from_size)
        return call_end(&call, -EFAULT);
    struct iovec part = {buffer, size};
    struct msghdr message = {from, from ? *from_size : 0, &part, .msg_iovlen = 1};
    ssize_t got = receive(&call, fd, &message, flags, from != NULL);
    if (got >= 0 && from)
        *from_size = message.msg_namelen;
    return got;
}

EXPORT ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
    return recvfrom(fd, buffer, size, flags, NULL, NULL);
}

struct batch {
    struct mmsghdr *messages;
    unsigned count;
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
    int flags = is_shut_down(io) ? io->flags : io->flags | MSG_DONTWAIT;
    long got = SYSCALL(SYS_recvmmsg, io->fd, batch->messages + io->done, batch->count - io->done,
                       flags, batch->timeout);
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
    struct batch batch = {messages, count, timeout, after_timeout(timeout)};
    struct io io = {&call, fd, POLLIN, attempt_batch, .flags = flags, .args = &batch};
    io.never_waits = never_waits(fd, flags);
    io.least = flags & MSG_WAITFORONE ? 1 : count;
    return call_end(&call, retry(&io));
}
