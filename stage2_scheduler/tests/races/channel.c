/* Channels and select: each value arrives once, in order, whatever else ends the wait. */
#include <scenario.h>
#include <weft/channel.h>

enum { VALUES = 3, SUM = 1 + 2 + 3 };

static weft_channel *channels[2];

static void send_values(void *channel)
{
    for (int value = 1; value <= VALUES; value++)
        ck_assert_int_eq(weft_channel_send(channel, &value), 0);
    weft_channel_close(channel);
}

FIBER_TEST(values_arrive_in_order, 2)
{
    for (size_t capacity = 0; capacity < 2; capacity++) {
        weft_channel *channel = weft_channel_create(sizeof(int), capacity);
        weft_fiber *sender = spawn_on(1, send_values, channel);
        int value, count = 0;
        while (weft_channel_receive(channel, &value) == 0)
            ck_assert_int_eq(value, ++count);
        ck_assert_int_eq(count, VALUES);
        join(sender);
        weft_channel_destroy(channel);
    }
}

static void add_up(void *sum)
{
    int value, result;
    while ((result = weft_channel_receive(channels[0], &value)) == 0)
        *(int *)sum += value;
    assert_failed_with(result, EPIPE, ECANCELED);
}

static void send_on_first(void *arg)
{
    (void)arg;
    send_values(channels[0]);
}

FIBER_TEST(cancelled_receiver_loses_no_value, 3)
{
    int sums[2] = {0};
    channels[0] = weft_channel_create(sizeof(int), 0);
    weft_fiber *quitter = spawn_on(1, add_up, &sums[0]);
    weft_fiber *sender = spawn_on(2, send_on_first, NULL);
    int value;
    if (weft_channel_receive(channels[0], &value) == 0)
        sums[1] = value;
    weft_cancel(quitter);
    add_up(&sums[1]);
    join(quitter);
    join(sender);
    ck_assert_int_eq(sums[0] + sums[1], SUM);
    weft_channel_destroy(channels[0]);
}

static void announce_and_add_up(void *sum)
{
    let_thread_go();
    add_up(sum);
}

/* One waiter takes itself out of the list while the close empties it. */
FIBER_TEST(close_against_a_waiter_that_gives_up, 2)
{
    int sums[2] = {0};
    channels[0] = weft_channel_create(sizeof(int), 0);
    weft_fiber *stayer = spawn_on(1, add_up, &sums[0]);
    weft_fiber *quitter = spawn_on(1, announce_and_add_up, &sums[1]);
    wait_holding_thread();
    weft_cancel(quitter);
    weft_channel_close(channels[0]);
    join(quitter);
    join(stayer);
    ck_assert_int_eq(sums[0] + sums[1], 0);
    weft_channel_destroy(channels[0]);
}

static void send_one(void *channel)
{
    ck_assert_int_eq(weft_channel_send(channel, &(int){7}), 0);
}

FIBER_TEST(receiver_may_destroy_the_channel, 2)
{
    for (size_t capacity = 0; capacity < 2; capacity++) {
        weft_channel *channel = weft_channel_create(sizeof(int), capacity);
        weft_detach(spawn_on(1, send_one, channel));
        int value;
        ck_assert_int_eq(weft_channel_receive(channel, &value), 0);
        ck_assert_int_eq(value, 7);
        weft_channel_destroy(channel);
    }
}

FIBER_TEST(select_takes_each_value_of_two_senders_once, 3)
{
    int value, sum = 0;
    weft_fiber *senders[2];
    struct weft_select_case cases[2];
    for (int i = 0; i < 2; i++) {
        channels[i] = weft_channel_create(sizeof(int), 0);
        senders[i] = spawn_on(1 + i, send_values, channels[i]);
        cases[i] = (struct weft_select_case){.channel = channels[i], .value = &value};
    }
    while (cases[0].channel || cases[1].channel) {
        int index = weft_select(cases, 2);
        ck_assert_int_ge(index, 0);
        if (cases[index].closed)
            cases[index].channel = NULL;
        else
            sum += value;
    }
    ck_assert_int_eq(sum, 2 * SUM);
    join(senders[0]);
    join(senders[1]);
}

/* Offers to send on one channel or receive on the other, and notes whether it sent. */
static void send_or_receive(void *sent)
{
    int side = weft_worker_index(), out = 7, in = 0;
    struct weft_select_case cases[] = {{.channel = channels[side], .send = true, .value = &out},
                                       {.channel = channels[!side], .value = &in}};
    int index = weft_select(cases, 2);
    ck_assert_int_eq(in, index == 0 ? 0 : 7);
    *(bool *)sent = index == 0;
}

FIBER_TEST(two_selects_agree_on_one_case, 2)
{
    bool sent[2];
    channels[0] = weft_channel_create(sizeof(int), 0);
    channels[1] = weft_channel_create(sizeof(int), 0);
    weft_fiber *other = spawn_on(1, send_or_receive, &sent[1]);
    send_or_receive(&sent[0]);
    join(other);
    ck_assert(sent[0] != sent[1]);
}
