/* Accepting, connecting and sending a file. Each is one attempt for io_retry. */
#include "io.h"

#include <signal.h>
#include <weft/deadline.h>

static long attempt_accept(struct slot *listener, int fd, const struct io_args *args)
{
    /* The kernel builds a socket before it looks at the queue, so an accept that finds nobody takes
     * microseconds. With no event since the last client that is likely, and a poll is cheaper. */
    if (is_drained(listener) && poll_now(fd, POLLIN) == 0)
        return -EAGAIN;

    long accepted;
    do /* a client that gave up while it was queued is no fault of the listener's */
        accepted = SYSCALL(SYS_accept4, fd, args->address, args->address_size_out,
                           SOCK_NONBLOCK | SOCK_CLOEXEC);
    while (accepted == -ECONNABORTED);
    if (accepted < 0)
        return accepted;
    mark_drained(listener);
    return syscall_result(handle_create((int)accepted, listener->kind));
}

weft_io weft_accept(weft_io listener, struct sockaddr *peer, socklen_t *size)
{
    struct io_args args = {.address = peer, .address_size_out = size};
    return io_retry(listener, POLLIN, attempt_accept, args);
}

/* A second connect tells what became of the first: it is in progress, done, or has failed. */
static long attempt_connect(struct slot *slot, int fd, const struct io_args *args)
{
    (void)slot;
    long result = SYSCALL(SYS_connect, fd, args->address, args->address_size);
    if (result == -EINPROGRESS || result == -EALREADY)
        return -EAGAIN;
    return result == -EAGAIN ? 1 : result;
}

int weft_connect(weft_io io, const struct sockaddr *address, socklen_t size)
{
    struct io_args args = {.address = (void *)address, .address_size = size};
    ssize_t result;
    /* 1: a Unix listener's queue is full. No event tells when it has room, so look again soon. */
    while ((result = io_retry(io, POLLOUT, attempt_connect, args)) == 1)
        if (weft_sleep(WEFT_MS) < 0)
            return -1;
    return (int)result;
}

struct file_part {
    int file;
    off_t *offset;
};

/* sendfile has no MSG_NOSIGNAL, so block SIGPIPE around it and take back any that it raised. It
 * can raise one and still report the bytes that went before. */
static long attempt_sendfile(struct slot *slot, int fd, const struct io_args *args)
{
    (void)slot;
    const struct file_part *part = args->data;
    sigset_t pipe_signal, before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);

    long sent = SYSCALL(SYS_sendfile, fd, part->file, part->offset, args->size);
    if (sent != -EAGAIN && sent != (long)args->size)
        SYSCALL(SYS_rt_sigtimedwait, &pipe_signal, NULL, &(struct timespec){0}, (long)NSIG / 8);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return sent;
}

ssize_t weft_sendfile(weft_io io, int file, off_t *offset, size_t size)
{
    struct file_part part = {file, offset};
    return io_retry(io, POLLOUT, attempt_sendfile, (struct io_args){.data = &part, .size = size});
}
