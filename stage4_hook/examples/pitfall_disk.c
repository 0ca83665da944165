/* A read from disk holds the worker, hooked or not: a regular file is always "ready". */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/clock.h>
#include <weft/fiber.h>
#include <weft/offload.h>

static char contents[8 << 20];
static int file;
static long turns;
static bool finished;

static void count_turns(void *unused)
{
    (void)unused;
    for (; !finished; weft_yield())
        turns++;
}

static void read_from_disk(void *unused)
{
    (void)unused;
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED); /* forget the cached copy */
    if (lseek(file, 0, SEEK_SET) < 0 || read(file, contents, sizeof contents) < 0)
        err(1, "read");
}

static void report(const char *where, weft_time began)
{
    printf("%s: the other fiber had %ld turns in %.1f ms\n", where, turns,
           (double)(weft_now() - began) / WEFT_MS);
}

static void read_twice(void *unused)
{
    weft_fiber *other = weft_spawn(count_turns, unused);
    weft_time began = weft_now();
    read_from_disk(NULL);
    report("on the worker", began);

    began = weft_now();
    if (weft_offload(read_from_disk, NULL) < 0)
        err(1, "weft_offload");
    report("offloaded", began);
    finished = true;
    weft_join(other);
}

int main(void)
{
    FILE *stream = tmpfile();
    if (!stream || write(file = fileno(stream), contents, sizeof contents) < 0 || fsync(file) < 0)
        err(1, "cannot make a file to read");
    if (weft_run(1, read_twice, NULL) < 0)
        err(1, "weft_run");
    return 0;
}
