/* Two tools for waits that happen inside a function of libc, where calls do not reach our hooks. */
#include "threads/threads.h"

struct job {
    int (*fn)(void *);
    void *arg;
    int result, error;
    atomic_int done;
};

static void *run_job(void *arg)
{
    struct job *job = arg;
    errno = job->error;
    job->result = job->fn(job->arg);
    job->error = errno;
    job->done = 1;
    wake_word(&job->done);
    return NULL;
}

int call_on_thread(int (*fn)(void *), void *arg)
{
    struct job job = {fn, arg, .error = errno_get()};
    pthread_t thread;
    if (!can_park() || pthread_create(&thread, NULL, run_job, &job) != 0)
        return fn(arg);
    pthread_detach(thread);
    while (!job.done)
        wait_while_equal(&job.done, 0);
    errno_set(job.error);
    return job.result;
}

/* glibc exports these two, for programs that were built with its old pthread_cleanup_push. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int execute);

void *swap_libc_cleanups(void *list)
{
    if (!weft_self())
        return NULL;
    struct _pthread_cleanup_buffer record;
    _pthread_cleanup_push(&record, NULL, NULL);
    void *before = record.__prev;
    record.__prev = list;
    _pthread_cleanup_pop(&record, 0); /* which makes __prev the head of the list */
    return before;
}
