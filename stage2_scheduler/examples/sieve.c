/* The primes below 100, from a chain of fibers. Each prints the first number that it receives, and
 * passes on those that are no multiple of it. */
#include <err.h>
#include <stdio.h>
#include <weft/channel.h>
#include <weft/fiber.h>

static void filter(void *input);

/* Sends numbers to a new filter: those from `input` that `prime` does not divide, or 2 to 99. */
static void feed_next(weft_channel *input, int prime)
{
    weft_channel *output = weft_channel_create(sizeof(int), 1);
    weft_fiber *next = output ? weft_spawn(filter, output) : NULL;
    if (!next)
        err(1, "cannot add a filter");
    for (int number = 2; input ? weft_channel_receive(input, &number) == 0 : number < 100; number++)
        if (!input || number % prime != 0)
            weft_channel_send(output, &number);
    weft_channel_close(output);
    weft_join(next);
    weft_channel_destroy(output);
}

static void filter(void *input)
{
    int prime;
    if (weft_channel_receive(input, &prime) == 0) {
        printf("%d ", prime);
        feed_next(input, prime);
    }
}

static void start(void *arg)
{
    (void)arg;
    feed_next(NULL, 0);
    putchar('\n');
}

int main(void)
{
    if (weft_run(1, start, NULL) < 0)
        err(1, "weft_run");
    return 0;
}
