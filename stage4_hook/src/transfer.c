/* read and write, on any kind of descriptor, and what all calls that move bytes have in common. */
#include "retry.h"

#include <limits.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

size_t total_size(const struct msghdr *message)
{
    size_t total = 0;
    for (size_t i = 0; i < message->msg_iovlen; i++)
        total += message->msg_iov[i].iov_len;
    return total;
}

/* The caller's array is not ours to change, so we copy a half-done part to `spare`. */
struct msghdr rest_of(const struct io *io, struct iovec *spare)
{
    struct msghdr rest = *io->message;
    size_t done = io->done;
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

/* Whether the descriptor is not of a kind that can be asked in this way. */
static bool is_refusal(long result)
{
    return result == -ENOTSOCK || result == -EOPNOTSUPP || result == -EINVAL || result == -ENOSYS;
}

static long move_on_socket(struct io *io)
{
    return io->events == POLLIN ? attempt_receive(io) : attempt_send(io);
}

/* RWF_NOWAIT is to a pipe what MSG_DONTWAIT is to a socket. An offset of -1 is the file's own. */
static long move_nowait(const struct io *io, const struct msghdr *rest)
{
    return SYSCALL(io->events == POLLIN ? SYS_preadv2 : SYS_pwritev2, io->fd, rest->msg_iov,
                   rest->msg_iovlen, -1L, -1L, RWF_NOWAIT);
}

/* An attempt on a descriptor whose type is known. `result` is that of a try with RWF_NOWAIT, or
 * -ENOTSOCK if there has been none. */
static long attempt_by_type(struct io *io, long result)
{
    struct iovec spare;
    struct msghdr rest = rest_of(io, &spare);
    long plain_call = io->events == POLLIN ? SYS_readv : SYS_writev;
    if (io->type == S_IFREG) {
        /* RWF_NOWAIT stops at the first page that is not cached, and epoll cannot wait for it. */
        io->never_waits = true;
        if (result <= 0)
            return SYSCALL(plain_call, io->fd, rest.msg_iov, rest.msg_iovlen);
        io->least = total_size(io->message);
        return result;
    }
    if (io->type == S_IFSOCK && (is_refusal(result) || result == -EAGAIN))
        return move_on_socket(io);
    if (result == -ENOTSOCK)
        result = move_nowait(io, &rest);
    if (is_refusal(result)) { /* FIFOs, terminals, and older kernels */
        io->args[0] = (long)rest.msg_iov;
        io->args[1] = (long)rest.msg_iovlen;
        result = without_blocking(io, plain_call);
    }
    /* A blocking write to one of these goes on until all is written. To an eventfd it does not. */
    if (io->events == POLLOUT && result > 0 &&
        (io->type == S_IFSOCK || io->type == S_IFIFO || isatty(io->fd)))
        io->least = total_size(io->message);
    return result;
}

/* Each type of descriptor needs a different system call for an attempt that does not block. To ask
 * the kernel for the type would cost one more. So we remember which type each number had last time,
 * and try that way first. It is only a guess, because the number may refer to another file by now.
 * A wrong guess is harmless: it cannot block, and only wastes a system call. */
static long attempt_any(struct io *io)
{
    static _Atomic mode_t guesses[1024]; /* 0 is taken for a socket */
    _Atomic mode_t *guess = &guesses[(unsigned)io->fd % 1024];
    long result = -ENOTSOCK, total = (long)total_size(io->message);
    if (io->type)
        return attempt_by_type(io, result);
    if (*guess == 0 || *guess == S_IFSOCK) {
        if ((result = move_on_socket(io)) != -ENOTSOCK)
            return result;
    } else if ((io->events == POLLIN || *guess != S_IFREG) && total > 0 && !io->call.overdue) {
        if ((result = move_nowait(io, io->message)) == total)
            return result; /* all is done, whatever the type */
    }
    *guess = io->type = type_of(io->fd);
    return attempt_by_type(io, result);
}

static ssize_t transfer(int fd, short events, const struct iovec *parts, int count)
{
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
    return retry(&(struct io){fd, events, attempt_any, .message = &message});
}

/* False for arguments with which readv and writev return at once, having done nothing. */
static bool has_bytes(const struct iovec *parts, int count)
{
    return parts && count > 0 && count <= IOV_MAX &&
           total_size(&(struct msghdr){.msg_iov = (struct iovec *)parts, .msg_iovlen = count}) > 0;
}

HOOK(ssize_t, read, int fd, void *buffer, size_t size)
{
    /* A read of nothing returns at once, where a recv of nothing would wait. */
    if (size == 0 || size > SSIZE_MAX || !can_park())
        return REAL(read)(fd, buffer, size);
    return transfer(fd, POLLIN, &(struct iovec){buffer, size}, 1);
}

HOOK(ssize_t, write, int fd, const void *buffer, size_t size)
{
    if (size > SSIZE_MAX || !can_park())
        return REAL(write)(fd, buffer, size);
    return transfer(fd, POLLOUT, &(struct iovec){(void *)buffer, size}, 1);
}

HOOK(ssize_t, readv, int fd, const struct iovec *parts, int count)
{
    return can_park() && has_bytes(parts, count) ? transfer(fd, POLLIN, parts, count)
                                                 : REAL(readv)(fd, parts, count);
}

HOOK(ssize_t, writev, int fd, const struct iovec *parts, int count)
{
    return can_park() && has_bytes(parts, count) ? transfer(fd, POLLOUT, parts, count)
                                                 : REAL(writev)(fd, parts, count);
}

/* libc's own versions of these two would not pass our hooks. */
EXPORT int eventfd_read(int fd, eventfd_t *value)
{
    return read(fd, value, sizeof *value) == sizeof *value ? 0 : -1;
}

EXPORT int eventfd_write(int fd, eventfd_t value)
{
    return write(fd, &value, sizeof value) == sizeof value ? 0 : -1;
}
