/* Fiber I/O on a handle: try the call, and on EAGAIN park until an event and try again.
 *
 * Data may arrive after the try and before the park, and epoll reports it only once. That event is
 * not lost. It stays in this worker's epoll until the worker polls, which is after we have
 * parked.
 *
 * After a system call, a CPU mispredicts the return from every function that led to it. So the
 * calls that a server makes for each request are marked HOT_PATH, which leaves fewer such returns.
 */
#include "io.h"

/* Returns 0 or an errno value. */
static int wait_for_event(weft_fiber *self, weft_io io, short events)
{
    static const struct wait_kind reading = {"read", .external = true, .is_ready = fd_is_ready};
    static const struct wait_kind writing = {"write", .external = true, .is_ready = fd_is_ready};
    struct slot *slot = handle_lock(io);
    if (!slot)
        return EBADF;
    struct fd_waiter waiter = {.fd = fd_of(io), .events = events};
    int error = slot_watch(slot, &waiter, true);
    if (!error) {
        wait_begin(self, events == POLLIN ? &reading : &writing, slot);
        wait_add(self, &waiter.waiter, &slot->waiters, &slot->lock);
    }
    wait_unlock(&slot->lock);
    return error ? error : park(self);
}

/* If the descriptor were closed between our check of the handle and our system call, the call could
 * reach a new descriptor with the same number. So we raise `users` and then check the handle, while
 * weft_close clears the handle and then waits for `users` to be 0. That wait is short, because no
 * fiber parks while it is counted. */
static long attempt_once(weft_io io, io_attempt *attempt, const struct io_args *args)
{
    struct slot *slot = slot_of(io);
    if (!slot)
        return -EBADF;
    slot->users++;
    long result = slot->handle == io ? attempt(slot, fd_of(io), args) : -EBADF;
    slot->users--;
    return result;
}

ssize_t io_retry(weft_io io, short events, io_attempt *attempt, struct io_args args)
{
    weft_fiber *self = args.flags & MSG_DONTWAIT ? NULL : fiber_self("I/O that may wait");
    int error = self ? checkpoint(self) : 0;
    while (!error) {
        long result = attempt_once(io, attempt, &args);
        if (result >= 0)
            return result;
        error = (int)-result;
        if (error == EAGAIN && self)
            error = wait_for_event(self, io, events);
    }
    return errno_result(error);
}

static long attempt_read(struct slot *slot, int fd, const struct io_args *args)
{
    /* A TCP read that did not fill its buffer has emptied the socket. Until the next event a read
     * can only fail, and skipping it saves one of the three system calls of a request. */
    if (slot->short_read_drains && is_drained(slot))
        return -EAGAIN;

    long got = slot->kind == FD_OTHER
                   ? SYSCALL(SYS_read, fd, args->data, args->size)
                   : SYSCALL(SYS_recvfrom, fd, args->data, args->size, 0, NULL, NULL);
    if (got > 0 && (size_t)got < args->size)
        mark_drained(slot);
    return got;
}

HOT_PATH ssize_t weft_read(weft_io io, void *buffer, size_t size)
{
    if (size == 0)
        return weft_io_fd(io) < 0 ? -1 : 0;
    return io_retry(io, POLLIN, attempt_read, (struct io_args){.data = buffer, .size = size});
}

static long attempt_write(struct slot *slot, int fd, const struct io_args *args)
{
    if (slot->kind == FD_OTHER)
        return SYSCALL(SYS_write, fd, args->data, args->size);
    return SYSCALL(SYS_sendto, fd, args->data, args->size, MSG_NOSIGNAL, NULL, 0);
}

HOT_PATH ssize_t weft_write_some(weft_io io, const void *buffer, size_t size)
{
    struct io_args args = {.data = (void *)buffer, .size = size};
    return io_retry(io, POLLOUT, attempt_write, args);
}

ssize_t weft_write(weft_io io, const void *buffer, size_t size)
{
    size_t done = 0;
    do {
        ssize_t wrote = weft_write_some(io, (const char *)buffer + done, size - done);
        if (wrote < 0)
            return -1;
        done += wrote;
    } while (done < size);
    return (ssize_t)size;
}

/* Makes one of the four system calls that take flags. */
static long attempt_transfer(struct slot *slot, int fd, const struct io_args *args)
{
    if (args->call == SYS_sendto)
        return SYSCALL(SYS_sendto, fd, args->data, args->size, args->flags | MSG_NOSIGNAL,
                       args->address, args->address_size);
    if (args->call == SYS_sendmsg)
        return SYSCALL(SYS_sendmsg, fd, args->data, args->flags | MSG_NOSIGNAL);

    /* After urgent data is taken, a read still stops where that data was, and no event says so. */
    if (args->flags & MSG_OOB)
        slot->short_read_drains = false;
    if (args->call == SYS_recvmsg)
        return SYSCALL(SYS_recvmsg, fd, args->data, args->flags);
    return SYSCALL(SYS_recvfrom, fd, args->data, args->size, args->flags, args->address,
                   args->address_size_out);
}

ssize_t weft_recvfrom(weft_io io, void *buffer, size_t size, int flags, struct sockaddr *from,
                      socklen_t *from_size)
{
    struct io_args args = {buffer, size, flags, SYS_recvfrom, from, 0, from_size};
    return io_retry(io, POLLIN, attempt_transfer, args);
}

HOT_PATH ssize_t weft_sendto(weft_io io, const void *buffer, size_t size, int flags,
                             const struct sockaddr *to, socklen_t to_size)
{
    struct io_args args = {(void *)buffer, size, flags, SYS_sendto, (void *)to, to_size, NULL};
    return io_retry(io, POLLOUT, attempt_transfer, args);
}

ssize_t weft_recvmsg(weft_io io, struct msghdr *message, int flags)
{
    struct io_args args = {.data = message, .flags = flags, .call = SYS_recvmsg};
    return io_retry(io, POLLIN, attempt_transfer, args);
}

ssize_t weft_sendmsg(weft_io io, const struct msghdr *message, int flags)
{
    struct io_args args = {.data = (void *)message, .flags = flags, .call = SYS_sendmsg};
    return io_retry(io, POLLOUT, attempt_transfer, args);
}
