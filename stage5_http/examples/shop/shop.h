/* A shop's service: JSON by Jansson, PostgreSQL behind a pool, and TLS by OpenSSL.
 * docs/service.md says how to build and run it. */
#pragma once

#include <weft/weft.h>

struct shop {
    weft_pool *database;
    weft_http_client *client;
    const char *supplier; /* a URL, to which "/stock/ID" is added */
};

/* Makes a pool of up to `limit` connections, and the table if it is missing. libpq finds the
 * database by its variables PGHOST, PGUSER and so on. NULL on failure. */
weft_pool *shop_open_database(size_t limit);

weft_http_router *shop_routes(struct shop *shop);
