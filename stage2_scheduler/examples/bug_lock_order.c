/* Broken on purpose: two transfers lock the same two accounts in opposite orders.
 * Ordinary runs rarely show it. Try `make explore EXAMPLE=bug_lock_order`. */
#include <stdio.h>
#include <weft/fiber.h>
#include <weft/sync.h>

static struct account {
    weft_mutex *lock;
    int balance;
} accounts[2];

static void transfer(void *arg)
{
    struct account *from = arg, *to = &accounts[from == accounts];
    weft_mutex_lock(from->lock);
    weft_mutex_lock(to->lock);
    from->balance -= 10;
    to->balance += 10;
    weft_mutex_unlock(to->lock);
    weft_mutex_unlock(from->lock);
    puts("moved 10");
}

static void start(void *arg)
{
    (void)arg;
    struct weft_fiber_options pay = {.name = "pay", .detached = true};
    struct weft_fiber_options refund = {.name = "refund", .detached = true};
    if (!weft_spawn_with(transfer, &accounts[0], &pay) ||
        !weft_spawn_with(transfer, &accounts[1], &refund))
        perror("weft_spawn");
}

int main(void)
{
    accounts[0].lock = weft_mutex_create();
    accounts[1].lock = weft_mutex_create();
    return !accounts[0].lock || !accounts[1].lock || weft_run(2, start, NULL) < 0;
}
