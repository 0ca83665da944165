/* What it costs to cancel one of many waiters, each of which signals the condition as it leaves.
 * The cost must not grow with their number. */
#include <bench.h>
#include <weft/group.h>
#include <weft/sync.h>

static weft_mutex *mutex;
static weft_cond *cond;

static void wait_and_signal(void *arg)
{
    (void)arg;
    weft_mutex_lock(mutex);
    weft_cond_wait(cond, mutex);
    weft_cond_signal(cond);
    weft_mutex_unlock(mutex);
}

static double cancel_waiters(void *arg)
{
    int count = *(int *)arg;
    weft_group *group = weft_group_open();
    for (int i = 0; i < count; i++)
        weft_group_spawn(group, wait_and_signal, NULL, NULL);
    weft_yield();
    double start = bench_now();
    weft_group_cancel(group);
    weft_group_close(group);
    return (bench_now() - start) / count;
}

static void measure(void *arg)
{
    (void)arg;
    bench_sample("cancel/weft-1000-waiters", "ns", cancel_waiters, &(int){1000});
    bench_sample("cancel/weft-10000-waiters", "ns", cancel_waiters, &(int){10000});
}

int main(void)
{
    mutex = weft_mutex_create();
    cond = weft_cond_create();
    return !mutex || !cond || weft_run(1, measure, NULL) < 0;
}
