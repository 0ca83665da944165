#include "bench.h"

#include <err.h>
#include <stdint.h>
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

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

double bench_now(void)
{
    return (double)now_ns();
}

/* No floating point until the last run is over. One division sets a status flag in the timing
 * context alone, and on Intel a switch that loads a different flag is many times slower. */
double bench_time(const char *name, void (*body)(long count), long count)
{
    int64_t times[BENCH_RUNS + 1];
    body(count);
    times[0] = now_ns();
    for (int run = 0; run < BENCH_RUNS; run++) {
        body(count);
        times[run + 1] = now_ns();
    }
    double samples[BENCH_RUNS];
    for (int run = 0; run < BENCH_RUNS; run++)
        samples[run] = (double)(times[run + 1] - times[run]) / (double)count;
    return bench_report(name, "ns", samples, BENCH_RUNS);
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
