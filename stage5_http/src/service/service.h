/* The life of a server program: listen, print the addresses, and wait for a signal to stop.
 * weft_http_main, weft-httpd and weft-rpc share it. */
#pragma once

#include "../../../stage3_epoll/src/programs/process.h"

#include <weft/address.h>

struct service {
    const char *const *addresses; /* not used if systemd has passed sockets */
    size_t address_count;
    const char *scheme; /* such as "http", to print addresses as URLs; or NULL */
    int (*listen)(void *arg, const char *address, weft_address *bound);
    void *arg;
    void (*reload)(void); /* called on SIGHUP, unless it is NULL */
    /* Unless it is NULL, it may print more after the addresses. It gets the first of them. */
    void (*print_more)(const weft_address *first);
};

/* Call it on a fiber. Returns 0 after SIGINT or SIGTERM, and the caller then shuts its server down.
 * Until that fiber ends, a second signal ends the program at once. Returns -1 after it has printed
 * what went wrong. */
int service_run(const struct service *service);
