/* Finds where the running fibers are, for the dump and the watchdog.
 *
 * A worker that computes gets a signal, whose handler notes the registers and waits until the
 * report has its copy of the stack. A signal would cut a blocked system call short, so for a worker
 * in one we make do with the two registers that /proc shows. */
#include "inspect.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/inspect.h>

enum { ANSWER_MS = 500 }; /* how long a worker gets to take the signal */

static atomic_bool sampling, holding, answered[WEFT_WORKERS_MAX];
static bool may_signal; /* SIGURG is ours only if the program has no use for it */

static RACY void on_sample(int number, siginfo_t *info, void *ucontext)
{
    (void)number, (void)info;
    struct worker *self = this_worker();
    if (!self || !holding)
        return;
    running_registers[self->index] = registers_of_signal(ucontext);
    answered[self->index] = true;
    while (holding)
        SYSCALL(SYS_sched_yield);
}

RACY bool sampling_begin(void)
{
    if (atomic_exchange(&sampling, true))
        return false;
    holding = true;
    struct sigaction before,
        ours = {.sa_sigaction = on_sample, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigaction(SIGURG, NULL, &before);
    may_signal = before.sa_handler == SIG_DFL && sigaction(SIGURG, &ours, NULL) == 0;
    return true;
}

RACY void sampling_end(void)
{
    holding = false;
    if (may_signal)
        signal(SIGURG, SIG_DFL);
    for (int i = 0; i < runtime.worker_count; i++)
        running_registers[i] = (struct registers){0};
    sampling = false;
}

/* The file says "running", or has the call's number, its arguments, sp and pc. See proc(5). */
static long blocked_call(pid_t thread, struct registers *registers)
{
    char path[64], text[256] = "", *next;
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", thread);
    long fd = SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    SYSCALL(SYS_read, fd, text, sizeof text - 1);
    SYSCALL(SYS_close, fd);

    long call = strtol(text, &next, 10);
    if (next == text || call < 0)
        return -1;
    for (int i = 0; i < 8; i++) {
        registers->sp = registers->pc;
        registers->pc = strtoull(next, &next, 16);
    }
    return call;
}

RACY long sample_worker(int index)
{
    pid_t thread = activities[index].thread_id;
    long call = blocked_call(thread, &running_registers[index]);
    answered[index] = false;
    if (call < 0 && may_signal && tgkill(getpid(), thread, SIGURG) == 0)
        for (int64_t limit = coarse_ms() + ANSWER_MS; !answered[index] && coarse_ms() < limit;)
            SYSCALL(SYS_sched_yield);
    return call;
}

static void write_dump(void *arg)
{
    (void)arg;
    say("weft: fiber dump (workers: %d)\n", runtime.worker_count);
    say_all_fibers();
    say("\nweft: end of the dump\n");
}

RACY int dump_fibers(int fd)
{
    bool sampled = sampling_begin();
    for (int i = 0; sampled && i < runtime.worker_count; i++)
        if (runtime.workers[i].running && &runtime.workers[i] != this_worker())
            sample_worker(i);
    pid_t reporter = report_start(fd, write_dump, NULL);
    if (sampled)
        sampling_end();
    return report_finish(reporter);
}

int weft_dump(int fd)
{
    if (SYSCALL(SYS_fcntl, fd, F_GETFD) < 0)
        return errno_result(EBADF);
    if (!runtime_hold())
        return errno_result(ESRCH);
    int error = dump_fibers(fd);
    runtime_release();
    return errno_result(error);
}
