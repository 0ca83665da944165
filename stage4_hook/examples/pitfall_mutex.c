/* A pthread mutex held across a wait. If the lock call is not hooked, a second fiber blocks the
 * worker that the holder needs in order to wake up. Without its timeout, it would hang for ever. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/fiber.h>
#include <weft/hooks.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool hooked;

static void want_mutex(void *unused)
{
    (void)unused;
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += (limit.tv_nsec + 200000000) / 1000000000;
    limit.tv_nsec = (limit.tv_nsec + 200000000) % 1000000000;

    weft_set_hooks(hooked);
    bool got = pthread_mutex_timedlock(&mutex, &limit) == 0;
    printf("%s: the second fiber %s\n", hooked ? "hooked lock" : "libc's lock",
           got ? "got it" : "gave up after 200 ms");
    if (got)
        pthread_mutex_unlock(&mutex);
}

static void hold_mutex(void *unused)
{
    (void)unused;
    weft_fiber *second = weft_spawn(want_mutex, NULL);
    if (!second)
        err(1, "cannot start a fiber");
    pthread_mutex_lock(&mutex);
    usleep(1000);
    pthread_mutex_unlock(&mutex);
    weft_join(second);
}

int main(void)
{
    for (int round = 0; round < 2; round++) {
        hooked = round == 1;
        if (weft_run(1, hold_mutex, NULL) < 0)
            err(1, "cannot start");
    }
    return 0;
}
