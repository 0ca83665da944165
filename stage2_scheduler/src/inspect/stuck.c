/* Ends a run in which nothing can ever wake.
 *
 * That is so when, during one unbroken nap of every worker, the process has no thread but ours,
 * each fiber is in a wait that only another fiber can end, and nothing but fibers holds the run (a
 * timer would). The last worker to fall asleep checks. Threads are counted before fibers are
 * looked at, because a thread may wake a fiber and then exit. */
#include "inspect.h"

#include <stdio.h>
#include <string.h>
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

/* A wait that is not the scheduler's own is taken to have a waker outside it. */
static RACY bool could_wake(const weft_fiber *fiber)
{
    static const char *const ours[] = {
        "channel receive", "channel send", "condition", "group",      "join", "mutex",
        "read lock",       "select",       "semaphore", "wait group", "wake", "write lock"};
    if (weft_fiber_state(fiber) != WEFT_FIBER_PARKED || fiber->deadline != WEFT_FOREVER)
        return true;
    const char *wait = fiber->waiting_for;
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++)
        if (*wait == *ours[i] && strcmp(wait, ours[i]) == 0)
            return false;
    return true;
}

/* Looks at up to `limit` fibers, and says whether they leave hope. A fiber that could wake moves to
 * the front of the list, so that a server finds it at once the next time. */
static bool any_hope(long limit)
{
    long count = 0;
    spin_lock(&runtime.lock);
    struct list *link = runtime.fibers.next;
    for (; link != &runtime.fibers && count < limit; link = link->next, count++)
        if (could_wake(container_of(link, weft_fiber, all)))
            break;
    bool hope = count < limit && (link != &runtime.fibers || count == 0 || count != runtime.holds);
    if (hope && link != &runtime.fibers && count >= GLANCE) {
        list_remove(link);
        list_append(runtime.fibers.next, link);
    }
    spin_unlock(&runtime.lock);
    return hope;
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
    unsigned long stamp = settings.reports ? nap_stamp() : 0;
    if (!stamp || any_hope(GLANCE))
        return;
    if (has_foreign_threads()) {
        monitor_start(); /* it checks from now on, since no worker wakes when a thread exits */
        return;
    }
    if (any_hope(INT64_MAX) || nap_stamp() != stamp || atomic_exchange(&ending, true))
        return;

    /* Not exit: its handlers might wait for a fiber, or for a lock that one holds. */
    if (ftrylockfile(stdout) == 0)
        fflush(stdout);
    static const char line[] = "weft: deadlock: every fiber is parked, and nothing can wake one\n";
    SYSCALL(SYS_write, STDERR_FILENO, line, sizeof line - 1);
    report_finish(report_start(STDERR_FILENO, write_stuck, NULL));
    _exit(1);
}
