/* Two fibers on one worker move 1 MiB through a pipe that holds far less, with libc's own calls.
 * Without hooks this hangs: the writer blocks the only thread that could run the reader. */
#include <err.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/fiber.h>

static int ends[2];
static char data[1 << 20];

static void reader(void *arg)
{
    (void)arg;
    char buffer[4096];
    long total = 0;
    for (ssize_t got; (got = read(ends[0], buffer, sizeof buffer)) > 0;)
        total += got;
    printf("read %ld bytes\n", total);
}

static void writer(void *arg)
{
    weft_fiber *fiber = weft_spawn(reader, arg);
    if (!fiber)
        err(1, "weft_spawn");
    printf("one write took %zd bytes\n", write(ends[1], data, sizeof data));
    close(ends[1]);
    weft_join(fiber);
}

int main(void)
{
    if (pipe(ends) < 0 || weft_run(1, writer, NULL) < 0)
        err(1, "cannot start");
    return 0;
}
