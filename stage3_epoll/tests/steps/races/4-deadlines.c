/* Step 3.4: deadlines on an exact clock, and races between a deadline and what a call waits for.
 *
 * A SHORT deadline can come at any step. After its race each fiber sleeps: if its wait was ended
 * twice, or left a timer behind, that sleep ends early. */
#include <on_time.h>

#define SHORT (500 * WEFT_US)
#define LONG (10 * WEFT_SECOND)

static void time_out_at(weft_time when)
{
    assert_fails(weft_park(), ETIMEDOUT);
    expect_on_time("a wait with a deadline", when);
}

/* Scopes of 30, 10 and 60 seconds are nested, with sleeps and parks in them.
 * Expected: Each wait ends exactly at its own moment, or at the earliest deadline in force. */
FIBER_TEST(deadline_comes_on_time, 1)
{
    weft_time start = weft_now();
    weft_scope outer = weft_timeout(3 * LONG), inner = weft_timeout(LONG);
    sleep_exactly(LONG / 2);
    time_out_at(start + LONG);
    weft_scope_end(inner);
    sleep_exactly(LONG);
    inner = weft_timeout(6 * LONG);
    assert_fails(weft_sleep(2 * LONG), ETIMEDOUT);
    expect_on_time("a sleep that a deadline ends", start + 3 * LONG);
    time_out_at(start + 3 * LONG);
    weft_scope_end(inner);
    weft_scope_end(outer);
    sleep_exactly(10 * LONG);
}

static void park_for_seconds(void *seconds)
{
    weft_time when = weft_after(AS_NUMBER(seconds) * WEFT_SECOND);
    weft_scope scope = weft_deadline(when);
    if (weft_park() < 0)
        expect_on_time("a wait with a deadline", when);
    weft_scope_end(scope);
}

/* Fifteen fibers park with deadlines, early ones and late ones mixed. Some are woken in between.
 * Expected: The others time out on time. */
FIBER_TEST(removing_timers_delays_no_other, 1)
{
    static const int seconds[] = {2, 50, 3, 51, 52, 4, 5, 53, 54, 55, 56, 6, 7, 8, 9};
    static const int woken[] = {7, 4, 0, 8};
    weft_fiber *fibers[COUNT(seconds)];
    for (int i = 0; i < COUNT(seconds); i++)
        fibers[i] = spawn(park_for_seconds, AS_ARG(seconds[i]));
    weft_yield();
    for (int i = 0; i < COUNT(woken); i++) {
        weft_wake(fibers[woken[i]]);
        weft_yield();
    }
    join_all(fibers, COUNT(fibers));
}

static weft_channel *channel;
static struct connection connection;
static weft_fiber *joined;

static int receive(void)
{
    return weft_channel_receive(channel, &(int){0});
}

static int send_two(void)
{
    return weft_channel_send(channel, &(int){2});
}

static int read_a_byte(void)
{
    return weft_read(connection.io, &(char){0}, 1) == 1 ? 0 : -1;
}

static int join_other(void)
{
    return weft_join(joined);
}

static int (*call)(void);

static bool try_briefly(void)
{
    weft_scope scope = weft_timeout(SHORT);
    int result = call();
    expect(result == 0 || errno == ETIMEDOUT, "the call failed with %s", error_name(errno));
    weft_scope_end(scope);
    return result == 0;
}

/* A call that timed out has taken nothing, so the same call succeeds later. */
static void try_until_success(void *arg)
{
    (void)arg;
    bool succeeded = try_briefly();
    sleep_exactly(LONG);
    weft_scope scope = weft_timeout(LONG);
    expect(succeeded || call() == 0, "the call timed out, and what it had waited for was lost");
    weft_scope_end(scope);
}

/* Starts `call` on another worker. In round 1, it returns at about the time of that call's
 * deadline. */
static weft_fiber *start_call(int (*fn)(void), int round)
{
    call = fn;
    weft_fiber *fiber = start_elsewhere(try_until_success, NULL);
    if (round == 1)
        weft_sleep(SHORT);
    return fiber;
}

/* A fiber of another worker is woken just as the deadline of its park comes.
 * Expected: The wake ends that park or the next one, and no other wait. */
FIBER_TEST(deadline_against_wake, 2)
{
    for (int round = 0; round < 2; round++) {
        weft_fiber *fiber = start_call(weft_park, round);
        weft_wake(fiber);
        join(fiber);
    }
}

/* A value is sent just as the deadline of its receiver comes.
 * Expected: It is received exactly once. */
FIBER_TEST(deadline_against_send, 2)
{
    channel = new_channel(1);
    for (int round = 0; round < 2; round++) {
        weft_fiber *fiber = start_call(receive, round);
        send_number(channel, 1);
        join(fiber);
    }
    weft_channel_close(channel);
    assert_fails(receive(), EPIPE);
}

/* A full channel gets room just as the deadline of its sender comes.
 * Expected: The value enters the channel exactly once. */
FIBER_TEST(deadline_against_receive, 2)
{
    for (int round = 0; round < 2; round++) {
        channel = new_channel(1);
        send_number(channel, 1);
        weft_fiber *fiber = start_call(send_two, round);
        expect_equal("the older value", receive_number(channel), 1);
        join(fiber);
        weft_channel_close(channel);
        expect_equal("the value of the sender", receive_number(channel), 2);
        assert_fails(receive(), EPIPE);
    }
}

/* A fiber ends just as the deadline of its joiner comes.
 * Expected: That join succeeds, or the next one does. The fiber is freed once. */
FIBER_TEST(deadline_against_the_end_of_a_fiber, 2)
{
    for (int round = 0; round < 2; round++) {
        joined = spawn(park_once, NULL);
        weft_yield();
        weft_fiber *fiber = start_call(join_other, round);
        weft_wake(joined);
        join(fiber);
    }
}

/* A byte arrives just as the deadline of its reader comes.
 * Expected: That read gets it, or the next one does. */
FIBER_TEST(deadline_against_data, 2)
{
    connection = new_connection();
    for (int round = 0; round < 2; round++) {
        weft_fiber *fiber = start_call(read_a_byte, round);
        put_text(connection.peer, "x");
        join(fiber);
    }
}

static void receive_hastily(void *received)
{
    *(bool *)received = try_briefly();
}

static void receive_patiently(void *arg)
{
    (void)arg;
    weft_time start = weft_now();
    receive_number(channel);
    expect_on_time("a receive whose value was there", start);
}

/* Two receivers wait. A value is sent just as the deadline of the first comes, and that fiber ends.
 * Expected: If the first does not get the value, the second does at once. */
FIBER_TEST(value_is_not_lost_with_a_receiver_that_gives_up, 2)
{
    channel = new_channel(2);
    call = receive;
    for (int round = 0; round < 2; round++) {
        bool received;
        weft_fiber *hasty = start_elsewhere(receive_hastily, &received);
        weft_fiber *patient = start_elsewhere(receive_patiently, NULL);
        if (round == 1)
            weft_sleep(SHORT);
        send_number(channel, 1);
        join(hasty);
        if (received)
            send_number(channel, 2);
        join(patient);
    }
}
