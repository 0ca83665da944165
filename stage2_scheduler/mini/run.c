/* The beginning and the end of a run. */
#include "scheduler.h"

#include <sched.h>

atomic_long alive;
static atomic_int worker_count; /* 0 between runs */

void run_release(void)
{
    if (--alive == 0)
        wake_idle_workers();
}

int weft_run(int count, void (*fn)(void *), void *arg)
{
    if (!fn || count < 0 || count > WEFT_WORKERS_MAX)
        return result_of(EINVAL);
    cpu_set_t cpus;
    if (count == 0)
        count = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : CPU_COUNT(&cpus);
    count = MIN(count, WEFT_WORKERS_MAX);
    if (!atomic_compare_exchange_strong(&worker_count, &(int){0}, count))
        return result_of(EBUSY);

    int error = 0, opened = 0, started = 1;
    for (; opened < count && !error; opened += !error) {
        workers[opened] = (struct worker){.index = opened};
        TAILQ_INIT(&workers[opened].ready);
        error = backend_open(&workers[opened]);
    }
    alive = 1; /* so that the workers stay until the first fiber exists */
    for (; started < count && !error; started += !error)
        error = pthread_create(&workers[started].thread, NULL, worker_main, &workers[started]);
    if (!error) {
        weft_fiber *first = fiber_spawn(&workers[0], fn, arg, false);
        error = first ? weft_detach(first) : errno;
    }
    run_release();

    worker_main(&workers[0]);
    while (--started > 0)
        pthread_join(workers[started].thread, NULL);
    while (opened > 0)
        backend_close(&workers[--opened]);
    worker_count = 0;
    return result_of(error);
}

int weft_worker_count(void)
{
    return worker_count;
}
