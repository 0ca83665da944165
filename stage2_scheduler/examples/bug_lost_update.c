/* Broken on purpose: each access to the balance is locked, but a deposit is two accesses.
 * Ordinary runs rarely show it. Try `make explore EXAMPLE=bug_lost_update`. */
#include <stdio.h>
#include <weft/group.h>
#include <weft/sync.h>

static weft_mutex *lock;
static int balance;

static void deposit(void *arg)
{
    (void)arg;
    weft_mutex_lock(lock);
    int before = balance;
    weft_mutex_unlock(lock);

    weft_mutex_lock(lock);
    balance = before + 10;
    weft_mutex_unlock(lock);
}

static void start(void *arg)
{
    weft_group *group = weft_group_open();
    for (int i = 0; group && i < 2; i++)
        weft_group_spawn(group, deposit, arg, NULL);
    if (group)
        weft_group_close(group);
}

int main(void)
{
    lock = weft_mutex_create();
    if (!lock || weft_run(2, start, NULL) < 0)
        return 1;
    printf("two deposits of 10 make %d\n", balance);
    return balance != 20;
}
