/* The offload pool.
 *
 * A job lives on the stack of the fiber that waits for it. A pool thread takes it from the queue,
 * runs it, and wakes the fiber. If a deadline or cancellation wakes the fiber first, the fiber
 * takes a job that is still queued back, and waits again, shielded, for one that has started. */
#include <semaphore.h>
#include <signal.h>
#include <weft/internal/waiters.h>
#include <weft/internal/worker.h>
#include <weft/offload.h>

struct job {
    struct list link; /* in the queue until it starts */
    void (*fn)(void *);
    void *arg;
    int errno_value;
    bool done;
    struct list waiter;
};

static struct {
    struct spinlock lock; /* guards the rest, and every job */
    struct list queue;
    int queued;
    int jobs; /* queued or running */
    int thread_count;
    bool stopping;
    sem_t work; /* posted for each job, and for each thread when the run ends */
    pthread_t threads[WEFT_OFFLOAD_THREADS];
} pool;

/* Call it with the pool locked; it unlocks. */
static void run_job(struct job *job)
{
    pool.queued--;
    spin_unlock(&pool.lock);
    errno = job->errno_value;
    job->fn(job->arg);
    job->errno_value = errno;

    spin_lock(&pool.lock);
    pool.jobs--;
    job->done = true;
    struct waiter *waiter = claim_first(&job->waiter);
    spin_unlock(&pool.lock);
    wake_claimed(waiter, 0);
}

static void *pool_thread(void *arg)
{
    (void)arg;
    for (;;) {
        sem_wait(&pool.work);
        spin_lock(&pool.lock);
        struct list *link = list_pop(&pool.queue); /* none, if its fiber took it back */
        if (link) {
            run_job(container_of(link, struct job, link));
            continue;
        }
        bool stopping = pool.stopping;
        spin_unlock(&pool.lock);
        if (stopping)
            return NULL;
    }
}

static void stop_pool(struct cleanup *cleanup)
{
    (void)cleanup;
    spin_lock(&pool.lock);
    pool.stopping = true;
    spin_unlock(&pool.lock);
    for (int i = 0; i < pool.thread_count; i++)
        sem_post(&pool.work);
    for (int i = 0; i < pool.thread_count; i++)
        pthread_join(pool.threads[i], NULL);
    sem_destroy(&pool.work);
    runtime.helpers -= pool.thread_count;
    pool.thread_count = 0;
    pool.stopping = false;
}

/* The caller holds the pool's lock. */
static void add_thread(void)
{
    static struct cleanup cleanup = {.run = stop_pool};
    if (pool.thread_count == 0) {
        list_init(&pool.queue);
        sem_init(&pool.work, 0, 0);
    }

    /* A thread starts with its creator's mask. Faults must still reach their handlers. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&pool.threads[pool.thread_count], NULL, pool_thread, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    runtime.helpers += !error;
    if (!error && pool.thread_count++ == 0)
        runtime_add_cleanup(&cleanup);
}

static bool submit(struct job *job)
{
    spin_lock(&pool.lock);
    if (pool.jobs >= pool.thread_count && pool.thread_count < WEFT_OFFLOAD_THREADS)
        add_thread();
    bool accepted = pool.thread_count > 0 && pool.queued < WEFT_OFFLOAD_QUEUE;
    if (accepted) {
        list_append(&pool.queue, &job->link);
        pool.queued++;
        pool.jobs++;
    }
    spin_unlock(&pool.lock);
    if (accepted)
        sem_post(&pool.work);
    return accepted;
}

static bool take_back(struct job *job)
{
    spin_lock(&pool.lock);
    bool queued = !list_is_empty(&job->link);
    if (queued) {
        list_remove(&job->link);
        pool.queued--;
        pool.jobs--;
    }
    spin_unlock(&pool.lock);
    return queued;
}

static int wait_for_job(struct job *job, weft_fiber *self)
{
    spin_lock(&pool.lock);
    if (job->done) {
        spin_unlock(&pool.lock);
        return 0;
    }
    struct waiter waiter;
    return wait_in(&job->waiter, &pool.lock, &waiter, self, "offload");
}

int weft_offload(void (*fn)(void *), void *arg)
{
    struct job job = {.fn = fn, .arg = arg, .errno_value = errno};
    list_init(&job.waiter);
    weft_fiber *self = fiber_self("weft_offload");
    int error = checkpoint(self);
    if (error || !submit(&job))
        return errno_result(error ? error : EAGAIN);

    error = wait_for_job(&job, self);
    if (error && take_back(&job))
        return errno_result(error);
    if (error) {
        weft_scope scope = weft_shield();
        wait_for_job(&job, self);
        weft_scope_end(scope);
    }
    errno_set(job.errno_value);
    return 0;
}
