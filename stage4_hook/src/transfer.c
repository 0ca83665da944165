/* What the calls that move bytes have in common, and read and write on what is not a socket. */
#include "retry.h"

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

static long move_bytes(struct io *io, int flags)
{
    struct iovec spare;
    struct msghdr rest = rest_of(io, &spare);
    const struct iovec *parts = rest.msg_iov;
    bool reading = io->events == POLLIN;
    if (flags) /* an offset of -1 is the file's own position */
        return SYSCALL(reading ? SYS_preadv2 : SYS_pwritev2, io->fd, parts, rest.msg_iovlen, -1L,
                       -1L, flags);
    if (rest.msg_iovlen == 1)
        return SYSCALL(reading ? SYS_read : SYS_write, io->fd, parts->iov_base, parts->iov_len);
    return SYSCALL(reading ? SYS_readv : SYS_writev, io->fd, parts, rest.msg_iovlen);
}

/* Whether the file, or an older kernel, does not know RWF_NOWAIT. */
static bool is_refusal(long result)
{
    return result == -EOPNOTSUPP || result == -EINVAL || result == -ENOSYS;
}

static long move_plainly(struct io *io)
{
    return move_bytes(io, 0);
}

static long move_on_socket(struct io *io)
{
    return io->events == POLLIN ? attempt_receive(io) : attempt_send(io);
}

/* Each kind of descriptor needs a different system call for an attempt that does not block. To ask
 * the kernel for the kind would cost one more. So we remember, for each number, which way worked
 * last time. That is only a guess, because the number may refer to another file by now. A wrong
 * guess is harmless: it cannot block, and only wastes a system call. */
enum way { AS_SOCKET, WITH_NOWAIT, ASK_FIRST };
static _Atomic unsigned char guesses[1024][2];

static void set_guess(const struct io *io, enum way way)
{
    _Atomic unsigned char *guess = &guesses[(unsigned)io->fd % 1024][io->events == POLLIN];
    if (*guess != way)
        *guess = way;
}

/* An attempt on a descriptor whose type is known. `result` is that of a try with RWF_NOWAIT, which
 * is to a pipe what MSG_DONTWAIT is to a socket. It is EOPNOTSUPP if there has been none. */
static long attempt_by_type(struct io *io, long result)
{
    bool refused = is_refusal(result);
    size_t total = total_size(io->message);
    if (io->type == S_IFSOCK) {
        set_guess(io, AS_SOCKET);
        result = refused || result == -EAGAIN ? move_on_socket(io) : result;
    } else if (io->type == S_IFREG) {
        /* RWF_NOWAIT stops at the first page that is not cached, and epoll cannot wait for it. */
        io->never_waits = true;
        io->least = result > 0 ? total : 0;
        return result > 0 ? result : move_plainly(io);
    } else if (refused) { /* FIFOs, terminals, and older kernels */
        result = without_blocking(io, move_plainly);
    }
    /* A blocking write to one of these goes on until all is written. To an eventfd it does not. */
    if (io->events == POLLOUT && result > 0 &&
        (io->type == S_IFSOCK || io->type == S_IFIFO || isatty(io->fd)))
        io->least = total;
    return result;
}

static long attempt_any(struct io *io)
{
    enum way way = guesses[(unsigned)io->fd % 1024][io->events == POLLIN];
    long result = -EOPNOTSUPP;
    if (!io->type && way == AS_SOCKET && (result = move_on_socket(io)) != -ENOTSOCK)
        return result;
    if (!io->type && (way == ASK_FIRST || io->call->overdue))
        io->type = type_of(io->fd);
    if (io->type == S_IFSOCK || io->type == S_IFREG)
        return attempt_by_type(io, -EOPNOTSUPP);

    result = move_bytes(io, RWF_NOWAIT);
    set_guess(io, is_refusal(result) ? ASK_FIRST : WITH_NOWAIT);
    if (result == (long)total_size(io->message)) /* all is done, whatever the type */
        return result;
    if (!io->type)
        io->type = type_of(io->fd);
    return attempt_by_type(io, result);
}

ssize_t read_or_write(struct call *call, int fd, short events, const struct iovec *parts, int count)
{
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
    struct io io = {call, fd, events, attempt_any, .message = &message};
    return call_end(call, retry(&io));
}
