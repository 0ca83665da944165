/* With _FORTIFY_SOURCE, which distributions build with, a call whose buffer has a known size goes
 * to one of these. libc's versions would then make the system call without passing our hooks. */
#include "hook.h"

_Noreturn int __chk_fail(void); /* libc's way to stop a program whose buffer is too small */

EXPORT ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
    return size > room ? __chk_fail() : read(fd, buffer, size);
}

EXPORT ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t room, int flags)
{
    return size > room ? __chk_fail() : recv(fd, buffer, size, flags);
}

EXPORT ssize_t __recvfrom_chk(int fd, void *buffer, size_t size, size_t room, int flags,
                              struct sockaddr *from, socklen_t *from_size)
{
    return size > room ? __chk_fail() : recvfrom(fd, buffer, size, flags, from, from_size);
}

EXPORT int __poll_chk(struct pollfd *entries, nfds_t count, int timeout, size_t room)
{
    return count > room / sizeof *entries ? __chk_fail() : poll(entries, count, timeout);
}

EXPORT int __ppoll_chk(struct pollfd *entries, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t room)
{
    return count > room / sizeof *entries ? __chk_fail() : ppoll(entries, count, timeout, mask);
}
