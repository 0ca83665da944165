#include <handles.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <weft/offload.h>

static sem_t gate;
static atomic_int started;

static void blocking_job(void *arg)
{
    (void)arg;
    started++;
    sem_wait(&gate);
    errno = ENOSPC;
}

static void offload_job(void *arg)
{
    ck_assert_int_eq(weft_offload(blocking_job, arg), 0);
    ck_assert_int_eq(errno, ENOSPC);
}

static void fill_the_pool(void)
{
    started = 0;
    weft_fiber *fibers[WEFT_OFFLOAD_THREADS];
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn(offload_job, NULL);
    while (started < COUNT(fibers))
        weft_sleep(WEFT_MS);

    weft_scope scope = weft_timeout(2 * WEFT_MS);
    assert_fails(weft_offload(blocking_job, NULL), ETIMEDOUT);
    weft_scope_end(scope);

    for (int i = 0; i < COUNT(fibers); i++)
        weft_cancel(fibers[i]);
    weft_sleep(WEFT_MS);
    for (int i = 0; i < COUNT(fibers); i++)
        sem_post(&gate);
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
}

TEST(offload_drops_a_queued_job_and_waits_for_a_started_one)
{
    sem_init(&gate, 0, 0);
    for (int workers = 1; workers <= 2; workers++) {
        run_on_fibers(workers, fill_the_pool);
        ck_assert_int_eq(started, WEFT_OFFLOAD_THREADS);
    }
}
