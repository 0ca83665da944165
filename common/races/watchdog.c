/* Ends a run that takes no more steps: its thread sleeps in a call that we do not define, or loops
 * without touching memory. A busy machine must not look like either, so the watchdog goes by the
 * state and the CPU time of the threads, and not only by the clock. */
#include "races.h"

#include <execinfo.h>
#include <link.h>
#include <sys/wait.h>

enum { LOOK_MS = 100, ASLEEP_LOOKS = 10, LOOP_SECONDS = 2, FRAMES_MAX = 64 };

#define WHERE_ARE_YOU SIGSTKFLT /* a signal that Linux never sends */

/* In the child. Finds the innermost frame of the program, and the function that it has called. */
static void say_where(int number)
{
    (void)number;
    struct thread *thread = self;
    self = NULL; /* backtrace makes calls that we define */
    void *frames[FRAMES_MAX];
    const char *call = NULL;
    for (int i = 0, count = backtrace(frames, FRAMES_MAX); i < count; i++) {
        Dl_info info;
        struct link_map *file;
        if (!dladdr1(frames[i], &info, (void **)&file, RTLD_DL_LINKMAP))
            continue;
        if (!file->l_name[0]) { /* only the program itself has no name */
            thread->at = (place)frames[i] - 1;
            break;
        }
        call = info.dli_sname ? info.dli_sname + strspn(info.dli_sname, "_") : call;
    }
    if (run->verdict == UNKNOWN_WAIT && call)
        finish(UNKNOWN_WAIT, "thread %d blocks in %s, in a way that the interleaver does not know",
               thread->id, call);
    _exit(0);
}

void watchdog_start(void)
{
    sigaction(WHERE_ARE_YOU, &(struct sigaction){.sa_handler = say_where}, NULL);
}

/* A thread that blocks every signal must still answer. */
int pthread_sigmask(int how, const sigset_t *signals, sigset_t *old)
{
    sigset_t allowed;
    if (self && signals) {
        allowed = *signals;
        sigdelset(&allowed, WHERE_ARE_YOU);
        signals = &allowed;
    }
    return REAL(pthread_sigmask)(how, signals, old);
}

static bool all_asleep(pid_t child)
{
    for (int i = 0; i < run->thread_count; i++) {
        char path[64], state = 'S';
        snprintf(path, sizeof path, "/proc/%d/task/%d/stat", child, run->threads[i].tid);
        FILE *file = fopen(path, "r");
        if (file && fscanf(file, "%*d (%*[^)]) %c", &state) != 1)
            state = '?';
        if (file)
            fclose(file);
        if ((state != 'S' && state != 'Z') || (!file && run->threads[i].state != ENDED))
            return false;
    }
    return true;
}

static int64_t cpu_time(pid_t child)
{
    clockid_t clock;
    struct timespec time = {0};
    if (clock_getcpuclockid(child, &clock) == 0)
        clock_gettime(clock, &time);
    return to_duration(&time);
}

/* SIGCHLD is blocked, so it stays pending until we wait for it. */
static bool ends_within(pid_t child, int64_t time, int *status)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    while (waitpid(child, status, WNOHANG) == 0)
        if (sigtimedwait(&signals, NULL, &(struct timespec){time / SECOND, time % SECOND}) < 0)
            return false;
    return true;
}

static int stop(pid_t child, enum verdict verdict, const char *what)
{
    int status;
    run->verdict = verdict;
    snprintf(run->message, sizeof run->message, "thread %d %s", run->running, what);
    tgkill(child, run->threads[run->running].tid, WHERE_ARE_YOU);
    if (!ends_within(child, 5 * SECOND, &status)) {
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
    }
    run->stood_still = true;
    return status;
}

/* Returns the child's status, as from waitpid. */
int wait_for_run(pid_t child)
{
    int status, asleep = 0;
    long steps = -1;
    int64_t cpu_at_last_step = 0;
    while (!ends_within(child, LOOK_MS * MILLISECOND, &status)) {
        if (steps != run->steps) {
            steps = run->steps;
            cpu_at_last_step = cpu_time(child);
            asleep = 0;
        }
        asleep = run->thread_count && all_asleep(child) ? asleep + 1 : 0;
        if (asleep == ASLEEP_LOOKS)
            return stop(child, UNKNOWN_WAIT, "blocks in a call that the interleaver does not know");
        if (cpu_time(child) - cpu_at_last_step > LOOP_SECONDS * SECOND)
            return stop(child, LIVELOCK, "loops without reading memory that another could change");
    }
    return status;
}
