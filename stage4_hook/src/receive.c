/* The recv family. */
#include "retry.h"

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
    return MIN((size_t)least, size);
}

long attempt_receive(struct io *io)
{
    /* One call never reads across the mark that urgent data leaves. */
    if (connection_failed(io) || (io->done > 0 && sockatmark(io->fd) == 1))
        return 0;
    struct iovec spare;
    struct msghdr rest = rest_of(io, &spare);
    const struct iovec *part = rest.msg_iov;
    int flags = io->shut_down ? io->flags : io->flags | MSG_DONTWAIT;
    /* The kernel takes less time over a plain buffer than over a msghdr. */
    long got = io->results || rest.msg_iovlen != 1 || flags & MSG_WAITALL || low_water_is_used
                   ? SYSCALL(SYS_recvmsg, io->fd, &rest, flags)
                   : SYSCALL(SYS_recvfrom, io->fd, part->iov_base, part->iov_len, flags, 0L, 0L);

    /* We may have shut it down ourselves, and half an answer must not pass for a whole one. */
    if (got == 0 && io->call.overdue && is_connection(io->fd))
        return -ECONNRESET;
    if (got < 0 || (got == 0 && io->done > 0))
        return got;
    if (io->results) {
        io->results->msg_namelen = rest.msg_namelen;
        io->results->msg_controllen = rest.msg_controllen;
        io->results->msg_flags = rest.msg_flags;
    }
    io->least = least_to_receive(io, &rest, got);
    return got;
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

/* `asked` is a copy, because each attempt needs the sizes as the caller gave them. */
static ssize_t receive(int fd, struct msghdr asked, int flags, struct msghdr *results)
{
    bool peeks = flags & MSG_PEEK && socket_option(fd, SO_PEEK_OFF) < 0; /* if set, it advances */
    return retry(&(struct io){fd, POLLIN, peeks ? attempt_peek : attempt_receive, &asked, flags,
                              results, .never_waits = never_waits(fd, flags)});
}

HOOK(ssize_t, recvmsg, int fd, struct msghdr *message, int flags)
{
    return message && can_park() ? receive(fd, *message, flags, message)
                                 : REAL(recvmsg)(fd, message, flags);
}

HOOK(ssize_t, recvfrom, int fd, void *buffer, size_t size, int flags, struct sockaddr *from,
     socklen_t *from_size)
{
    if (!can_park())
        return REAL(recvfrom)(fd, buffer, size, flags, from, from_size);
    if (from && !from_size)
        return errno_result(EFAULT);
    struct iovec part = {buffer, size};
    struct msghdr message = {from, from ? *from_size : 0, &part, .msg_iovlen = 1};
    ssize_t got = receive(fd, message, flags, from ? &message : NULL);
    if (got >= 0 && from)
        *from_size = message.msg_namelen;
    return got;
}

EXPORT ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
    return recvfrom(fd, buffer, size, flags, NULL, NULL);
}

struct batch {
    struct io io;
    struct mmsghdr *messages;
    unsigned count;
    struct timespec *timeout;
    weft_time until;
};

/* Here `done` counts messages. As in the kernel, the socket's timeout starts anew for each, and the
 * call's own timeout is looked at only when one has come. */
static long attempt_batch(struct io *io)
{
    struct batch *batch = container_of(io, struct batch, io);
    if (io->done > 0 && events_now(io->fd, 0) & POLLERR) /* it is for the next call to report */
        return 0;
    if (batch->timeout)
        *batch->timeout = to_timespec(time_left(batch->until));
    int flags = io->shut_down ? io->flags : io->flags | MSG_DONTWAIT;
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
    if (!is_valid_timeout(timeout) || !can_park())
        return REAL(recvmmsg)(fd, messages, count, flags, timeout);
    struct io io = {fd, POLLIN, attempt_batch, .flags = flags};
    io.never_waits = never_waits(fd, flags);
    io.least = flags & MSG_WAITFORONE ? 1 : count;
    struct batch batch = {io, messages, count, timeout, after_timeout(timeout)};
    return retry(&batch.io);
}
