/* Code that was built with _FORTIFY_SOURCE calls these in place of read and poll. libc's own
 * would go straight to the kernel, past our hooks. */
#undef _FORTIFY_SOURCE /* or each of these would call itself */
#include "../../stage1_context/mini/errors.h"

#include <poll.h>
#include <unistd.h>

ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
    require(size <= room, "buffer overflow detected in read");
    return read(fd, buffer, size);
}

int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t room)
{
    require(count <= room / sizeof *fds, "buffer overflow detected in poll");
    return poll(fds, count, timeout_ms);
}
