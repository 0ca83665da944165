/* Makes runs, each in a new process, and shrinks one that fails. */
#include "races.h"

#include <fcntl.h>
#include <sched.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* Shrinking stops after this much work, which is counted and not timed so that it always stops at
 * the same point. The unit is one step. */
enum { SHRINK_BUDGET = 30000000, RUN_COST = 30000, SWITCH_COST = 100 };
enum { FEW_CHOICES = 3 }; /* short enough to read */

struct run *run;
static int output = -1; /* a file that takes the child's stdout and stderr */
static sigset_t first_mask;
static const struct scenario *current;

static _Noreturn void give_up(const char *what)
{
    fprintf(stderr, "the interleaver cannot %s: %m\n", what);
    exit(1);
}

void search_start(void)
{
    run = mmap(NULL, sizeof *run, PROT_READ | PROT_WRITE,
               MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    output = memfd_create("output", 0);
    if (run == MAP_FAILED || output < 0 || fcntl(output, F_SETFL, O_APPEND) < 0)
        give_up("get memory");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_THP_DISABLE, 1, 0, 0,
          0); /* a run touches little, and huge pages are slow to clear */

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &first_mask);
}

static void run_body(void)
{
    current->body();
    finish(PASSED, "the run has ended");
}

/* With a plan, the seed is not used. */
void be_the_run(const struct scenario *scenario, uint64_t seed, const struct plan *plan)
{
    /* Only one thread runs at a time, and the baton passes fastest within one CPU. */
    cpu_set_t cpu;
    CPU_ZERO(&cpu);
    CPU_SET(sched_getcpu(), &cpu);
    sched_setaffinity(0, sizeof cpu, &cpu);

    sigprocmask(SIG_SETMASK, &first_mask, NULL);
    closefrom(STDERR_FILENO + 1); /* so that the run always gets the same descriptor numbers */
    if (plan)
        choose_from_plan(plan);
    else
        choose_from_seed(seed);
    heap_start();
    watchdog_start();
    current = scenario;
    run_first_thread(run_body);
}

static void explain_exit(const struct scenario *scenario, int status)
{
    if (WIFSIGNALED(status)) {
        run->verdict = CRASH;
        snprintf(run->message, sizeof run->message, "thread %d got SIG%s (%s)", run->running,
                 sigabbrev_np(WTERMSIG(status)), strsignal(WTERMSIG(status)));
    } else {
        run->verdict = scenario->may_exit && WEXITSTATUS(status) == 0 ? PASSED : EARLY_EXIT;
        snprintf(run->message, sizeof run->message, "thread %d ended the program with status %d",
                 run->running, WEXITSTATUS(status));
    }
}

static enum verdict try(const struct scenario *scenario, uint64_t seed, const struct plan *plan,
                        bool tracing)
{
    memset(run, 0, offsetof(struct run, threads));
    run->made.count = run->event_count = 0;
    run->tracing = tracing;
    fflush(NULL);
    pid_t child = ftruncate(output, 0) < 0 ? -1 : fork();
    if (child < 0)
        give_up("start a process");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        if (tracing)
            setvbuf(stdout, NULL, _IONBF, 0);
        be_the_run(scenario, seed, plan);
    }
    int status = wait_for_run(child);
    if (run->verdict == UNFINISHED)
        explain_exit(scenario, status);
    return run->verdict;
}

enum verdict try_seed(const struct scenario *scenario, uint64_t seed)
{
    return try(scenario, seed, NULL, false);
}

static long budget;

static bool fails_so(enum verdict verdict, const struct scenario *scenario, uint64_t seed,
                     const struct plan *plan)
{
    bool same = try(scenario, seed, plan, false) == verdict;
    budget -= run->stood_still ? SHRINK_BUDGET / 2 : RUN_COST; /* such a run takes seconds */
    budget -= run->steps + SWITCH_COST * run->switches;
    return same;
}

/* Leaves out choices for as long as the same kind of failure remains: first all of them, then
 * halves, quarters and so on down to single ones. */
static void shorten(struct plan *plan, enum verdict verdict, const struct scenario *scenario)
{
    static struct plan shorter;
    for (int size = plan->count; size > 0;) {
        int count_before = plan->count;
        /* From the end, since what comes after the race is the easiest to do without. */
        for (int end = plan->count; end > 0 && budget > 0; end -= size) {
            end = end < plan->count ? end : plan->count;
            shorter.count = 0;
            for (int i = 0; i < plan->count; i++)
                if (i < end - size || i >= end)
                    shorter.choices[shorter.count++] = plan->choices[i];
            if (fails_so(verdict, scenario, 0, &shorter))
                *plan = run->made;
        }
        if (size > 1 || plan->count == count_before)
            size /= 2;
    }
}

/* Call it after a seed has failed. It ends with a traced run of the shortest plan that it finds. */
void shrink(const struct scenario *scenario, uint64_t seed)
{
    static struct plan best, other;
    static char first_message[sizeof run->message];
    enum verdict verdict = run->verdict;
    memcpy(first_message, run->message, sizeof first_message);
    budget = run->stood_still ? 0 : SHRINK_BUDGET;
    best = run->made;
    shorten(&best, verdict, scenario);

    /* Choices can depend on each other so that none can go. Another seed may have better luck. */
    while (best.count > FEW_CHOICES && budget > 0) {
        if (!fails_so(verdict, scenario, ++seed, NULL))
            continue;
        other = run->made;
        shorten(&other, verdict, scenario);
        if (other.count < best.count)
            best = other;
    }

    if (try(scenario, seed, &best, true) != verdict) {
        run->verdict = verdict;
        run->event_count = run->thread_count = 0;
        run->culprits[0].at = NULL;
        snprintf(
            run->message, sizeof run->message,
            "%.800s\nThe same schedule did not fail so again. The program depends on something "
            "outside the interleaver, such as TCP's timing or random bytes.",
            first_message);
    }
}

/* The end of what the last run printed. */
const char *run_output(void)
{
    static char text[2000];
    off_t size = lseek(output, 0, SEEK_END), room = sizeof text - 1;
    ssize_t got = pread(output, text, room, size > room ? size - room : 0);
    text[got > 0 ? got : 0] = '\0';
    return text;
}
