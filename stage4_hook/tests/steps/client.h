/* The interface of libclient.so, a small client library that knows nothing of Weft.
 *
 * Its protocol: the client sends a name of CLIENT_NAME_SIZE bytes, and the server answers with a
 * value of CLIENT_VALUE_SIZE bytes. */
#pragma once

#include <poll.h>
#include <sys/types.h>

enum { CLIENT_NAME_SIZE = 4, CLIENT_VALUE_SIZE = 8 };

/* Libraries wait for an answer in different ways. */
enum client_style { CLIENT_READ, CLIENT_CHECKED_READ, CLIENT_CHECKED_POLL, CLIENT_STYLES };

/* The library exports one such table, under the name `client`. */
struct client {
    /* Connects to a port on loopback, asks for one value and closes. Returns 0 or -1. */
    int (*ask)(int port, enum client_style style, const char *name, char *value);

    /* One call each to __read_chk and __poll_chk, with a buffer of 16 bytes or of 2
     * entries. _FORTIFY_SOURCE makes such calls when it knows the buffer's size but not `size`. */
    ssize_t (*read)(int fd, char *out, size_t size);

    int (*poll)(int fd, nfds_t count, int timeout);
};
