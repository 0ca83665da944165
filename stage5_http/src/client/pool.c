#include "pool.h"

#include "../net/stream.h"

#include <stdlib.h>
#include <string.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>

struct pooled *pooled_create(weft_stream *stream, const char *address, bool secure)
{
    size_t size = strlen(address) + 1;
    struct pooled *connection = malloc(sizeof *connection + size);
    if (!connection) {
        weft_stream_close(stream);
        return NULL;
    }
    weft_stream_set_duplex(stream);
    *connection =
        (struct pooled){.stream = stream, .worker = weft_worker_index(), .secure = secure};
    memcpy(connection->address, address, size);
    return connection;
}

void pooled_close(struct pooled *connection)
{
    if (connection)
        weft_stream_close(connection->stream);
    free(connection);
}

/* The shelf's lock is held. */
static void unshelve(struct shelf *shelf, struct pooled *connection)
{
    *(connection->newer ? &connection->newer->older : &shelf->newest) = connection->older;
    *(connection->older ? &connection->older->newer : &shelf->oldest) = connection->newer;
    shelf->count--;
}

/* Closes all but the `keep` newest connections, and any idle since before `cutoff`. */
static void trim(struct shelf *shelf, size_t keep, weft_time cutoff)
{
    for (;;) {
        spin_lock(&shelf->lock);
        struct pooled *oldest = shelf->oldest;
        bool unwanted = oldest && (shelf->count > keep || oldest->idle_since < cutoff);
        if (unwanted)
            unshelve(shelf, oldest);
        spin_unlock(&shelf->lock);
        if (!unwanted)
            return;
        pooled_close(oldest);
    }
}

/* An idle connection has nothing to read. If it has, the peer either closed it or sent bytes that
 * would be taken for the answer to someone else's request. */
static bool is_quiet(const struct pooled *connection)
{
    return stream_peek_source(connection->stream) < 0 && errno_get() == EAGAIN;
}

struct pooled *pool_take(struct pool *pool, const char *address, bool secure)
{
    int worker = weft_worker_index();
    if (worker < 0)
        panic("an HTTP request must be made on a fiber");
    struct shelf *shelf = &pool->shelves[worker];
    trim(shelf, pool->max_idle, weft_now() - pool->idle_timeout);
    for (;;) {
        spin_lock(&shelf->lock);
        struct pooled *connection = shelf->newest;
        while (connection &&
               (connection->secure != secure || strcmp(connection->address, address) != 0))
            connection = connection->older;
        if (connection)
            unshelve(shelf, connection);
        spin_unlock(&shelf->lock);
        if (!connection || is_quiet(connection))
            return connection;
        pooled_close(connection);
    }
}

void pool_put(struct pool *pool, struct pooled *connection)
{
    struct shelf *shelf = &pool->shelves[connection->worker];
    connection->idle_since = weft_now();
    connection->newer = NULL;
    spin_lock(&shelf->lock);
    connection->older = shelf->newest;
    *(shelf->newest ? &shelf->newest->newer : &shelf->oldest) = connection;
    shelf->newest = connection;
    shelf->count++;
    spin_unlock(&shelf->lock);
    trim(shelf, pool->max_idle, 0);
}

void pool_clear(struct pool *pool)
{
    for (int i = 0; i < WEFT_WORKERS_MAX; i++)
        trim(&pool->shelves[i], 0, 0);
}
