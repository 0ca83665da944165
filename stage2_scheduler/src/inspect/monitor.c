/* The monitor thread, which most runs never start. It is the watchdog, and it repeats the check of
 * stuck.c in a process that has threads of its own. */
#include "inspect.h"

#include <semaphore.h>
#include <weft/internal/clock.h>

enum { PERIOD_MS = 250 };

atomic_bool monitor_started;
static bool thread_exists;
static pthread_t thread;
static sem_t stop;

/* The turn that each worker was last seen in. */
static struct watch {
    unsigned long turn;
    int64_t since;
    bool reported;
    long call;
} watches[WEFT_WORKERS_MAX];

static RACY void write_hog(void *arg)
{
    const struct watch *watch = arg;
    int index = (int)(watch - watches);
    const weft_fiber *fiber = runtime.workers[index].running;
    if (activities[index].turns != watch->turn)
        return; /* it let go before the copy was made */
    say("weft: watchdog: ");
    say_name(fiber);
    say(" has held worker %d for %" PRId64 " ms, ", index, coarse_ms() - watch->since);
    if (watch->call < 0)
        say("computing\n");
    else
        say("blocked in system call %ld\n", watch->call);
    say_backtrace(running_registers[index]);
    say_origin(fiber);
}

static void watch_worker(int index)
{
    struct watch *watch = &watches[index];
    unsigned long turn = activities[index].turns;
    if (turn != watch->turn)
        *watch = (struct watch){.turn = turn, .since = coarse_ms()};
    bool too_long = turn % 2 == 1 && coarse_ms() - watch->since >= (int64_t)settings.watchdog_ms;
    if (!too_long || watch->reported || !sampling_begin())
        return;
    watch->reported = true;
    watch->call = sample_worker(index);
    pid_t reporter = report_start(STDERR_FILENO, write_hog, watch);
    sampling_end();
    report_finish(reporter);
}

static void *monitor_main(void *arg)
{
    weft_time period = PERIOD_MS * WEFT_MS, quarter = settings.watchdog_ms * WEFT_MS / 4;
    if (quarter && quarter < period)
        period = quarter;
    for (;;) {
        struct timespec now; /* weft_now may be virtual */
        clock_gettime(CLOCK_MONOTONIC, &now);
        struct timespec until = to_timespec(now.tv_sec * WEFT_SECOND + now.tv_nsec + period);
        if (sem_clockwait(&stop, CLOCK_MONOTONIC, &until) == 0)
            return arg;
        for (int i = 0; settings.watchdog_ms && i < runtime.worker_count; i++)
            watch_worker(i);
        check_stuck();
    }
}

void monitor_start(void)
{
    if (atomic_exchange(&monitor_started, true))
        return;
    sem_init(&stop, 0, 0);

    /* A thread starts with its creator's mask, and this one must take none of the program's
     * signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_exists = pthread_create(&thread, NULL, monitor_main, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    runtime.helpers += thread_exists;
}

void monitor_stop(void)
{
    if (thread_exists) {
        sem_post(&stop);
        pthread_join(thread, NULL);
        runtime.helpers--;
    }
    monitor_started = thread_exists = false;
}
