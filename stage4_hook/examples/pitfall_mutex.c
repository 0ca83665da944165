/* A pthread mutex held across a wait. The second fiber blocks the worker that the holder needs to
 * wake up on. With pthread_mutex_lock in place of the timed lock, this would hang for ever. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/fiber.h>
#include <weft/sync.h>

static pthread_mutex_t thread_mutex = PTHREAD_MUTEX_INITIALIZER;

static void want_thread_mutex(void *unused)
{
    (void)unused;
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += (limit.tv_nsec + 200000000) / 1000000000;
    limit.tv_nsec = (limit.tv_nsec + 200000000) % 1000000000;
    bool got = pthread_mutex_timedlock(&thread_mutex, &limit) == 0;
    printf("pthread mutex: the second fiber %s\n", got ? "got it" : "gave up after 200 ms");
    if (got)
        pthread_mutex_unlock(&thread_mutex);
}

static void want_fiber_mutex(void *mutex)
{
    weft_mutex_lock(mutex);
    puts("weft mutex: the second fiber got it");
    weft_mutex_unlock(mutex);
}

static void hold_each(void *fiber_mutex)
{
    weft_fiber *second = weft_spawn(want_thread_mutex, NULL);
    pthread_mutex_lock(&thread_mutex);
    usleep(1000);
    pthread_mutex_unlock(&thread_mutex);
    weft_join(second);

    second = weft_spawn(want_fiber_mutex, fiber_mutex);
    weft_mutex_lock(fiber_mutex);
    usleep(1000);
    weft_mutex_unlock(fiber_mutex);
    weft_join(second);
}

int main(void)
{
    weft_mutex *mutex = weft_mutex_create();
    if (!mutex || weft_run(1, hold_each, mutex) < 0)
        err(1, "cannot start");
    weft_mutex_destroy(mutex);
    return 0;
}
