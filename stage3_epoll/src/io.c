/* Fiber I/O on a handle: try the call, and on EAGAIN park until an event and try again.
 *
 * An edge-triggered event comes once. If it came after the call failed but before the fiber was in
 * the slot's list, the fiber would wait for ever. So the slot counts its events: a call reads the
 * count before it tries, and parks only if the count is still the same. */
#include "io.h"

/* Parks until the descriptor has had an event since its count was `seen`. Returns 0 or an errno
 * value. */
static int wait_for_edge(weft_fiber *self, weft_io io, enum direction direction, unsigned seen)
{
    int error = pollers_start();
    if (error)
        return error;
    struct slot *slot = handle_lock(io);
    if (!slot)
        return EBADF;
    error = slot_join_poller(slot, fd_of(io));
    if (error || slot->edges[direction] != seen) {
        spin_unlock(&slot->lock);
        return error;
    }

    struct fd_waiter waiter = {
        .fd = fd_of(io), .events = direction == READING ? EPOLLIN : EPOLLOUT, .fiber = self};
    park_begin(self, direction == READING ? "read" : "write", &waiter);
    list_append(&slot->waiters, &waiter.link);
    spin_unlock(&slot->lock);
    error = park(self);
    slot_unwatch(&waiter);
    return error;
}

ssize_t io_retry(weft_io io, enum direction direction, io_attempt *attempt, struct io_args args)
{
    weft_fiber *self = args.flags & MSG_DONTWAIT ? NULL : fiber_self("I/O that may wait");
    int error = self ? checkpoint(self) : 0;
    while (!error) {
        struct slot *slot = handle_enter(io);
        if (!slot)
            return errno_result(EBADF);
        unsigned seen = slot->edges[direction];
        long result = attempt(slot, fd_of(io), &args);
        handle_leave(slot);

        if (result >= 0)
            return result;
        error = (int)-result;
        if (error == EAGAIN && self)
            error = wait_for_edge(self, io, direction, seen);
    }
    return errno_result(error);
}

static long attempt_read(struct slot *slot, int fd, const struct io_args *args)
{
    /* A short TCP read has emptied the socket, and more data will be a new edge. Until then a read
     * can only fail, and skipping it saves one of a request's three system calls. */
    unsigned edges = slot->edges[READING];
    if (slot->shortcut && slot->drained_at == edges)
        return -EAGAIN;

    long got = slot->kind == FD_OTHER
                   ? SYSCALL(SYS_read, fd, args->data, args->size)
                   : SYSCALL(SYS_recvfrom, fd, args->data, args->size, 0, NULL, NULL);
    if (got > 0 && (size_t)got < args->size)
        atomic_store_explicit(&slot->drained_at, edges, memory_order_relaxed);
    return got;
}

ssize_t weft_read(weft_io io, void *buffer, size_t size)
{
    if (size == 0)
        return weft_io_fd(io) < 0 ? -1 : 0;
    return io_retry(io, READING, attempt_read, (struct io_args){.data = buffer, .size = size});
}

static long attempt_write(struct slot *slot, int fd, const struct io_args *args)
{
    if (slot->kind == FD_OTHER)
        return SYSCALL(SYS_write, fd, args->data, args->size);
    return SYSCALL(SYS_sendto, fd, args->data, args->size, MSG_NOSIGNAL, NULL, 0);
}

ssize_t weft_write_some(weft_io io, const void *buffer, size_t size)
{
    struct io_args args = {.data = (void *)buffer, .size = size};
    return io_retry(io, WRITING, attempt_write, args);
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
