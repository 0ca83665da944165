/* A hundred fibers on one worker call libc's usleep for 20 ms each. */
#include <err.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/clock.h>
#include <weft/fiber.h>

static int asleep, most_asleep;

static void nap(void *arg)
{
    (void)arg;
    if (++asleep > most_asleep)
        most_asleep = asleep;
    usleep(20000);
    asleep--;
}

static void start(void *arg)
{
    for (int i = 0; i < 100; i++) {
        weft_fiber *fiber = weft_spawn(nap, arg);
        if (!fiber)
            err(1, "weft_spawn");
        weft_detach(fiber);
    }
}

int main(void)
{
    weft_time begin = weft_now();
    if (weft_run(1, start, NULL) < 0)
        err(1, "weft_run");
    printf("%d asleep at once, %d ms in all\n", most_asleep, (int)((weft_now() - begin) / WEFT_MS));
    return 0;
}
