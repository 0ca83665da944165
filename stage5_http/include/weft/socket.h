/* Making a listening or connected socket in one call, from an address or its text.
 *
 * TCP sockets have TCP_NODELAY set, and so do those that a listener accepts. The kernel then sends
 * each write at once, so use <weft/stream.h> to gather small writes. */
#pragma once

#include <weft/address.h>

WEFT_API_BEGIN

/* Returns a listening socket. Port 0 takes a free port, which weft_address_local tells. An IPv6
 * socket takes IPv6 alone. A Unix socket's file is replaced if nothing listens on it any more.
 * A name stands for the first of its addresses that this machine has.
 *
 * Two more forms of text are for listening alone. "reuseport:HOST:PORT" sets SO_REUSEPORT, so that
 * other processes of this user may listen there too. "fd:3" takes over descriptor 3, which must be
 * a listening socket, and makes it non-blocking and close-on-exec.
 * Errors: those of weft_address_resolve, socket, bind and listen; for "fd:", EBADF, ENOTSOCK,
 * EINVAL (it does not listen) and those of weft_io_adopt. */
weft_io weft_listen(const char *address);
weft_io weft_listen_at(const weft_address *address);

/* How many sockets systemd's socket activation has passed to this process, or 0. They are "fd:3",
 * "fd:4" and so on, in the order of the socket unit. */
int weft_activated_sockets(void);

/* Connects to an address. If a name has several addresses, they are tried in turn, and each gets an
 * equal share of the time until the fiber's deadline.
 * Errors: those of weft_address_resolve, socket and connect. */
weft_io weft_dial(const char *address);
weft_io weft_dial_at(const weft_address *address);

WEFT_API_END
