/* Ends a run in which nothing can ever wake.
 *
 * That is so when, during one unbroken sleep of every worker, the process has no thread but ours,
 * each fiber is in a wait that only another fiber can end, and only the workers hold the run (a
 * timer would too). The last worker to fall asleep checks. Threads are counted before fibers are
 * looked at, because a thread may wake a fiber and then exit. */
#include "inspect.h"

#include <stdio.h>
#include <sys/stat.h>

enum { GLANCE = 8 }; /* fibers to look at before paying for a system call */

/* It changes if any worker wakes, and is 0 unless all are asleep. */
static unsigned long nap_stamp(void)
{
    unsigned long sum = 0;
    for (int i = 0; i < runtime.worker_count; i++) {
        unsigned long naps = activities[i].naps;
        if (naps % 2 == 0)
            return 0;
        sum += naps;
    }
    return sum;
}

static RACY bool could_wake(const weft_fiber *fiber)
{
    return weft_fiber_state(fiber) != WEFT_FIBER_PARKED || fiber->wait.kind->external ||
           fiber->wait.timer.previous;
}

/* Whether one of the worker's first `limit` fibers could wake. That fiber moves to the front of the
 * list, so that a server finds it at once the next time. */
static bool has_live_fiber(struct worker *worker, long limit)
{
    long count = 0;
    spin_lock(&worker->lock);
    struct list *link = worker->fibers.next;
    for (; link != &worker->fibers && count < limit; link = link->next, count++)
        if (could_wake(container_of(link, weft_fiber, sibling)))
            break;
    bool found = link != &worker->fibers && count < limit;
    if (found && count >= GLANCE) {
        list_remove(link);
        list_append(worker->fibers.next, link);
    }
    spin_unlock(&worker->lock);
    return found;
}

/* False if the run has fibers, nothing else holds it, and no fiber that we look at could wake. A
 * worker that has a message still counts as asleep until the kernel runs it, so look there too. */
static bool run_can_go_on(long limit)
{
    long holders = 0;
    for (int i = 0; i < runtime.worker_count; i++) {
        struct worker *worker = &runtime.workers[i];
        if (worker->mailbox || has_live_fiber(worker, limit))
            return true;
        spin_lock(&worker->lock);
        holders += !list_is_empty(&worker->fibers);
        spin_unlock(&worker->lock);
    }
    return holders == 0 || holders != runtime.holds;
}

/* The folder has a link for each thread, and two more. */
static bool has_foreign_threads(void)
{
    unsigned ours = runtime.worker_count + runtime.helpers;
    struct stat tasks;
    return stat("/proc/self/task", &tasks) < 0 || tasks.st_nlink != ours + 2;
}

static void write_stuck(void *arg)
{
    (void)arg;
    say_all_fibers();
    draw_waits(NULL);
    output_flush();
    trace_save();
}

void check_stuck(void)
{
    static atomic_bool ending;
    /* A server's worker gets no further than this, and so touches no memory of another's. */
    if (!settings.reports || (this_worker() && has_live_fiber(this_worker(), GLANCE)))
        return;
    unsigned long stamp = nap_stamp();
    if (!stamp || run_can_go_on(GLANCE))
        return;
    if (has_foreign_threads()) {
        monitor_start(); /* it checks from now on, since no worker wakes when a thread exits */
        return;
    }
    if (run_can_go_on(INT64_MAX) || nap_stamp() != stamp || atomic_exchange(&ending, true))
        return;

    /* Not exit: its handlers might wait for a fiber, or for a lock that one holds. */
    if (ftrylockfile(stdout) == 0)
        fflush(stdout);
    static const char line[] = "weft: deadlock: every fiber is parked, and nothing can wake one\n";
    SYSCALL(SYS_write, STDERR_FILENO, line, sizeof line - 1);
    report_finish(report_start(STDERR_FILENO, write_stuck, NULL));
    _exit(1);
}
