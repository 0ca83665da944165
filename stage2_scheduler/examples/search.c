/* Channels, a group and cancellation together. One fiber deals out numbers, four test them, and
 * the first perfect number over 1,000 ends them all. */
#include <stdio.h>
#include <weft/channel.h>
#include <weft/group.h>

static weft_channel *candidates, *found;

static void deal(void *arg)
{
    (void)arg;
    for (int n = 1000; weft_channel_send(candidates, &n) == 0; n++)
        continue;
}

static void test(void *arg)
{
    (void)arg;
    for (int n; weft_channel_receive(candidates, &n) == 0;) {
        int divisors = 0;
        for (int d = 1; d <= n / 2; d++)
            divisors += n % d ? 0 : d;
        if (divisors == n)
            weft_channel_send(found, &n);
    }
}

static void search(void *answer)
{
    weft_group *group = weft_group_open();
    if (!group)
        return;
    int failed = weft_group_spawn(group, deal, NULL, NULL);
    for (int i = 0; i < 4 && !failed; i++)
        failed = weft_group_spawn(group, test, NULL, NULL);
    if (!failed)
        weft_channel_receive(found, answer);

    weft_group_cancel(group); /* every send and receive above now fails, so every loop ends */
    weft_group_close(group);
}

int main(void)
{
    int answer = 0;
    candidates = weft_channel_create(sizeof(int), 64);
    found = weft_channel_create(sizeof(int), 0);
    if (candidates && found && weft_run(2, search, &answer) == 0 && answer)
        printf("%d is perfect\n", answer);
    else
        fputs("the search could not start\n", stderr);
    weft_channel_destroy(candidates);
    weft_channel_destroy(found);
    return !answer;
}
