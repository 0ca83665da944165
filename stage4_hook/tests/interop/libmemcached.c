/* libmemcached's own connection pool, which has room for half of the fibers. The others wait on its
 * pthread condition. The server here answers "get N" with N, after N milliseconds. */
#include "driver.h"

#include <err.h>
#include <libmemcached/memcached.h>
#include <libmemcached/util.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/hooks.h>

enum { FIBERS = 100 };

static memcached_pool_st *pool;

static void respond(int fd)
{
    FILE *stream = weft_fdopen(dup(fd), "r+");
    for (char line[64], key[16]; fgets(line, sizeof line, stream);) {
        if (sscanf(line, "get %15s", key) != 1 || usleep(strtol(key, NULL, 10) * 1000) < 0)
            break;
        fprintf(stream, "VALUE %s 0 %zu\r\n%s\r\nEND\r\n", key, strlen(key), key);
        fflush(stream);
    }
    fclose(stream);
}

static void start(void)
{
    char settings[128];
    snprintf(settings, sizeof settings, "--SERVER=127.0.0.1:%d --POOL-MIN=1 --POOL-MAX=%d",
             start_server(respond), FIBERS / 2);
    pool = memcached_pool(settings, strlen(settings));
    if (!pool)
        errx(1, "memcached_pool failed");
}

static void *open_pool(void)
{
    return pool;
}

static int get(void *unused, int ms)
{
    (void)unused;
    memcached_return_t status;
    memcached_st *connection = memcached_pool_fetch(pool, &(struct timespec){30, 0}, &status);
    if (!connection)
        errx(1, "memcached_pool_fetch: %s", memcached_strerror(NULL, status));
    char key[16];
    int length = snprintf(key, sizeof key, "%d", ms);
    char *value = memcached_get(connection, key, length, &(size_t){0}, &(uint32_t){0}, &status);
    memcached_pool_release(pool, connection);
    int answer = value ? (int)strtol(value, NULL, 10) : FAILED;
    free(value);
    return answer;
}

static void close_pool(void *unused)
{
    (void)unused;
}

int main(void)
{
    return drive(
        &(struct client){"libmemcached", FIBERS, start, open_pool, get, close_pool, false});
}
