/* stdio. Calls inside libc never pass our hooks, so a stream that fdopen made blocks the worker,
 * and so do system and pclose. */
#include "hook.h"

#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

/* fopencookie makes a stream that calls these four functions for its I/O. It passes them a pointer
 * of our choice, in which we store the descriptor. */
static ssize_t read_stream(void *fd, char *buffer, size_t size)
{
    void *cleanups = swap_libc_cleanups(NULL);
    ssize_t got = read((int)(intptr_t)fd, buffer, size);
    swap_libc_cleanups(cleanups);
    return got;
}

/* stdio takes a short count as the error, and looks at errno for the reason. */
static ssize_t write_stream(void *fd, const char *buffer, size_t size)
{
    void *cleanups = swap_libc_cleanups(NULL);
    size_t done = 0;
    ssize_t sent;
    while (done < size && (sent = write((int)(intptr_t)fd, buffer + done, size - done)) > 0)
        done += sent;
    swap_libc_cleanups(cleanups);
    return (ssize_t)done;
}

static int seek_stream(void *fd, off64_t *offset, int whence)
{
    *offset = lseek((int)(intptr_t)fd, *offset, whence);
    return *offset < 0 ? -1 : 0;
}

static int close_stream(void *fd)
{
    return close((int)(intptr_t)fd);
}

FILE *weft_fdopen(int fd, const char *mode)
{
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0)
        return NULL;
    int needed = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    if ((flags & O_ACCMODE) != O_RDWR && (flags & O_ACCMODE) != needed) {
        errno = EINVAL;
        return NULL;
    }
    if (*mode == 'a' && fcntl(fd, F_SETFL, flags | O_APPEND) < 0)
        return NULL;

    cookie_io_functions_t functions = {read_stream, write_stream, seek_stream, close_stream};
    FILE *stream = fopencookie((void *)(intptr_t)fd, mode, functions);
    if (stream) {
        /* A lock that a parked fiber held would block the next worker to call exit. */
        __fsetlocking(stream, FSETLOCKING_BYCALLER);
        stream->_fileno = fd; /* so that fileno works */
    }
    return stream;
}

/* These run libc's own functions on a new thread. The offload pool is not suitable: a command can
 * run for hours, and a few of them would fill the pool. */
HOOK(int, system, const char *command)
{
    return call_on_thread((int (*)(void *))REAL(system), (void *)command);
}

HOOK(int, pclose, FILE *stream)
{
    return call_on_thread((int (*)(void *))REAL(pclose), stream);
}
