/* Listening and connecting. */
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>
#include <weft/socket.h>

enum { ADDRESSES_TRIED = 8 };

static void turn_on(weft_io io, int level, int option)
{
    setsockopt(weft_io_fd(io), level, option, &(int){1}, sizeof(int));
}

static weft_io open_socket(const weft_address *address)
{
    weft_io io = weft_socket(address->any.sa_family, SOCK_STREAM, 0);
    if (io >= 0 && address->any.sa_family != AF_UNIX)
        turn_on(io, IPPROTO_TCP, TCP_NODELAY);
    return io;
}

static weft_io close_and_fail(weft_io io)
{
    weft_close(io); /* which succeeds, and so leaves errno alone */
    return -1;
}

/* A Unix socket's file outlives its server, and then stands in the way of the next. */
static void remove_dead_socket(const weft_address *address)
{
    const char *path = ((const struct sockaddr_un *)&address->storage)->sun_path;
    struct stat info;
    if (lstat(path, &info) < 0 || !S_ISSOCK(info.st_mode))
        return;
    weft_io probe = open_socket(address);
    if (SYSCALL(SYS_connect, weft_io_fd(probe), &address->any, address->size) == -ECONNREFUSED)
        unlink(path);
    weft_close(probe);
}

static weft_io open_listener(const weft_address *address, bool reuse_port)
{
    weft_io io = open_socket(address);
    if (io < 0)
        return -1;
    if (address->any.sa_family == AF_UNIX)
        remove_dead_socket(address);
    else
        turn_on(io, SOL_SOCKET, SO_REUSEADDR); /* a restart need not wait out TIME_WAIT */
    if (reuse_port)
        turn_on(io, SOL_SOCKET, SO_REUSEPORT);
    if (address->any.sa_family == AF_INET6)
        turn_on(io, IPPROTO_IPV6, IPV6_V6ONLY);

    /* The kernel cuts the backlog down to net.core.somaxconn. */
    int fd = weft_io_fd(io);
    if (bind(fd, &address->any, address->size) < 0 || listen(fd, UINT16_MAX) < 0)
        return close_and_fail(io);
    return io;
}

weft_io weft_listen_at(const weft_address *address)
{
    return open_listener(address, false);
}

/* The number that is the whole of `text`, or -1. `text` may be NULL. */
static int read_number(const char *text)
{
    char *end = NULL;
    long number = text ? strtol(text, &end, 10) : -1;
    return number < 0 || number > INT_MAX || end == text || *end ? -1 : (int)number;
}

/* A child inherits the variables too, but they are meant only for the process that they name. */
int weft_activated_sockets(void)
{
    int count = read_number(getenv("LISTEN_FDS"));
    return count > 0 && read_number(getenv("LISTEN_PID")) == getpid() ? count : 0;
}

static weft_io adopt_listener(int fd)
{
    int listens;
    if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens}) < 0)
        return -1;
    weft_io io = listens ? weft_io_adopt(fd) : errno_result(EINVAL);
    if (io >= 0) {
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        turn_on(io, IPPROTO_TCP, TCP_NODELAY);
    }
    return io;
}

/* If `*text` begins with `prefix`, moves past that. */
static bool skip(const char **text, const char *prefix)
{
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

weft_io weft_listen(const char *address)
{
    if (skip(&address, "fd:"))
        return adopt_listener(read_number(address));
    bool reuse_port = skip(&address, "reuseport:");
    weft_address addresses[ADDRESSES_TRIED];
    int count = weft_address_resolve(addresses, ADDRESSES_TRIED, address);
    for (int i = 0; i < count; i++) {
        weft_io io = open_listener(&addresses[i], reuse_port);
        if (io >= 0 || (errno_get() != EADDRNOTAVAIL && errno_get() != EAFNOSUPPORT))
            return io;
    }
    return -1;
}

weft_io weft_dial_at(const weft_address *address)
{
    weft_io io = open_socket(address);
    if (io >= 0 && weft_connect(io, &address->any, address->size) < 0)
        return close_and_fail(io);
    return io;
}

weft_io weft_dial(const char *address)
{
    weft_address addresses[ADDRESSES_TRIED];
    int count = weft_address_resolve(addresses, ADDRESSES_TRIED, address);
    weft_io io = -1;
    for (int i = 0; i < count && io < 0; i++) {
        weft_time share = weft_current_deadline();
        if (share != WEFT_FOREVER)
            share = (share - weft_now()) / (count - i);
        weft_scope scope = weft_timeout(share);
        io = weft_dial_at(&addresses[i]);
        weft_scope_end(scope);
    }
    return io;
}
