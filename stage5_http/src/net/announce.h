/* How every server program tells its user where it listens, or why it cannot. It is inline because
 * the programs may be linked against the shared library, which hides its inner names. */
#pragma once

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <weft/address.h>

/* Takes the `result` of a server's listen call for `wanted`, prints it and returns it. With `http`
 * the address is printed as a URL. */
static inline int announce_listen(int result, const char *wanted, const weft_address *bound,
                                  bool http)
{
    char text[WEFT_ADDRESS_TEXT_MAX];
    if (result < 0)
        warnx("cannot listen on %s: %s", wanted, errno == ENXIO ? "no such host" : strerror(errno));
    else if (http && bound->any.sa_family != AF_UNIX)
        printf("listening on http://%s/\n", weft_address_format(bound, text));
    else
        printf("listening on %s\n", weft_address_format(bound, text));
    fflush(stdout);
    return result;
}
