/* Channels and select. */
#include <fibers.h>
#include <sched.h>
#include <stdatomic.h>
#include <weft/channel.h>
#include <weft/scope.h>

static weft_channel *channel, *other;

static void send_text(void *text)
{
    for (const char *c = text; *c; c++)
        mark_step(weft_channel_send(channel, c) == 0 ? '+' : '!');
}

static char receive(weft_channel *from)
{
    char value = 0;
    ck_assert_int_eq(weft_channel_receive(from, &value), 0);
    return value;
}

FIBER_TEST(unbuffered_send_waits_for_its_receiver, 1)
{
    channel = weft_channel_create(1, 0);
    assert_fails(weft_channel_try_send(channel, "x"), EAGAIN);
    weft_fiber *sender = spawn(send_text, "ab");
    until_parked(sender);
    ck_assert_str_eq(marked_steps(), "");
    ck_assert_int_eq(receive(channel), 'a');
    ck_assert_int_eq(receive(channel), 'b');
    weft_channel_destroy(channel);
    join(sender);
    ck_assert_str_eq(marked_steps(), "++");
}

FIBER_TEST(buffer_keeps_order_with_a_sender_waiting, 1)
{
    channel = weft_channel_create(1, 3);
    weft_fiber *sender = spawn(send_text, "abcdefgh");
    until_parked(sender);
    ck_assert_str_eq(marked_steps(), "+++");
    for (int c = 'a'; c <= 'h'; c++)
        ck_assert_int_eq(receive(channel), c);
    assert_fails(weft_channel_try_receive(channel, &(char){0}), EAGAIN);
    join(sender);
    weft_channel_destroy(channel);
}

FIBER_TEST(close_fails_senders_and_keeps_what_is_buffered, 1)
{
    channel = weft_channel_create(1, 1);
    weft_fiber *sender = spawn(send_text, "abc");
    until_parked(sender);
    weft_channel_close(channel);
    weft_channel_close(channel);
    join(sender);
    ck_assert_str_eq(marked_steps(), "+!!");
    ck_assert_int_eq(receive(channel), 'a');
    assert_fails(weft_channel_receive(channel, &(char){0}), EPIPE);
    weft_channel_destroy(channel);
}

FIBER_TEST(cancelled_send_delivers_nothing, 1)
{
    channel = weft_channel_create(1, 0);
    weft_fiber *sender = spawn(send_text, "a");
    until_parked(sender);
    weft_cancel(sender);
    assert_fails(weft_channel_try_receive(channel, &(char){0}), EAGAIN);
    join(sender);
    weft_channel_destroy(channel);
}

TEST(channel_limits_and_bare_signals)
{
    ck_assert_ptr_null(weft_channel_create(WEFT_CHANNEL_VALUE_MAX + 1, 0));
    ck_assert_int_eq(errno, EINVAL);
    ck_assert_ptr_null(weft_channel_create(16, SIZE_MAX / 8));
    ck_assert_int_eq(errno, ENOMEM);
    assert_fails(weft_try_select(NULL, WEFT_SELECT_MAX + 1), EINVAL);

    channel = weft_channel_create(0, 1);
    ck_assert_int_eq(weft_channel_try_send(channel, NULL), 0);
    ck_assert_int_eq(weft_channel_try_receive(channel, NULL), 0);
    weft_channel_destroy(channel);
}

static void close_other(void *arg)
{
    (void)arg;
    weft_channel_close(other);
}

FIBER_TEST(select_waits_for_one_case_and_withdraws_the_rest, 1)
{
    char got = 0;
    channel = weft_channel_create(1, 0);
    other = weft_channel_create(1, 0);
    struct weft_select_case cases[] = {
        {.channel = other, .send = true, .value = "x"},
        {.channel = NULL},
        {.channel = channel, .value = &got},
    };
    assert_fails(weft_try_select(cases, 3), EAGAIN);
    weft_detach(spawn(send_text, "a"));
    ck_assert_int_eq(weft_select(cases, 3), 2);
    ck_assert(got == 'a' && !cases[2].closed);
    assert_fails(weft_channel_try_receive(other, &got), EAGAIN);

    weft_detach(spawn(close_other, NULL));
    for (int i = 0; i < 2; i++) { /* closed while it waits, then closed already */
        ck_assert_int_eq(weft_select(cases, 3), 0);
        ck_assert(cases[0].closed);
    }
    weft_channel_destroy(channel);
    weft_channel_destroy(other);
}

FIBER_TEST(select_favours_no_ready_case, 1)
{
    int chosen[3] = {0};
    channel = weft_channel_create(0, 0);
    other = weft_channel_create(0, 0);
    weft_channel_close(channel);
    struct weft_select_case cases[] = {
        {.channel = channel}, {.channel = other}, {.channel = channel}};
    for (int i = 0; i < 1000; i++)
        chosen[weft_select(cases, 3)]++;
    ck_assert_msg(chosen[0] > 400 && chosen[2] > 400, "%d against %d", chosen[0], chosen[2]);
    ck_assert_int_eq(chosen[1], 0);
    weft_channel_destroy(channel);
    weft_channel_destroy(other);
}

static atomic_long sent, received, exchanges;

/* Offers to send or receive on both channels, in its own order, until it is cancelled. */
static void trade(void *arg)
{
    unsigned seed = *(unsigned *)arg;
    weft_channel *first = seed % 2 ? channel : other, *second = seed % 2 ? other : channel;
    for (;;) {
        long out = 1 + test_random(&seed, 1000), in = 0;
        struct weft_select_case cases[] = {
            {first, true, &out, false},
            {second, false, &in, false},
            {second, true, &out, false},
            {first, false, &in, false},
        };
        int index = weft_select(cases, COUNT(cases));
        if (index < 0)
            return;
        sent += cases[index].send ? out : 0;
        received += in;
        exchanges++;
    }
}

static void trade_and_cancel(void)
{
    weft_fiber *fibers[12];
    unsigned seeds[COUNT(fibers)];
    for (int i = 0; i < COUNT(fibers); i++) {
        seeds[i] = i;
        fibers[i] = spawn_migratable(trade, &seeds[i]);
    }
    for (int i = 0; i < COUNT(fibers); i++) {
        for (long until = exchanges + 200; i < COUNT(fibers) - 1 && exchanges < until;) {
            weft_yield();
            sched_yield();
        }
        weft_cancel(fibers[i]);
    }
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
}

TEST(selects_racing_cancellation_move_each_value_once)
{
    static const int worker_counts[] = {1, 2, 8};
    channel = weft_channel_create(sizeof(long), 0);
    other = weft_channel_create(sizeof(long), 2);
    for (int i = 0; i < COUNT(worker_counts); i++) {
        run_on_fibers(worker_counts[i], trade_and_cancel);
        for (long value; weft_channel_try_receive(other, &value) == 0;)
            received += value;
        ck_assert_int_eq(received, sent);
    }
    weft_channel_destroy(channel);
    weft_channel_destroy(other);
}
