/* Buffered printing that is safe after a crash: it takes no lock and allocates nothing. */
#include "inspect.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>

enum { SAY_MAX = 2048 }; /* bytes from one call; more are cut */

static char buffer[4 * SAY_MAX];
static size_t used;
static int destination;
static bool failed;

void output_to(int fd)
{
    destination = fd;
    used = 0;
    failed = false;
}

bool output_flush(void)
{
    for (size_t done = 0; done < used && !failed;) {
        long count = SYSCALL(SYS_write, destination, buffer + done, used - done);
        if (count == -EAGAIN)
            SYSCALL(SYS_ppoll, &(struct pollfd){destination, POLLOUT, 0}, 1L, NULL, NULL, 0L);
        else if (count > 0)
            done += count;
        else
            failed = count != -EINTR;
    }
    used = 0;
    return !failed;
}

void say(const char *format, ...)
{
    if (used + SAY_MAX > sizeof buffer)
        output_flush();
    va_list args;
    va_start(args, format);
    int length = vsnprintf(buffer + used, SAY_MAX, format, args);
    va_end(args);
    if (length > 0)
        used += length < SAY_MAX ? length : SAY_MAX - 1;
}

/* The length of the UTF-8 character at `text`, or 0 if it is broken, as by cutting a name. */
static int character_length(const unsigned char *text)
{
    int length = *text < 0x80                   ? 1
                 : *text < 0xc2 || *text > 0xf4 ? 0
                                                : 2 + (*text >= 0xe0) + (*text >= 0xf0);
    for (int i = 1; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

void say_escaped(const char *text)
{
    while (*text) {
        int length = character_length((const unsigned char *)text);
        say("%s%.*s", *text == '"' || *text == '\\' ? "\\" : length ? "" : "?", length, text);
        text += length ? length : 1;
    }
}
