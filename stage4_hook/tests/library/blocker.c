/* A shared library that has never heard of fibers. It is built as distributions build theirs. */
#undef _FORTIFY_SOURCE
#ifdef __OPTIMIZE__
#define _FORTIFY_SOURCE 2
#endif

#include <poll.h>
#include <unistd.h>

#pragma GCC visibility push(default)

/* Each gives 1 if all went well. */
int blocker_receive(int fd, int size)
{
    char text[8];
    return read(fd, text, size) == 1 && poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) == 1;
}

int blocker_send(int fd, int size)
{
    return write(fd, "x", size) == 1 && usleep(1000) == 0 && write(fd, "y", size) == 1;
}
