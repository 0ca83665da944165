/* Eight fibers compute on four workers. Then there is nothing to do for a while. */
#include <err.h>
#include <stdio.h>
#include <threads.h>
#include <time.h>
#include <weft/fiber.h>

static void compute(void *worker)
{
    for (volatile int i = 0; i < 5000000; i++)
        continue;
    *(int *)worker = weft_worker_index();
}

static void start(void *arg)
{
    (void)arg;
    weft_fiber *fibers[8];
    int workers[8];
    for (int i = 0; i < 8; i++)
        if (!(fibers[i] = weft_spawn(compute, &workers[i])))
            err(1, "weft_spawn");
    for (int i = 0; i < 8; i++) {
        weft_join(fibers[i]);
        printf("fiber %d ran on worker %d\n", i, workers[i]);
    }

    clock_t before = clock(); /* the CPU time of all threads together */
    thrd_sleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    printf("200 ms without work took %ld ms of CPU time\n",
           (clock() - before) * 1000 / CLOCKS_PER_SEC);
}

int main(void)
{
    if (weft_run(4, start, NULL) < 0)
        err(1, "weft_run");
    return 0;
}
