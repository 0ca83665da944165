/* Ten fibers print their ids and yield, on two workers. */
#include <inttypes.h>
#include <stdio.h>
#include <weft/fiber.h>

static void take_turns(void *arg)
{
    (void)arg;
    for (int turn = 1; turn <= 3; turn++) {
        printf("fiber %" PRIu64 ", turn %d, on worker %d\n", weft_fiber_id(weft_self()), turn,
               weft_worker_index());
        weft_yield();
    }
}

static void start(void *arg)
{
    for (int i = 0; i < 10; i++) {
        weft_fiber *fiber = weft_spawn(take_turns, arg);
        if (fiber)
            weft_detach(fiber);
        else
            perror("weft_spawn");
    }
}

int main(void)
{
    if (weft_run(2, start, NULL) < 0) {
        perror("weft_run");
        return 1;
    }
    return 0;
}
