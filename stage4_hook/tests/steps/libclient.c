/* A client library as people write them: blocking calls, no Weft, and _FORTIFY_SOURCE. */
#include "client.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Not every compiler turns every call into its checked form, so name them here. */
ssize_t __read_chk(int fd, void *buffer, size_t size, size_t buffer_size);

int __poll_chk(struct pollfd *entries, nfds_t count, int timeout, size_t entries_size);

static ssize_t checked_read(int fd, char *out, size_t size)
{
    char buffer[16];
    ssize_t got = __read_chk(fd, buffer, size, sizeof buffer);
    if (got > 0)
        memcpy(out, buffer, got);
    return got;
}

static int checked_poll(int fd, nfds_t count, int timeout)
{
    struct pollfd entries[2] = {{fd, POLLIN, 0}, {-1, 0, 0}};
    return __poll_chk(entries, count, timeout, sizeof entries);
}

static ssize_t receive_some(int fd, enum client_style style, char *out, size_t size)
{
    if (style == CLIENT_CHECKED_POLL && checked_poll(fd, 1, 60000) != 1)
        return -1;
    return style == CLIENT_CHECKED_READ ? checked_read(fd, out, size) : read(fd, out, size);
}

static int exchange(int fd, enum client_style style, const char *name, char *value)
{
    if (write(fd, name, CLIENT_NAME_SIZE) != CLIENT_NAME_SIZE)
        return -1;
    for (ssize_t total = 0, got; total < CLIENT_VALUE_SIZE; total += got)
        if ((got = receive_some(fd, style, value + total, CLIENT_VALUE_SIZE - total)) <= 0)
            return -1;
    return 0;
}

static int ask(int port, enum client_style style, const char *name, char *value)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0)
        return -1;
    int result = connect(fd, (struct sockaddr *)&address, sizeof address);
    if (result == 0)
        result = exchange(fd, style, name, value);
    close(fd);
    return result;
}

__attribute__((visibility("default")))
const struct client client = {ask, checked_read, checked_poll};
