/* A TCP server's life, from its creation to its shutdown. */
#include "tcp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>

#define HANDSHAKE_TIMEOUT (10 * WEFT_SECOND)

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

/* Waits until every connection has ended. Returns false if some are left at `deadline`. */
static bool all_ended_by(weft_tcp_server *server, weft_time deadline)
{
    /* A wait fails past its deadline even if nobody is left, and a visit can take that long. */
    weft_scope scope = weft_deadline(server->admitted > 0 ? deadline : WEFT_FOREVER);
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
