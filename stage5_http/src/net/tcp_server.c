/* A TCP server's listeners, and its shutdown. */
#include "tcp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/internal/worker.h>
#include <weft/log.h>
#include <weft/socket.h>

/* The pause after running out of descriptors or memory. */
#define RETRY_AFTER (50 * WEFT_MS)
#define HANDSHAKE_TIMEOUT (10 * WEFT_SECOND)

WEFT_LOGGER(logger, "tcp");

struct listener {
    struct list link;
    weft_tcp_server *server;
    weft_io io;
    const struct weft_transport *transport;
    weft_fiber *acceptor;
};

weft_tcp_server *weft_tcp_server_create_sized(weft_tcp_handler *handler, void *arg,
                                              const struct weft_tcp_options *given,
                                              size_t given_size)
{
    struct weft_tcp_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return NULL;
    int workers = weft_worker_count();
    if (!handler || workers == 0) {
        errno = EINVAL;
        return NULL;
    }
    size_t size = sizeof(weft_tcp_server) + workers * sizeof(struct shard);
    weft_tcp_server *server = aligned_alloc(_Alignof(weft_tcp_server), size);
    if (!server)
        return NULL;
    memset(server, 0, size);
    server->connections = weft_waitgroup_create();
    server->room = weft_semaphore_create(0);
    if (!server->connections || !server->room) {
        weft_waitgroup_destroy(server->connections);
        weft_semaphore_destroy(server->room);
        free(server);
        return NULL;
    }
    server->handler = handler;
    server->arg = arg;
    snprintf(server->name, sizeof server->name, "%s", options.name ? options.name : "tcp");
    server->stack_size = options.stack_size;
    server->stack_advice = "set .stack_size in struct weft_tcp_options";
    server->handshake_timeout = HANDSHAKE_TIMEOUT;
    server->max_connections = options.max_connections ? options.max_connections : SIZE_MAX;
    list_init(&server->listeners);
    server->shard_count = workers;
    for (int i = 0; i < workers; i++)
        list_init(&server->shards[i].connections);
    return server;
}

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
            this_worker()->budget++;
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

/* On failure the descriptor is closed. */
static weft_io adopt_or_close(int fd)
{
    weft_io io = weft_io_adopt(fd);
    if (io < 0)
        SYSCALL(SYS_close, fd);
    return io;
}

weft_io weft_tcp_server_dial(weft_tcp_server *server)
{
    int ends[2];
    if (server->stopping)
        return errno_result(ECONNREFUSED);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    weft_io client = adopt_or_close(ends[0]), served = adopt_or_close(ends[1]);
    if (served >= 0) {
        server->admitted++;
        if (connection_open(server, served, &(weft_address){.any.sa_family = AF_UNIX}, NULL) == 0)
            return client;
    }
    weft_close(client);
    return errno_result(ENOMEM);
}

static void stop_listening(weft_tcp_server *server)
{
    for (struct list *link; (link = list_pop(&server->listeners));) {
        struct listener *listener = container_of(link, struct listener, link);
        weft_cancel(listener->acceptor);
        weft_join(listener->acceptor);
        free(listener);
    }
}

struct round {
    struct shard *shard;
    void (*visit)(weft_tcp_connection *);
};

/* A visit may yield, and any connection may close meanwhile. So we keep no pointer into the list:
 * each step moves the first connection to the back, and visits it. Some may be visited twice. */
static void visit_shard(void *arg)
{
    const struct round *round = arg;
    struct list *connections = &round->shard->connections, *link;
    for (uint64_t left = round->shard->open; left > 0 && (link = list_pop(connections)); left--) {
        list_append(connections, link);
        round->visit(container_of(link, weft_tcp_connection, link));
    }
}

/* Calls `visit`, which must not wait, for every connection, on a fiber of the connection's worker.
 * It must be a fiber, because the program's callbacks may make calls that need one. */
static void visit_all(weft_tcp_server *server, void (*visit)(weft_tcp_connection *))
{
    for (int i = 0; i < server->shard_count; i++) {
        struct round round = {&server->shards[i], visit};
        struct weft_fiber_options there = {.name = "shutdown", .pinned = true, .worker = i};
        weft_fiber *visitor;
        while (!(visitor = weft_spawn_with(visit_shard, &round, &there)))
            weft_sleep(RETRY_AFTER);
        weft_join(visitor);
    }
}

/* Returns whether every connection had ended by `deadline`. */
static bool all_ended_by(weft_tcp_server *server, weft_time deadline)
{
    weft_scope scope = weft_deadline(deadline);
    bool ended = weft_waitgroup_wait(server->connections) == 0;
    weft_scope_end(scope);
    return ended;
}

int weft_tcp_server_shutdown(weft_tcp_server *server, weft_time grace)
{
    weft_scope shield = weft_shield();
    weft_time deadline = weft_after(grace > 2 * LAST_CALL ? grace : 2 * LAST_CALL);

    server->stopping = true;
    stop_listening(server);
    visit_all(server, connection_notify);
    if (!all_ended_by(server, weft_after(LAST_CALL)))
        visit_all(server, connection_close_if_idle);

    bool in_time = all_ended_by(server, deadline);
    if (!in_time) {
        server->cut_off = true;
        visit_all(server, connection_cut_off);
        all_ended_by(server, WEFT_FOREVER);
    }
    weft_scope_end(shield);
    return errno_result(in_time ? 0 : ETIMEDOUT);
}

void weft_tcp_server_destroy(weft_tcp_server *server)
{
    if (!server)
        return;
    if (!server->stopping)
        weft_tcp_server_shutdown(server, 0);
    weft_waitgroup_destroy(server->connections);
    weft_semaphore_destroy(server->room);
    free(server);
}

void weft_tcp_server_stats_sized(const weft_tcp_server *server, struct weft_tcp_stats *out,
                                 size_t size)
{
    struct weft_tcp_stats stats = {.accepted = server->accepted};
    for (int i = 0; i < server->shard_count; i++) {
        stats.open += server->shards[i].open;
        stats.idle += server->shards[i].idle;
        stats.dozing += server->shards[i].dozing;
    }
    sized_write(out, size, &stats, sizeof stats);
}
