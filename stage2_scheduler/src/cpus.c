/* How many CPUs the process may use. A container often sees every CPU of its machine, but its
 * control group (cgroup) has a quota: so many microseconds of CPU time in each period. */
#include "scheduler.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first two numbers in a file. A missing number, or the word "max", gives 0. */
static long read_numbers(const char *folder, const char *name, long *second)
{
    char path[PATH_MAX], text[64] = "", *rest;
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path;
    FILE *file = fits ? fopen(path, "re") : NULL;
    if (file) {
        if (!fgets(text, sizeof text, file))
            text[0] = '\0';
        fclose(file);
    }
    long first = strtol(text, &rest, 10);
    *second = strtol(rest, NULL, 10);
    return first;
}

/* Lowers `cpus` to the quota of the group in `folder`, rounded up. */
static long apply_quota(const char *folder, long cpus)
{
    long period, unused, quota = read_numbers(folder, "cpu.max", &period);
    if (quota <= 0) { /* version 1 of cgroups has two files */
        quota = read_numbers(folder, "cpu.cfs_quota_us", &unused);
        period = read_numbers(folder, "cpu.cfs_period_us", &unused);
    }
    return quota > 0 && period > 0 && (quota - 1) / period < cpus ? (quota - 1) / period + 1 : cpus;
}

int usable_cpus(const char *root)
{
    cpu_set_t set;
    long cpus = WEFT_WORKERS_MAX; /* the call fails when there are too many for the set */
    if (sched_getaffinity(0, sizeof set, &set) == 0 && CPU_COUNT(&set) < cpus)
        cpus = CPU_COUNT(&set);

    /* Each line is "NUMBER:CONTROLLERS:/GROUP". Version 2 has no controllers there. */
    char line[PATH_MAX], folder[2 * PATH_MAX];
    snprintf(folder, sizeof folder, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(folder, "re");
    while (groups && fgets(line, sizeof line, groups)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group)
            continue;
        int top = snprintf(folder, PATH_MAX, "%s/sys/fs/cgroup/%s", root, controllers);
        snprintf(folder + strlen(folder), PATH_MAX, "%s/", group);
        /* The quota of each enclosing group counts too. */
        for (char *slash; (slash = strrchr(folder, '/')) && slash - folder >= top;) {
            *slash = '\0';
            cpus = apply_quota(folder, cpus);
        }
    }
    if (groups)
        fclose(groups);
    return (int)cpus;
}
