/* A shared library that takes input in two ways. It knows nothing of hooks. */
#include <stdio.h>
#include <unistd.h>

long with_read(size_t size)
{
    char buffer[16];
    return read(STDIN_FILENO, buffer, size);
}

int with_getchar(void)
{
    return getchar(); /* libc reads for us */
}
