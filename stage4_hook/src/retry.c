/* The retry loop: try the call without blocking, park on EAGAIN, and try again.
 *
 * No fact about a descriptor is kept between calls, because descriptors are copied, inherited and
 * closed where no hook sees it. Only when an attempt fails with EAGAIN do we ask the kernel
 * whether the program wanted to wait, and for how long. */
#include "retry.h"

#include <sys/stat.h>

short events_now(int fd, short events)
{
    struct pollfd entry = {fd, events, 0};
    SYSCALL(SYS_ppoll, &entry, 1L, &(struct timespec){0}, NULL, 0L);
    return entry.revents;
}

int socket_option(int fd, int option)
{
    int value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value}) < 0 ? -1 : value;
}

/* When a wait that begins now times out. Only sockets have timeouts, and zero means none. */
static weft_time socket_deadline(const struct io *io)
{
    struct timeval timeout;
    int option = io->events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO;
    if ((io->type && io->type != S_IFSOCK) ||
        getsockopt(io->fd, SOL_SOCKET, option, &timeout, &(socklen_t){sizeof timeout}) < 0 ||
        (timeout.tv_sec == 0 && timeout.tv_usec == 0))
        return WEFT_FOREVER;
    return weft_after(from_parts(timeout.tv_sec, timeout.tv_usec, WEFT_US));
}

/* A close does not wake a fiber from a nap. So afterwards, check that the descriptor's number still
 * refers to the same file. */
static int nap_on(struct io *io)
{
    struct stat before, after;
    if (fstat(io->fd, &before) < 0)
        return EBADF;
    int error = call_nap(&io->call, io->until);
    if (fstat(io->fd, &after) < 0 || after.st_ino != before.st_ino || after.st_dev != before.st_dev)
        return EBADF;
    return error;
}

/* Waits after an EAGAIN, as the kernel would have. `again` says that the last wait led to nothing.
 * Returns 0 to try again, or the call's error. */
static int wait_for_descriptor(struct io *io, bool again)
{
    if (io->never_waits)
        return EAGAIN;
    if (io->until == 0) {
        if (is_nonblocking(io->fd))
            return EAGAIN;
        io->until = socket_deadline(io);
    }
    if (io->until != WEFT_FOREVER && weft_now() >= io->until)
        return EAGAIN;
    int error = io->call.overdue ? end_overdue(io) : 0;
    if (error)
        return error;

    /* The rule of signal(7): SA_RESTART applies unless there is a timeout or a partial result. */
    io->call.restarts = io->until == WEFT_FOREVER && io->done == 0;

    /* A socket that is shut down for reading may still answer a non-blocking call with EAGAIN. Only
     * a blocking call gets the true result, and it can no longer block. */
    int ready = again ? events_now(io->fd, io->events == POLLIN ? POLLIN | POLLRDHUP : POLLOUT) : 0;
    io->shut_down = ready & POLLRDHUP && !io->shut_down;
    if (io->shut_down)
        return 0;

    /* A descriptor can be ready while its call is not, as when a Unix socket connects to a full
     * backlog. epoll would then wake us at once, for ever. */
    if (ready)
        return nap_on(io);
    struct fd_waiter waiter = {.fd = io->fd, .events = (uint32_t)io->events};
    return call_wait(&io->call, &waiter, 1, io->until);
}

static bool could_wait(const struct io *io)
{
    return !io->never_waits && type_of(io->fd) != S_IFREG && !is_nonblocking(io->fd);
}

/* A fiber whose calls never have to wait must still let others run. But code that is safe on
 * threads may keep data in a thread-local across a call that cannot wait, such as a write to a
 * file. So the fiber yields only in a call that could have waited. Finding that out takes system
 * calls, so it is done only when the fiber has used up its budget (see CALL_BUDGET). Returns
 * whether the fiber yielded. */
static bool take_turn(const struct io *io)
{
    weft_fiber *self = io->call.self;
    if (self->worker->budget > 0 || could_wait(io))
        return spend_budget(self);
    /* Vary the new budget, or in a loop it might always run out at this same call. */
    self->worker->budget = CALL_BUDGET - hook_state(self)->refills++ % 8;
    return false;
}

long retry(struct io *io)
{
    io->call = call_begin();
    int error = call_check(&io->call);
    if (error && !could_wait(io))
        error = 0;
    /* Yield before a read and after a write, when the caller's buffer holds nothing of value.
     * As in checkpoint, a cancellation that comes meanwhile counts, and a deadline does not. */
    if (io->events == POLLIN && take_turn(io) && interruption(io->call.self) == ECANCELED)
        error = call_check(&io->call);

    bool waited = false;
    while (!error) {
        long result = io->attempt(io);
        if (result == -EAGAIN) {
            error = wait_for_descriptor(io, waited);
            waited = true;
        } else if (result < 0) {
            error = (int)-result;
        } else {
            io->done += result;
            if (result == 0 || io->done >= io->least)
                break;
            waited = false;
        }
    }

    if (error == EAGAIN) /* the caller may be trying again and again */
        spend_budget(io->call.self);
    else if (io->events == POLLOUT)
        take_turn(io);
    /* What has been sent or received cannot be taken back, so it outranks the error. */
    return call_end(&io->call, io->done > 0 ? (long)io->done : -error);
}
