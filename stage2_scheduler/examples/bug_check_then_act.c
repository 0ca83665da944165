/* Broken on purpose: a buyer sees a free seat, pays, and takes it, but paying can switch fibers.
 * Ordinary runs do not show it. Try `make explore EXAMPLE=bug_check_then_act`. */
#include <stdio.h>
#include <weft/channel.h>
#include <weft/fiber.h>

enum { BUYERS = 3 };

static weft_channel *payments;
static int seats = 1;

static void buy(void *arg)
{
    (void)arg;
    if (seats > 0) {
        weft_channel_send(payments,
                          &(int){25}); /* there is room, so it looks as if it cannot wait */
        seats--;
    }
}

static void start(void *arg)
{
    for (int i = 0; i < BUYERS; i++)
        if (!weft_spawn_with(buy, arg, &(struct weft_fiber_options){.detached = true}))
            perror("weft_spawn");
}

int main(void)
{
    payments = weft_channel_create(sizeof(int), BUYERS);
    if (!payments || weft_run(1, start, NULL) < 0)
        return 1;
    printf("seats left: %d\n", seats);
    return seats != 0;
}
