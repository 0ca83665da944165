#include "transfer.h"

#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

size_t total_size(const struct msghdr *message)
{
    size_t total = 0;
    for (size_t i = 0; i < message->msg_iovlen; i++)
        total += message->msg_iov[i].iov_len;
    return total;
}

bool has_bytes(const struct iovec *parts, int count)
{
    if (!parts || count > IOV_MAX)
        return false;
    while (count > 0 && parts[count - 1].iov_len == 0)
        count--;
    return count > 0;
}

/* The caller's array is not ours to change, so a part that is half done goes alone, in `spare`. */
struct msghdr rest_of(const struct msghdr *message, size_t done, struct iovec *spare)
{
    struct msghdr rest = *message;
    for (; done > 0 && done >= rest.msg_iov->iov_len; rest.msg_iov++, rest.msg_iovlen--)
        done -= rest.msg_iov->iov_len;
    if (done > 0) {
        *spare =
            (struct iovec){(char *)rest.msg_iov->iov_base + done, rest.msg_iov->iov_len - done};
        rest.msg_iov = spare;
        rest.msg_iovlen = 1;
    }
    return rest;
}

/* A socket reports an error once. The kernel returns the partial count and keeps the error for the
 * next call, so we must not make an attempt that would use it up. */
bool connection_failed(const struct io *io)
{
    if (io->done == 0 || events_now(io->fd, 0) != (POLLERR | POLLHUP))
        return false;
    int unread = 0;
    if (io->events == POLLIN)
        SYSCALL(SYS_ioctl, io->fd, FIONREAD, &unread);
    return unread == 0;
}

static long move_bytes(struct io *io, int flags)
{
    const struct transfer *transfer = io->args;
    struct iovec spare;
    struct msghdr rest = rest_of(transfer->message, io->done, &spare);
    bool reading = io->events == POLLIN;
    if (flags) /* an offset of -1 is the file's own position */
        return SYSCALL(reading ? SYS_preadv2 : SYS_pwritev2, io->fd, rest.msg_iov, rest.msg_iovlen,
                       -1L, -1L, flags);
    const struct iovec *first = rest.msg_iov;
    if (rest.msg_iovlen == 1)
        return SYSCALL(reading ? SYS_read : SYS_write, io->fd, first->iov_base, first->iov_len);
    return SYSCALL(reading ? SYS_readv : SYS_writev, io->fd, first, rest.msg_iovlen);
}

static long move_plainly(struct io *io)
{
    return move_bytes(io, 0);
}

long attempt_file(struct io *io)
{
    /* RWF_NOWAIT would stop at the first page that is not cached, and epoll cannot wait for it. */
    if (is_storage(io->fd)) {
        io->never_waits = true;
        return move_plainly(io);
    }
    long result = move_bytes(io, RWF_NOWAIT);
    if (result == -EOPNOTSUPP || result == -ENOSYS) /* FIFOs, terminals, and older kernels */
        result = without_blocking(io, move_plainly);

    /* Pipes and terminals take all of a write. For an eventfd, a short write is the whole call. */
    struct stat file;
    size_t total = total_size(((struct transfer *)io->args)->message);
    if (io->events == POLLOUT && result > 0 && io->done == 0 && (size_t)result < total &&
        fstat(io->fd, &file) == 0 && (S_ISFIFO(file.st_mode) || isatty(io->fd)))
        io->least = total;
    return result;
}
