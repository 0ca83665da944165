#include <handles.h>
#include <semaphore.h>
#include <signal.h>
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

static void read_mask(void *mask)
{
    pthread_sigmask(SIG_SETMASK, NULL, mask);
}

/* A child process inherits the mask, and a fault that is blocked never reaches its handler. */
FIBER_TEST(a_job_has_the_signal_mask_of_its_fiber, 1)
{
    for (int blocked = SIGUSR1; blocked <= SIGUSR2; blocked += SIGUSR2 - SIGUSR1) {
        sigset_t ours, jobs;
        sigemptyset(&ours);
        sigaddset(&ours, blocked);
        pthread_sigmask(SIG_SETMASK, &ours, NULL);
        ck_assert_int_eq(weft_offload(read_mask, &jobs), 0);
        for (int number = 1; number <= SIGSYS; number++)
            ck_assert_int_eq(sigismember(&jobs, number), number == blocked);
    }
}

FIBER_TEST(an_idle_pool_thread_takes_no_signal, 1)
{
    sigset_t set;
    ck_assert_int_eq(weft_offload(read_mask, &set), 0);
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1); /* it ends the process if any thread takes it */
    ck_assert_int_eq(sigwaitinfo(&set, NULL), SIGUSR1);
}

static int limit;

static void run_one_job_too_many(void)
{
    started = 0;
    ck_assert_int_eq(weft_offload_set_threads(limit), 0);
    for (int i = 0; i < limit; i++)
        weft_detach(spawn(offload_job, NULL));
    while (started < limit)
        weft_sleep(WEFT_MS);
    weft_timeout(2 * WEFT_MS);
    assert_fails(weft_offload(blocking_job, NULL), ETIMEDOUT);
    for (int i = 0; i < limit; i++)
        sem_post(&gate);
}

TEST(the_number_of_pool_threads_can_be_set)
{
    sem_init(&gate, 0, 0);
    assert_fails(weft_offload_set_threads(0), EINVAL);
    assert_fails(weft_offload_set_threads(WEFT_OFFLOAD_THREADS_MAX + 1), EINVAL);
    for (limit = 1; limit <= WEFT_OFFLOAD_THREADS + 1; limit += WEFT_OFFLOAD_THREADS) {
        run_on_fibers(2, run_one_job_too_many);
        ck_assert_int_eq(started, limit);
    }
}
