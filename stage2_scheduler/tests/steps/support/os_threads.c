#include "os_threads.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

double clock_ms(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double cpu_ms(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void block_thread(double milliseconds)
{
    long nanoseconds = (long)(milliseconds * 1e6);
    struct timespec left = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    while (syscall(SYS_nanosleep, &left, &left) < 0 && errno == EINTR)
        continue;
}

void block_until_at(const char *file, int line, atomic_int *counter, int value, const char *event)
{
    for (double start = clock_ms(); *counter < value; block_thread(0.05))
        if (clock_ms() - start > PATIENCE_MS && *counter < value)
            fail_at(file, line, "expected that %s, but after %d s this had not happened", event,
                    PATIENCE_MS / 1000);
}

bool more_rounds(int round, int count)
{
    static _Thread_local double start;
    if (round == 0)
        start = clock_ms();
    return round < count && clock_ms() - start < 500;
}

static bool thread_sleeps(const char *id)
{
    char path[300], line[512];
    snprintf(path, sizeof path, "/proc/self/task/%s/stat", id);
    FILE *file = fopen(path, "re");
    if (!file)
        return true; /* it has ended */
    bool awake = fgets(line, sizeof line, file) && !strstr(line, ") S ");
    fclose(file);
    return !awake;
}

static bool others_sleep(void)
{
    bool all = true;
    DIR *threads = opendir("/proc/self/task");
    expect(threads, "the test cannot list its threads: %s", error_name(errno));
    for (struct dirent *entry; all && (entry = readdir(threads));) {
        long id = strtol(entry->d_name, NULL, 10);
        all = id == 0 || id == gettid() || thread_sleeps(entry->d_name);
    }
    closedir(threads);
    return all;
}

void until_others_sleep(void)
{
    double start = clock_ms();
    for (int in_a_row = 0; in_a_row < 2; in_a_row = others_sleep() ? in_a_row + 1 : 0) {
        expect(clock_ms() - start < PATIENCE_MS,
               "expected that a worker with nothing to do sleeps, but it was still running after "
               "%d s",
               PATIENCE_MS / 1000);
        block_thread(0.2);
    }
}

/* What all threads but the calling one have used so far. */
struct activity {
    double cpu_ms;
    long sleeps;
};

static struct activity others_activity(void)
{
    struct rusage all, own;
    getrusage(RUSAGE_SELF, &all);
    getrusage(RUSAGE_THREAD, &own);
    return (struct activity){cpu_ms() - read_clock(CLOCK_THREAD_CPUTIME_ID),
                             all.ru_nvcsw - own.ru_nvcsw};
}

/* One quiet period is proof enough: in the others, the workers may have been on their way to
 * sleep. Sanitizers and Valgrind keep threads busy themselves, so nothing is measured there. */
void expect_idle_at(const char *file, int line, const char *when)
{
    enum { WATCH_MS = 120, TRIES = 4 };
    struct activity before, after;
    if (test_is_instrumented())
        return;
    for (int i = 0; i < TRIES; i++) {
        until_others_sleep();
        before = others_activity();
        block_thread(WATCH_MS);
        after = others_activity();
        if (after.sleeps == before.sleeps && after.cpu_ms - before.cpu_ms < 2)
            return;
    }
    fail_at(file, line,
            "%s: expected that the workers sleep, but in %d ms they woke up %ld times and used "
            "%.1f ms of CPU time",
            when, WATCH_MS, after.sleeps - before.sleeps, after.cpu_ms - before.cpu_ms);
}
