/* Measuring and limiting what the process has, to find leaks and unchecked allocations. */
#include "expect.h"

#include <dirent.h>
#include <malloc.h>
#include <sys/resource.h>

static long count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    expect(folder, "the test cannot list its descriptors: %s", error_name(errno));
    long count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

struct usage usage_now(void)
{
    char line[256], *rest;
    FILE *sizes = fopen("/proc/self/statm", "re");
    expect(sizes && fgets(line, sizeof line, sizes), "the test cannot read /proc/self/statm");
    fclose(sizes);

    struct usage usage = {.descriptors = count_descriptors()};
    usage.mapped = strtol(line, &rest, 10) * getpagesize();
    usage.resident = strtol(rest, NULL, 10) * getpagesize();
    struct mallinfo2 heap = mallinfo2();
    usage.heap = (long)(heap.uordblks + heap.hblkhd);
    return usage;
}

/* A leak grows in every batch of rounds, and a cache stops growing. The limits lie below the
 * smallest leak: malloc gives out 32 bytes or more, and mmap a page. */
void expect_no_leak_at(const char *file, int line, const char *what, void (*round)(void),
                       int rounds)
{
    enum { BATCHES = 6, HEAP_LIMIT = 12, MAPPED_LIMIT = 1024 };
    long heap = 0, mapped = 0, descriptors = 0;
    rounds = scaled(rounds);
    for (int batch = 0; batch < BATCHES; batch++) {
        struct usage before = usage_now();
        for (int i = 0; i < rounds; i++)
            round();
        struct usage after = usage_now();
        heap = (after.heap - before.heap) / rounds;
        mapped = (after.mapped - before.mapped) / rounds;
        descriptors = after.descriptors - before.descriptors;
        if (test_is_instrumented())
            heap = mapped = 0; /* these tools hold on to freed memory, and find leaks themselves */
        if (heap < HEAP_LIMIT && mapped < MAPPED_LIMIT && descriptors <= rounds / 4)
            return;
    }
    fail_at(file, line,
            "%s: expected that nothing is kept, but each time the process grew by about %ld bytes "
            "from malloc, %ld bytes of mappings and %.1f descriptors",
            what, heap, mapped, (double)descriptors / rounds);
}

static struct rlimit usual_limit;
static struct block {
    struct block *next;
} * taken;

/* malloc keeps small blocks in a list for each size, so ask for every size. */
static void take_all_from_malloc(void)
{
    for (size_t size = 1 << 20; size >= sizeof *taken; size = size > 1024 ? size / 2 : size - 8) {
        for (struct block *block; (block = malloc(size)); taken = block)
            block->next = taken;
    }
}

void limit_memory(size_t extra)
{
    if (test_is_instrumented())
        skip_test("sanitizers and Valgrind cannot work under a limit on memory");
    getrlimit(RLIMIT_AS, &usual_limit);
    struct rlimit limit = {usage_now().mapped + extra, usual_limit.rlim_max};
    setrlimit(RLIMIT_AS, &limit);
    if (getrlimit(RLIMIT_AS, &limit) < 0 || limit.rlim_cur == usual_limit.rlim_cur)
        skip_test("this system ignores a limit on memory");
    if (extra == 0)
        take_all_from_malloc();
}

void restore_memory(void)
{
    int error = errno;
    setrlimit(RLIMIT_AS, &usual_limit);
    while (taken) {
        struct block *next = taken->next;
        free(taken);
        taken = next;
    }
    errno = error;
}

static struct rlimit usual_descriptors;

/* A new descriptor gets the lowest free number, which must be below the limit. */
void limit_descriptors(void)
{
    int lowest_free = dup(STDERR_FILENO);
    close(lowest_free);
    getrlimit(RLIMIT_NOFILE, &usual_descriptors);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free, usual_descriptors.rlim_max});
}

void restore_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &usual_descriptors);
}
