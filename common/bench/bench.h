/* The harness of every benchmark. It is linked into each program in a stage's bench folder.
 *
 * A result is one line of five fields, for people and for awk. The name has no spaces:
 *
 *     NAME  MEDIAN  UNIT  LOWEST  HIGHEST
 *
 * A program starts any other line that it prints with '#'.
 */
#pragma once

enum { BENCH_RUNS = 7 };

/* Times `body`, which must do its operation `count` times, and reports nanoseconds for each.
 * One run warms the caches, and then BENCH_RUNS are measured. Returns the median. */
double bench_time(const char *name, void (*body)(long count), long count);

/* The same for a body that measures itself, because it has a set-up to leave out or its figure is
 * not a time. It returns one sample, in `unit`. */
double bench_sample(const char *name, const char *unit, double (*body)(void *), void *arg);

/* Reports `count` samples, at least one, that the caller took. Sorts them; returns the median. */
double bench_report(const char *name, const char *unit, double *samples, int count);

/* The monotonic clock, in nanoseconds. */
double bench_now(void);

/* This process's resident memory, and the kernel's page tables for it, in bytes. */
long bench_resident_bytes(void);
long bench_page_table_bytes(void);
