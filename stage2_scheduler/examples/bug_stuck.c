/* Broken on purpose: the producer never closes its channel, so the consumer waits for ever. */
#include <stdio.h>
#include <weft/channel.h>
#include <weft/fiber.h>

static void consume(void *channel)
{
    for (int number; weft_channel_receive(channel, &number) == 0;)
        printf("got %d\n", number);
}

static void produce(void *channel)
{
    struct weft_fiber_options options = {.name = "consumer"};
    weft_fiber *consumer = weft_spawn_with(consume, channel, &options);
    if (!consumer)
        return;
    for (int number = 1; number <= 3; number++)
        weft_channel_send(channel, &number);
    weft_join(consumer);
    weft_channel_destroy(channel);
}

int main(void)
{
    weft_channel *channel = weft_channel_create(sizeof(int), 0);
    return !channel || weft_run(2, produce, channel) < 0;
}
