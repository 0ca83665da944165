/* Sorts numbers by sleeping: each fiber waits for as long as its number says, and prints it. */
#include <err.h>
#include <stdio.h>
#include <weft/deadline.h>
#include <weft/fiber.h>

static weft_time begin;

static void sleep_and_print(void *number)
{
    weft_sleep_until(begin + *(int *)number * WEFT_MS);
    printf("%d ", *(int *)number);
}

static void start(void *arg)
{
    (void)arg;
    static int numbers[] = {70, 20, 90, 10, 50, 30};
    begin = weft_after(100 * WEFT_MS);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        weft_fiber *fiber = weft_spawn(sleep_and_print, &numbers[i]);
        if (!fiber)
            err(1, "weft_spawn");
        weft_detach(fiber);
    }
}

int main(void)
{
    if (weft_run(1, start, NULL) < 0)
        err(1, "weft_run");
    putchar('\n');
    return 0;
}
