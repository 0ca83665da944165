/* Connections that wait for their next request.
 *
 * A socket's events go to the worker that first waited on it, so each worker has a shelf of its
 * own: a request then never needs another thread, and a shelf's lock is almost never contended. */
#pragma once

#include <weft/fiber.h>
#include <weft/internal/spinlock.h>
#include <weft/stream.h>

struct pooled {
    struct pooled *newer, *older;
    weft_stream *stream; /* duplex, so output leaves only when flushed */
    weft_time idle_since;
    int worker;
    bool secure; /* it was made for https or wss, so it is not the same as one for http */
    char address[];
};

/* Set the limits and zero the rest. */
struct pool {
    size_t max_idle;
    weft_time idle_timeout;
    struct shelf {
        _Alignas(64) struct spinlock lock; /* a cache line each */
        struct pooled *newest, *oldest;
        size_t count;
    } shelves[WEFT_WORKERS_MAX];
};

/* Takes over a new stream, also if it fails. Errors: ENOMEM. */
struct pooled *pooled_create(weft_stream *stream, const char *address, bool secure);

/* Leaves errno alone. NULL is ignored. */
void pooled_close(struct pooled *connection);

/* The newest idle connection to `address` that still looks alive, or NULL. */
struct pooled *pool_take(struct pool *pool, const char *address, bool secure);
void pool_put(struct pool *pool, struct pooled *connection);
void pool_clear(struct pool *pool);
