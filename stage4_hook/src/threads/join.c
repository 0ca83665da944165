/* Waiting for a thread to end. The kernel tells glibc, where no hook sees it, so the fiber naps. */
#include "threads.h"

HOOK(int, pthread_timedjoin_np, pthread_t thread, void **value, const struct timespec *until)
{
    if (!weft_self())
        return REAL(pthread_timedjoin_np)(thread, value, until);
    return pthread_clockjoin_np(thread, value, CLOCK_REALTIME, until);
}

static int join(struct thread_wait *wait, pthread_t thread, void **value)
{
    /* A timeout that has passed makes it a "try" that also reports misuse. */
    static const struct timespec past;
    weft_scope scope = weft_shield();
    int result;
    while ((result = REAL(pthread_timedjoin_np)(thread, value, &past)) == ETIMEDOUT &&
           time_left(wait->until) > 0)
        call_nap(&wait->call, wait->until);
    weft_scope_end(scope);
    call_end(&wait->call, 0);
    return result;
}

HOOK(int, pthread_clockjoin_np, pthread_t thread, void **value, clockid_t clock,
     const struct timespec *until)
{
    struct thread_wait wait;
    if (!call_begin(&wait.call) || !set_until(&wait, clock, until))
        return REAL(pthread_clockjoin_np)(thread, value, clock, until);
    return join(&wait, thread, value);
}

HOOK(int, pthread_join, pthread_t thread, void **value)
{
    struct thread_wait wait = {.until = WEFT_FOREVER};
    return call_begin(&wait.call) ? join(&wait, thread, value) : REAL(pthread_join)(thread, value);
}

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
    struct call call;
    struct job job = {fn, arg, .error = errno_get()};
    pthread_t thread;
    if (!call_begin(&call) || pthread_create(&thread, NULL, run_job, &job) != 0)
        return fn(arg);
    pthread_detach(thread);
    while (!job.done)
        wait_while_equal(&job.done, 0);
    errno_set(job.error);
    return job.result;
}
