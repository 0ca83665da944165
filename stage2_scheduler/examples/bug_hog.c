/* Broken on purpose: two fibers keep the only worker from the others, one by computing and one in
 * a system call. Run it with WEFT_WATCHDOG_MS=50. */
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <weft/fiber.h>

static void crunch(void *arg)
{
    (void)arg;
    weft_set_name("cruncher");
    volatile unsigned long sum = 0;
    while (clock() < CLOCKS_PER_SEC / 3)
        for (int i = 0; i < 1000000; i++)
            sum += i;
    printf("the sum is %lu\n", sum);
}

/* In stage 2 a POSIX semaphore blocks the thread, where a weft_semaphore would park the fiber. */
static void block(void *arg)
{
    (void)arg;
    weft_set_name("blocker");
    sem_t never;
    sem_init(&never, 0, 0);
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    sem_timedwait(&never, &until);
    perror("sem_timedwait");
}

static void start(void *arg)
{
    struct weft_fiber_options options = {.detached = true};
    if (!weft_spawn_with(crunch, arg, &options) || !weft_spawn_with(block, arg, &options))
        perror("weft_spawn");
}

int main(void)
{
    return weft_run(1, start, NULL) < 0;
}
