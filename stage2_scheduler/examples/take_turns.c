/* Three fibers take turns on one worker, and the first fiber waits for them. */
#include <err.h>
#include <stdio.h>
#include <weft/fiber.h>

static void take_turns(void *name)
{
    for (int turn = 1; turn <= 2; turn++) {
        printf("%s%d ", (char *)name, turn);
        weft_yield();
    }
}

static void start(void *arg)
{
    (void)arg;
    char *names[] = {"a", "b", "c"};
    weft_fiber *fibers[3];
    for (int i = 0; i < 3; i++)
        if (!(fibers[i] = weft_spawn(take_turns, names[i])))
            err(1, "weft_spawn");
    printf("spawned ");
    for (int i = 0; i < 3; i++)
        weft_join(fibers[i]);
    puts("joined");
}

int main(void)
{
    if (weft_run(1, start, NULL) < 0)
        err(1, "weft_run");
    return 0;
}
