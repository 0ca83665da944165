/* The offload pool.
 *
 * A job lives on the stack of the fiber that waits for it. A pool thread takes it from the queue,
 * runs it, and wakes the fiber. If a deadline or cancellation wakes the fiber first, the fiber
 * takes back a job that is still queued, and waits again, shielded, for one that has started. */
#include <semaphore.h>
#include <signal.h>
#include <weft/internal/wait.h>
#include <weft/offload.h>

struct job {
    struct list link; /* in the queue until it starts */
    void (*fn)(void *);
    void *arg;
    int errno_value;
    sigset_t mask;
    bool done;
    struct list waiter;
};

static struct wait_lock lock; /* guards the queue and every job */
static struct list queue = {&queue, &queue};
static int queued;
static atomic_int jobs; /* queued or running */
static sem_t work;      /* posted for each job, and for each thread when the run ends */

static pthread_mutex_t growing = PTHREAD_MUTEX_INITIALIZER; /* held to add a thread */
static pthread_t threads[WEFT_OFFLOAD_THREADS_MAX];
static atomic_int thread_count, thread_limit = WEFT_OFFLOAD_THREADS;

/* An idle pool thread blocks every signal, so that it receives none that are meant for the program.
 * A job runs with its fiber's signal mask. Otherwise its child processes would start with every
 * signal blocked, and a crash in the job would not reach the program's handler. */
static void run_job(struct job *job)
{
    sigset_t idle_mask;
    pthread_sigmask(SIG_SETMASK, &job->mask, &idle_mask);
    errno = job->errno_value;
    job->fn(job->arg);
    job->errno_value = errno;
    pthread_sigmask(SIG_SETMASK, &idle_mask, NULL);

    jobs--;
    wait_lock(&lock);
    job->done = true;
    wake_first(&job->waiter, 0);
    wait_unlock(&lock);
}

static void *pool_thread(void *arg)
{
    while (sem_wait(&work) < 0 || !runtime.stopping) {
        wait_lock(&lock);
        struct list *link = list_pop(&queue); /* none, if its fiber took it back */
        queued -= link != NULL;
        wait_unlock(&lock);
        if (link)
            run_job(container_of(link, struct job, link));
    }
    return arg;
}

static void stop_threads(void)
{
    for (int i = 0; i < thread_count; i++)
        sem_post(&work);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    runtime.helpers -= atomic_exchange(&thread_count, 0);
}

AT_LOAD static void set_up(void)
{
    static struct extension extension = {.run_ends = stop_threads};
    extension_add(&extension);
    sem_init(&work, 0, 0);
}

/* A thread starts with its creator's signal mask. */
static void add_thread(const sigset_t *our_mask)
{
    sigset_t all;
    sigfillset(&all);
    pthread_mutex_lock(&growing);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    if (thread_count < thread_limit &&
        pthread_create(&threads[thread_count], NULL, pool_thread, NULL) == 0) {
        runtime.helpers++;
        thread_count++;
    }
    pthread_sigmask(SIG_SETMASK, our_mask, NULL);
    pthread_mutex_unlock(&growing);
}

static bool submit(struct job *job)
{
    pthread_sigmask(SIG_SETMASK, NULL, &job->mask);
    if (++jobs > thread_count && thread_count < thread_limit)
        add_thread(&job->mask);

    wait_lock(&lock);
    bool accepted = thread_count > 0 && queued < WEFT_OFFLOAD_QUEUE;
    if (accepted) {
        list_append(&queue, &job->link);
        queued++;
    }
    wait_unlock(&lock);
    if (accepted)
        sem_post(&work);
    else
        jobs--;
    return accepted;
}

static bool take_back(struct job *job)
{
    wait_lock(&lock);
    bool still_queued = !list_is_empty(&job->link);
    list_remove(&job->link);
    queued -= still_queued;
    jobs -= still_queued;
    wait_unlock(&lock);
    return still_queued;
}

static int wait_for_job(struct job *job, const struct wait_kind *kind)
{
    wait_lock(&lock);
    if (!job->done)
        return wait_in(&job->waiter, &lock, kind, job);
    wait_unlock(&lock);
    return 0;
}

int weft_offload(void (*fn)(void *), void *arg)
{
    static const struct wait_kind queuing = {"offload", .external = true};
    static const struct wait_kind finishing = {"offload", .shielded = true, .untimed = true,
                                               .external = true};
    struct job job = {.fn = fn, .arg = arg, .errno_value = errno};
    list_init(&job.waiter);
    int error = checkpoint(fiber_self("weft_offload"));
    if (error || !submit(&job))
        return errno_result(error ? error : EAGAIN);

    error = wait_for_job(&job, &queuing);
    if (error && take_back(&job))
        return errno_result(error);
    if (error)
        wait_for_job(&job, &finishing);
    errno_set(job.errno_value);
    return 0;
}

int weft_offload_set_threads(int count)
{
    if (count < 1 || count > WEFT_OFFLOAD_THREADS_MAX)
        return errno_result(EINVAL);
    thread_limit = count;
    return 0;
}
