/* weft_library_timeout: ending a call with a failure that its caller knows.
 *
 * On a thread, poll never fails with ETIMEDOUT, so no library is written for that. If libpq gets
 * that error, it believes that its connection is idle, and gives the late answer to the next query.
 * Every network library is written for a broken connection. So when a call is overdue (its fiber is
 * cancelled or past its deadline) and would have to wait, we break the connection that it would
 * wait on. */
#include "retry.h"

#include <stdlib.h>
#include <string.h>

weft_scope weft_library_timeout(weft_time duration)
{
    return scope_mark(fiber_self("weft_library_timeout"), weft_timeout(duration));
}

/* A listening socket or a datagram socket serves many peers, so it is never shut down. */
bool is_connection(int fd)
{
    int type = socket_option(fd, SO_TYPE);
    return (type == SOCK_STREAM || type == SOCK_SEQPACKET) && socket_option(fd, SO_ACCEPTCONN) == 0;
}

int end_overdue(struct io *io)
{
    if (is_connection(io->fd)) {
        shutdown(io->fd, SHUT_RDWR);
        return ECONNRESET;
    }
    if (socket_option(io->fd, SO_TYPE) < 0) /* a pipe, say: it has no such failure */
        return 0;
    /* The socket is still good, so the caller may try again. The nap keeps it from spinning. */
    call_nap(&io->call, weft_after(WEFT_MS));
    return socket_option(io->fd, SO_ACCEPTCONN) == 1 ? ECONNABORTED : ECONNREFUSED;
}

/* Whether the socket was made by socketpair. If so, neither end has an address. */
static bool is_half_of_pair(int fd)
{
    struct sockaddr address;
    socklen_t own_size = 0, peer_size = 0;
    return getsockname(fd, &address, &own_size) == 0 && own_size == sizeof(sa_family_t) &&
           getpeername(fd, &address, &peer_size) == 0 && peer_size == sizeof(sa_family_t);
}

static bool break_one(int fd, bool pairs_too)
{
    if (!is_connection(fd) || (!pairs_too && is_half_of_pair(fd)))
        return false;
    shutdown(fd, SHUT_RDWR);
    return true;
}

/* If `fd` is an epoll descriptor, /proc lists what it watches, in lines that begin with "tfd:". */
static bool break_watched(int fd, bool pairs_too)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/self/fdinfo/%d", fd);
    FILE *info = fopen(line, "re");
    if (!info)
        return false;
    bool broke = false;
    while (fgets(line, sizeof line, info))
        if (strncmp(line, "tfd:", 4) == 0)
            broke |= break_one((int)strtol(line + 4, NULL, 10), pairs_too);
    fclose(info);
    return broke;
}

/* A library such as libcurl polls its connection, and also a socket pair with which it wakes
 * itself. If that pair broke, the library would never make a new one. So pairs are shut down only
 * if the call waits on no other connection. */
void break_polled(const struct pollfd *entries, nfds_t count)
{
    bool broke = false;
    for (int pairs_too = false; pairs_too <= true && !broke; pairs_too++)
        for (nfds_t i = 0; i < count; i++)
            broke |= break_one(entries[i].fd, pairs_too) || break_watched(entries[i].fd, pairs_too);
}
