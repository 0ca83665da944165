/* With _FORTIFY_SOURCE, which distributions build with, a call whose buffer has a known size goes
 * to one of these. libc's versions would then make the system call without passing our hooks. If
 * the size is too large, they get the call after all, and stop the program. */
#include "hook.h"

HOOK(ssize_t, __read_chk, int fd, void *buffer, size_t size, size_t room)
{
    return size > room ? REAL(__read_chk)(fd, buffer, size, room) : read(fd, buffer, size);
}

HOOK(ssize_t, __recv_chk, int fd, void *buffer, size_t size, size_t room, int flags)
{
    if (size > room)
        return REAL(__recv_chk)(fd, buffer, size, room, flags);
    return recv(fd, buffer, size, flags);
}

HOOK(ssize_t, __recvfrom_chk, int fd, void *buffer, size_t size, size_t room, int flags,
     struct sockaddr *from, socklen_t *from_size)
{
    if (size > room)
        return REAL(__recvfrom_chk)(fd, buffer, size, room, flags, from, from_size);
    return recvfrom(fd, buffer, size, flags, from, from_size);
}

HOOK(int, __poll_chk, struct pollfd *entries, nfds_t count, int timeout, size_t room)
{
    if (count > room / sizeof *entries)
        return REAL(__poll_chk)(entries, count, timeout, room);
    return poll(entries, count, timeout);
}

HOOK(int, __ppoll_chk, struct pollfd *entries, nfds_t count, const struct timespec *timeout,
     const sigset_t *mask, size_t room)
{
    if (count > room / sizeof *entries)
        return REAL(__ppoll_chk)(entries, count, timeout, mask, room);
    return ppoll(entries, count, timeout, mask);
}
