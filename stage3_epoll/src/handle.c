/* Handles: making and closing a descriptor that Weft owns. */
#include "slot.h"

#include <fcntl.h>
#include <netinet/in.h>

static weft_io take_over(struct slot *slot, int fd, enum fd_kind kind)
{
    wait_lock(&slot->lock);
    slot_retire(slot);
    slot_wake_all(slot); /* anyone who still waits for the number's last owner */
    slot->kind = kind;
    slot->short_read_drains = kind == FD_TCP;
    slot->drained_by = -1;
    weft_io io = make_tag(slot->generation, fd);
    slot->handle = io;
    wait_unlock(&slot->lock);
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

int fd_above_standard(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    long moved = SYSCALL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    SYSCALL(SYS_close, fd);
    return (int)moved;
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
    struct slot *slot = slot_of(io);
    return slot && slot->handle == io ? fd_of(io) : errno_result(EBADF);
}

/* Makes the handle invalid, unlocks the slot, and waits for the system calls that are still using
 * the number. attempt_once in io.c explains `users`. */
static void give_up(struct slot *slot)
{
    slot_retire(slot);
    wait_unlock(&slot->lock);
    while (slot->users > 0)
        SYSCALL(SYS_sched_yield);
}

void fd_close_begin(int fd)
{
    struct slot *slot = slot_find(fd);
    if (slot) {
        wait_lock(&slot->lock);
        give_up(slot);
    }
}

/* If a fiber woke before the close, it could wait again, and nothing would wake it a second
 * time. But if the number has a new handle already, those who wait now are waiting for that one. */
void fd_close_end(int fd)
{
    struct slot *slot = slot_find(fd);
    if (slot) {
        wait_lock(&slot->lock);
        if (!slot->handle)
            slot_wake_all(slot);
        wait_unlock(&slot->lock);
    }
}

int weft_close(weft_io io)
{
    struct slot *slot = handle_lock(io);
    if (!slot)
        return errno_result(EBADF);
    give_up(slot);
    long result = SYSCALL(SYS_close, fd_of(io));
    fd_close_end(fd_of(io));
    return errno_result((int)-result);
}
