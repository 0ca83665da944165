/* What weft-echo and weft-frames share: their options, and the loop that accepts connections. */
#pragma once

#include "flags.h"
#include "process.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <weft/deadline.h>
#include <weft/io.h>

struct service {
    const char *address;
    int workers;
    weft_time timeout;
    void (*handle)(weft_io peer); /* runs in a fiber of its own; the caller closes `peer` */
    weft_io listener;
};

static struct service service = {.timeout = WEFT_FOREVER};

static inline void take_timeout(const struct flag *flag, const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds <= 1e9))
        errx(2, "%s must be from 0 to 1000000000 seconds, not '%s'", flag->name, text);
    *(weft_time *)flag->target = seconds > 0 ? (weft_time)(seconds * WEFT_SECOND) : WEFT_FOREVER;
}

/* Looks up HOST:PORT, where an IPv6 host is in brackets. */
static inline struct addrinfo *resolve(const char *address)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address)
        errx(2, "an address must be HOST:PORT, not '%s'", address);
    char host[NI_MAXHOST], port[8];
    int bracket = address[0] == '[' && colon[-1] == ']';
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracket, address + bracket);
    snprintf(port, sizeof port, "%ld", parse_count("a port", colon + 1, 0, 65535));
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
    int error = getaddrinfo(host, port, &hints, &found);
    if (error)
        errx(1, "cannot resolve %s: %s", host, gai_strerror(error));
    return found;
}

static inline weft_io listen_on(const char *address)
{
    struct addrinfo *found = resolve(address);
    weft_io listener = weft_socket(found->ai_family, SOCK_STREAM, 0);
    int on = 1, fd = listener < 0 ? -1 : weft_io_fd(listener);
    /* Connections inherit TCP_NODELAY. Without it the tail of a reply can wait 40 ms. */
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, found->ai_addr, &found->ai_addrlen) < 0)
        err(1, "cannot listen on %s", address);

    char host[NI_MAXHOST], port[NI_MAXSERV];
    getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    printf(found->ai_family == AF_INET6 ? "listening on [%s]:%s\n" : "listening on %s:%s\n", host,
           port);
    fflush(stdout);
    freeaddrinfo(found);
    return listener;
}

static inline void connection_main(void *arg)
{
    weft_io peer = (intptr_t)arg;
    service.handle(peer);
    weft_close(peer);
}

static inline void accept_loop(void *arg)
{
    (void)arg;
    struct weft_fiber_options options = {.name = "connection", .detached = true, .pinned = true};
    for (;;) {
        weft_io peer = weft_accept(service.listener, NULL, NULL);
        if (peer < 0) {
            /* Most likely out of descriptors. Trying again at once would only spin. */
            warn("cannot accept");
            weft_sleep(100 * WEFT_MS);
        } else if (!weft_spawn_with(connection_main, (void *)(intptr_t)peer, &options)) {
            warn("cannot serve a connection");
            weft_close(peer);
        }
        options.worker = (options.worker + 1) % weft_worker_count();
    }
}

/* Serves until the process is stopped. */
static inline _Noreturn void serve(const char *default_address)
{
    prepare_server_process();
    service.listener = listen_on(service.address ? service.address : default_address);
    weft_run(service.workers, accept_loop, NULL);
    err(1, "cannot start the workers");
}
