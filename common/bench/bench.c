#include "bench.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int compare_samples(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The median, because other work on the machine can only add time, and would pull a mean up. */
double bench_report(const char *name, const char *unit, double *samples, int count)
{
    qsort(samples, count, sizeof *samples, compare_samples);
    double median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;
    printf("%-32s %12.2f %-8s %12.2f %12.2f\n", name, median, unit, samples[0], samples[count - 1]);
    fflush(stdout);
    return median;
}

double bench_sample(const char *name, const char *unit, double (*body)(void *), void *arg)
{
    double samples[BENCH_RUNS];
    body(arg);
    for (int run = 0; run < BENCH_RUNS; run++)
        samples[run] = body(arg);
    return bench_report(name, unit, samples, BENCH_RUNS);
}

double bench_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

struct loop {
    void (*body)(long count);
    long count;
};

static double time_loop(void *arg)
{
    const struct loop *loop = arg;
    double start = bench_now();
    loop->body(loop->count);
    return (bench_now() - start) / (double)loop->count;
}

double bench_time(const char *name, void (*body)(long count), long count)
{
    return bench_sample(name, "ns", time_loop, &(struct loop){body, count});
}

/* Reads a line such as "VmRSS:  1234 kB". */
static long status_bytes(const char *label)
{
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        err(1, "cannot read /proc/self/status");
    char line[256];
    long kibibytes = -1;
    while (kibibytes < 0 && fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            kibibytes = strtol(line + strlen(label), NULL, 10);
    fclose(status);
    if (kibibytes < 0)
        errx(1, "/proc/self/status has no %s line", label);
    return kibibytes * 1024;
}

long bench_resident_bytes(void)
{
    return status_bytes("VmRSS:");
}

long bench_page_table_bytes(void)
{
    return status_bytes("VmPTE:");
}
