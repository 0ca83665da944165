/* Usage: hiredis PORT. Blocking pops from a list that stays empty. */
#include "driver.h"

#include <err.h>
#include <hiredis.h>
#include <stdlib.h>

static int port;

static void *open_redis(void)
{
    redisContext *redis = redisConnect("127.0.0.1", port);
    if (!redis || redis->err)
        errx(1, "hiredis: %s", redis ? redis->errstr : "out of memory");
    return redis;
}

static bool pop(void *redis, int ms)
{
    redisReply *reply = redisCommand(redis, "BLPOP empty %f", ms / 1000.0);
    bool timed_out = reply && reply->type == REDIS_REPLY_NIL;
    freeReplyObject(reply);
    return timed_out;
}

static void close_redis(void *redis)
{
    redisFree(redis);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: hiredis PORT");
    port = (int)strtol(argv[1], NULL, 10);
    return drive(&(struct client){"hiredis", 200, NULL, open_redis, pop, close_redis});
}
