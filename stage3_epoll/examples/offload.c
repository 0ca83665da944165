/* A call that blocks goes to the offload pool, so the only worker is free to run another fiber. */
#include <err.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/deadline.h>
#include <weft/offload.h>

static void slow_disk(void *result)
{
    usleep(50000);
    *(int *)result = 42;
}

static void heartbeat(void *arg)
{
    (void)arg;
    while (weft_sleep(10 * WEFT_MS) == 0)
        puts("the worker is free");
}

static void start(void *arg)
{
    int result;
    weft_fiber *beating = weft_spawn(heartbeat, arg);
    if (!beating || weft_offload(slow_disk, &result) < 0)
        err(1, "cannot start");
    printf("the job gave %d\n", result);
    weft_cancel(beating);
    weft_join(beating);
}

int main(void)
{
    if (weft_run(1, start, NULL) < 0)
        err(1, "weft_run");
    return 0;
}
