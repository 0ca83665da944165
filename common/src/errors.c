#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/internal/errors.h>

void (*panic_culprit)(char *text, size_t size);
long (*libc_syscall)(long number, ...) = syscall;

void panic(const char *format, ...)
{
    char culprit[96] = "", message[384], line[512];
    if (panic_culprit)
        panic_culprit(culprit, sizeof culprit);

    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    /* Not fprintf: on an unbuffered stream it takes 8 KiB of a stack that may be small. */
    snprintf(line, sizeof line, "weft: %s%s%s\n", culprit, *culprit ? ": " : "", message);
    fputs(line, stderr);
    abort();
}

NOT_INLINED int errno_get(void)
{
    return errno;
}

NOT_INLINED void errno_set(int error)
{
    errno = error;
}

NOT_INLINED long syscall_result(long result)
{
    return result == -1 ? -errno : result;
}
