/* Handles: making, using and closing a descriptor that Weft owns.
 *
 * A number must not be closed, and so perhaps reused, between another thread's check of the handle
 * and its system call. So a user raises `users` and then checks the handle, while a closer clears
 * the handle and then waits for `users` to drop. The wait is short: nobody parks as a user. */
#include "slot.h"

#include <fcntl.h>
#include <netinet/in.h>

struct slot *handle_enter(weft_io io)
{
    struct slot *slot = io > 0 ? slot_find(fd_of(io)) : NULL;
    if (!slot)
        return NULL;
    slot->users++;
    if (slot->handle == io)
        return slot;
    slot->users--;
    return NULL;
}

void handle_leave(struct slot *slot)
{
    slot->users--;
}

struct slot *handle_lock(weft_io io)
{
    struct slot *slot = io > 0 ? slot_find(fd_of(io)) : NULL;
    if (!slot)
        return NULL;
    spin_lock(&slot->lock);
    if (slot->handle == io)
        return slot;
    spin_unlock(&slot->lock);
    return NULL;
}

static weft_io take_over(struct slot *slot, int fd, enum fd_kind kind)
{
    spin_lock(&slot->lock);
    slot_retire(slot);
    slot->kind = kind;
    slot->shortcut = kind == FD_TCP;
    slot->drained_at = slot->edges[READING] - 1;
    weft_io io = make_tag(slot->generation, fd);
    slot->handle = io;
    spin_unlock(&slot->lock);
    return io;
}

/* The descriptor is non-blocking already, and is closed on failure. */
weft_io handle_create(int fd, enum fd_kind kind)
{
    struct slot *slot = slot_create(fd);
    if (slot)
        return take_over(slot, fd, kind);
    SYSCALL(SYS_close, fd);
    return -1;
}

static enum fd_kind kind_of(int fd)
{
    int protocol, domain;
    socklen_t size = sizeof(int);
    if (getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size) < 0)
        return FD_OTHER;
    bool internet = domain == AF_INET || domain == AF_INET6;
    return internet && protocol == IPPROTO_TCP ? FD_TCP : FD_SOCKET;
}

weft_io weft_io_adopt(int fd)
{
    long flags = SYSCALL(SYS_fcntl, fd, F_GETFL);
    struct slot *slot = flags < 0 ? NULL : slot_create(fd);
    if (!slot)
        return -1;
    if (slot->handle)
        return errno_result(EEXIST);
    if (SYSCALL(SYS_fcntl, fd, F_SETFL, flags | O_NONBLOCK) < 0)
        return -1;
    return take_over(slot, fd, kind_of(fd));
}

weft_io weft_socket(int domain, int type, int protocol)
{
    int fd = socket(domain, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);
    return fd < 0 ? -1 : handle_create(fd, kind_of(fd));
}

int weft_io_fd(weft_io io)
{
    struct slot *slot = io > 0 ? slot_find(fd_of(io)) : NULL;
    return slot && slot->handle == io ? fd_of(io) : errno_result(EBADF);
}

/* Call it with the slot locked; it unlocks. */
static void give_up(struct slot *slot)
{
    slot_retire(slot);
    spin_unlock(&slot->lock);
    while (slot->users > 0)
        sched_yield();
}

int weft_close(weft_io io)
{
    struct slot *slot = handle_lock(io);
    if (!slot)
        return errno_result(EBADF);
    give_up(slot);
    return SYSCALL(SYS_close, fd_of(io)) < 0 ? -1 : 0;
}

void fd_closing(int fd)
{
    struct slot *slot = slot_find(fd);
    if (slot) {
        spin_lock(&slot->lock);
        give_up(slot);
    }
}
