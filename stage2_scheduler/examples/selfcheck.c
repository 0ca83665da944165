/* Checks the scheduler without the test library, so that it can run under an emulator: fibers that
 * move between four workers share a mutex and a channel. Exits with 0 if all is well. */
#include <stdio.h>
#include <weft/channel.h>
#include <weft/fiber.h>
#include <weft/sync.h>

enum { FIBERS = 20, ROUNDS = 200, TOTAL = FIBERS * ROUNDS };

static weft_mutex *mutex;
static weft_channel *channel;
static int counted, received;

static void work(void *arg)
{
    (void)arg;
    for (int round = 0; round < ROUNDS; round++) {
        weft_mutex_lock(mutex);
        int before = counted;
        weft_yield();
        counted = before + 1;
        weft_mutex_unlock(mutex);
        weft_channel_send(channel, &(int){1});
    }
}

static void start(void *arg)
{
    struct weft_fiber_options options = {.detached = true, .migratable = true};
    int expected = 0;
    for (int i = 0; i < FIBERS; i++)
        expected += weft_spawn_with(work, arg, &options) ? ROUNDS : 0;
    for (int value; expected > 0 && weft_channel_receive(channel, &value) == 0; expected--)
        received += value;
}

int main(void)
{
    mutex = weft_mutex_create();
    channel = weft_channel_create(sizeof(int), 0);
    int failed = !mutex || !channel || weft_run(4, start, NULL) < 0;
    weft_mutex_destroy(mutex);
    weft_channel_destroy(channel);
    printf("%d counted and %d received, of %d\n", counted, received, TOTAL);
    return failed || counted != TOTAL || received != TOTAL;
}
