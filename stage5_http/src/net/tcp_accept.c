/* How clients reach a TCP server: through a listener, which has a fiber that accepts them, or from
 * inside the process. */
#include "tcp.h"

#include <stdlib.h>
#include <weft/deadline.h>
#include <weft/internal/fdwait.h>
#include <weft/log.h>
#include <weft/socket.h>

WEFT_LOGGER(logger, "tcp");

struct listener {
    struct list link;
    weft_tcp_server *server;
    weft_io io;
    const struct weft_transport *transport;
    weft_fiber *acceptor;
};

/* While the acceptor waits here, further clients wait in the kernel's queue and cost us nothing.
 * It also looks now and then, because the limit can be raised and other acceptors take posts. */
static void wait_for_place(weft_tcp_server *server)
{
    while (server->admitted++ >= server->max_connections && !server->stopping) {
        server->admitted--;
        weft_scope scope = weft_timeout(RETRY_AFTER);
        weft_semaphore_wait(server->room);
        weft_scope_end(scope);
    }
}

static int accept_one(const struct listener *listener)
{
    weft_address peer = {.size = sizeof peer.storage};
    weft_io io = weft_accept(listener->io, &peer.any, &peer.size);
    if (io < 0)
        return -1;
    wait_for_place(listener->server);
    return connection_open(listener->server, io, &peer, listener->transport);
}

static bool has_queued_client(const struct listener *listener)
{
    return poll(&(struct pollfd){weft_io_fd(listener->io), POLLIN, 0}, 1, 0) == 1;
}

/* Clients in the queue think that they are connected, and may have sent a request. More can keep
 * coming, so there is a limit: twice the queue's usual size. A limit on the time would lose
 * clients just when the server is busy. */
static void accept_the_queue(const struct listener *listener)
{
    for (int i = 0; i < 2 * SOMAXCONN && has_queued_client(listener); i++) {
        weft_scope scope = weft_timeout(LAST_CALL);
        bool stuck = accept_one(listener) < 0 && errno != ETIMEDOUT;
        weft_scope_end(scope);
        if (stuck)
            return;
    }
}

static void accept_clients(void *arg)
{
    struct listener *listener = arg;
    weft_time next_complaint = 0;
    for (unsigned taken = 0;;) {
        if (accept_one(listener) == 0) {
            /* A fiber normally yields after a few calls. On an overloaded worker that would accept
             * fewer clients than arrive, and the rest would time out unseen in the kernel's queue.
             * So the acceptor's calls do not count until it has taken a whole queue. */
            if (++taken % SOMAXCONN == 0)
                weft_yield();
            refund_budget(weft_self());
            continue;
        }
        if (errno == ECANCELED)
            break;
        if (weft_now() >= next_complaint) {
            weft_log_warn(logger, "cannot take a connection for now: %m");
            next_complaint = weft_after(10 * WEFT_SECOND);
        }
        weft_sleep(RETRY_AFTER);
    }

    weft_shield();
    accept_the_queue(listener);
    weft_close(listener->io);
}

int weft_tcp_server_listen(weft_tcp_server *server, const char *address, weft_address *bound)
{
    return weft_tcp_server_listen_over(server, address, NULL, bound);
}

int weft_tcp_server_listen_over(weft_tcp_server *server, const char *address,
                                const struct weft_transport *transport, weft_address *bound)
{
    if (server->stopping)
        return errno_result(ESHUTDOWN);
    if (weft_check() < 0)
        return -1;
    weft_io io = weft_listen(address);
    if (io < 0)
        return -1;
    struct listener *listener = malloc(sizeof *listener);
    if (listener) {
        *listener = (struct listener){.server = server, .io = io, .transport = transport};
        struct weft_fiber_options options = {.name = "acceptor"};
        listener->acceptor = weft_spawn_with(accept_clients, listener, &options);
    }
    if (!listener || !listener->acceptor) {
        free(listener);
        weft_close(io);
        return errno_result(ENOMEM);
    }
    list_append(&server->listeners, &listener->link);
    return bound ? weft_address_local(bound, io) : 0;
}

weft_io weft_tcp_server_dial(weft_tcp_server *server)
{
    int ends[2];
    if (server->stopping)
        return errno_result(ECONNREFUSED);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    weft_io client = handle_create(ends[0], FD_SOCKET), served = handle_create(ends[1], FD_SOCKET);
    if (served >= 0) {
        server->admitted++;
        if (connection_open(server, served, &(weft_address){.any.sa_family = AF_UNIX}, NULL) == 0)
            return client;
    }
    weft_close(client);
    return errno_result(ENOMEM);
}

void stop_listening(weft_tcp_server *server)
{
    for (struct list *link; (link = list_pop(&server->listeners));) {
        struct listener *listener = container_of(link, struct listener, link);
        weft_cancel(listener->acceptor);
        weft_join(listener->acceptor);
        free(listener);
    }
}
