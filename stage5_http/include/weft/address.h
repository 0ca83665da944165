/* Socket addresses, and their text:
 *
 *     127.0.0.1:8080      IPv4; 0.0.0.0 is every interface
 *     [::1]:8080          IPv6, perhaps with an interface: [fe80::1%eth0]:8080
 *     unix:/run/app.sock  a Unix socket; unix:@name is one that has no file
 *     example.com:80      a name, for the calls that can look one up
 */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <weft/io.h>

WEFT_API_BEGIN

#define WEFT_ADDRESS_TEXT_MAX 128 /* bytes, with the NUL */

/* A plain value: copy it freely, and pass &address.any and address.size to system calls. */
typedef struct {
    socklen_t size;
    union {
        struct sockaddr any;
        struct sockaddr_storage storage;
    };
} weft_address;

/* Reads an address that needs no look-up. Any thread may call it.
 * Errors: EINVAL (not such an address), ENAMETOOLONG (a Unix path over 107 bytes), ENOMEM. */
int weft_address_parse(weft_address *address, const char *text);

/* Whether `text` is an address, or a name and a port. It looks nothing up. */
bool weft_address_is_valid(const char *text);

/* Stores up to `capacity` addresses for `text`, best first, and returns how many: at least one. For
 * a name it waits while the offload pool looks it up; outside a fiber it blocks.
 * Errors: those of weft_address_parse, ENXIO (no such host), EAGAIN (the name server did not
 * answer). */
int weft_address_resolve(weft_address *addresses, int capacity, const char *text);

/* Writes the address as weft_address_parse reads it, and returns `text`. */
char *weft_address_format(const weft_address *address, char text[WEFT_ADDRESS_TEXT_MAX]);

/* The port, or 0 for a Unix socket. */
int weft_address_port(const weft_address *address);

/* A socket's own address and its peer's. Errors: those of getsockname and getpeername. */
int weft_address_local(weft_address *address, weft_io io);
int weft_address_peer(weft_address *address, weft_io io);

WEFT_API_END
