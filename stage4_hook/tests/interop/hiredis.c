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

static int pop(void *redis, int ms)
{
    redisReply *popped = NULL, *echo = NULL;
    redisAppendCommand(redis, "BLPOP empty %f", ms / 1000.0);
    redisAppendCommand(redis, "ECHO %d", ms);
    bool ok = redisGetReply(redis, (void **)&popped) == REDIS_OK &&
              redisGetReply(redis, (void **)&echo) == REDIS_OK;
    int answer = !ok ? FAILED : echo->str ? (int)strtol(echo->str, NULL, 10) : 0;
    freeReplyObject(popped);
    freeReplyObject(echo);
    return answer;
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
    return drive(&(struct client){"hiredis", 200, NULL, open_redis, pop, close_redis, false});
}
