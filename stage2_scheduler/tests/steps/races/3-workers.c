/* Step 2.3: races between workers. */
#include <interleaved.h>

static weft_fiber *first;
static weft_mutex *mutex;
static weft_channel *channel;
static int shared;

static void add_one(void *counter)
{
    ++*(int *)counter;
}

/* A fiber is joined just as it ends on another worker, twice.
 * Expected: The join returns, and each side sees what the other wrote. */
FIBER_TEST(join_against_the_end_of_a_fiber, 2)
{
    shared = 1;
    join(start_elsewhere(add_one, &shared));
    expect_equal("the counter after the first join", shared++, 2);
    join(spawn(add_one, &shared));
    expect_equal("the counter after the second join", shared, 4);
}

/* A fiber is detached just as it ends on another worker, twice.
 * Expected: It is freed once, and not used afterwards. */
FIBER_TEST(detach_against_the_end_of_a_fiber, 2)
{
    expect_result(weft_detach(start_elsewhere(do_nothing, NULL)), 0);
    expect_result(weft_detach(spawn(do_nothing, NULL)), 0);
}

static void spawn_two(void *arg)
{
    (void)arg;
    int runs[2] = {0};
    weft_fiber *a = spawn(add_one, &runs[0]), *b = spawn(add_one, &runs[1]);
    join(a);
    join(b);
    expect(runs[0] == 1 && runs[1] == 1, "two fibers ran %d and %d times", runs[0], runs[1]);
}

/* Fibers of two workers spawn and join at the same time, and a third worker is idle.
 * Expected: Each new fiber runs exactly once. */
FIBER_TEST(workers_spawn_at_the_same_time, 3)
{
    weft_fiber *other = start_elsewhere(spawn_two, NULL);
    spawn_two(NULL);
    join(other);
}

static void return_the_ball(void *arg)
{
    for (int i = 0; i < 2; i++) {
        park_once(arg);
        expect_equal("the counter after a park", shared++, 2 * i + 1);
        weft_wake(first);
    }
}

/* Two fibers of different workers wake each other just as they park.
 * Expected: No wake is lost or counted twice, and each sees what the other wrote. */
FIBER_TEST(wake_against_park, 2)
{
    first = weft_self();
    weft_fiber *other = start_elsewhere(return_the_ball, NULL);
    for (int i = 0; i < 2; i++) {
        shared++;
        weft_wake(other);
        park_once(NULL);
        expect_equal("the counter after a park", shared, 2 * i + 2);
    }
    join(other);
}

static atomic_int wakes_begun;

static void wake_first(void *arg)
{
    (void)arg;
    wakes_begun++;
    weft_wake(first);
}

/* Fibers of two workers wake one fiber at the same time, while it yields and parks.
 * Expected: It never runs twice for one park, and it does not miss the later wake. */
FIBER_TEST(two_wakes_at_the_same_time, 3)
{
    first = weft_self();
    weft_fiber *a = spawn(wake_first, NULL), *b = spawn(wake_first, NULL);
    weft_yield();
    int parks = 0;
    do {
        park_once(NULL);
        expect(++parks <= wakes_begun, "%d parks returned after %d wakes", parks, wakes_begun);
    } while (wakes_begun < 2);
    join(a);
    join(b);
}

static void *wake_from_outside(void *arg)
{
    shared = 1;
    wake_first(arg);
    return NULL;
}

/* A thread that is no worker wakes the only fiber just as it parks.
 * Expected: The park returns, and the fiber sees what the thread wrote. */
FIBER_TEST(wake_from_another_thread_against_park, 1)
{
    first = weft_self();
    pthread_t thread = start_thread(wake_from_outside, NULL);
    park_once(NULL);
    expect_equal("the variable that the thread wrote", shared, 1);
    pthread_join(thread, NULL);
}

/* A detached fiber of another worker is woken, and ends at once.
 * Expected: weft_wake does not touch the fiber after it has been freed. */
FIBER_TEST(woken_fiber_ends_at_once, 2)
{
    weft_fiber *fiber = start_elsewhere(park_once, NULL);
    weft_detach(fiber);
    weft_wake(fiber);
}

static void add_under_mutex(void *rounds)
{
    for (int i = 0; i < AS_NUMBER(rounds); i++) {
        weft_mutex_lock(mutex);
        int before = shared;
        if (i == 1)
            weft_yield();
        shared = before + 1;
        weft_mutex_unlock(mutex);
    }
}

/* Fibers of two workers lock and unlock one mutex, twice each.
 * Expected: One holds it at a time, and nobody misses the last unlock. */
FIBER_TEST(lock_against_unlock, 2)
{
    mutex = new_mutex();
    weft_fiber *other = start_elsewhere(add_under_mutex, AS_ARG(2));
    add_under_mutex(AS_ARG(2));
    join(other);
    expect_equal("the counter", shared, 4);
}

/* Two fibers on other workers ask for a mutex just as its holder unlocks it.
 * Expected: Both get it, one after the other. */
FIBER_TEST(two_locks_against_unlock, 3)
{
    mutex = new_mutex();
    weft_mutex_lock(mutex);
    weft_fiber *a = start_elsewhere(add_under_mutex, AS_ARG(1));
    weft_fiber *b = start_elsewhere(add_under_mutex, AS_ARG(1));
    shared++;
    weft_mutex_unlock(mutex);
    add_under_mutex(AS_ARG(1));
    join(a);
    join(b);
    expect_equal("the counter", shared, 4);
}

static int payloads[3];

static void send_three_and_close(void *arg)
{
    (void)arg;
    for (int i = 0; i < COUNT(payloads); i++) {
        payloads[i] = 10 + i;
        send_number(channel, i);
    }
    shared = 1;
    weft_channel_close(channel);
}

/* A fiber sends three values through a channel with room for one, and closes it. The receiver is on
 * another worker.
 * Expected: All three arrive in order before EPIPE, with what the sender wrote before. */
FIBER_TEST(send_against_receive, 2)
{
    channel = new_channel(1);
    weft_fiber *sender = start_elsewhere(send_three_and_close, NULL);
    for (int i = 0; i < COUNT(payloads); i++) {
        expect_equal("the value received", receive_number(channel), i);
        expect_equal("what the sender wrote before it sent", payloads[i], 10 + i);
    }
    assert_fails(weft_channel_receive(channel, &(int){0}), EPIPE);
    expect_equal("what the sender wrote before it closed", shared, 1);
    join(sender);
}

static void receive_into(void *value)
{
    *(int *)value = receive_number(channel);
}

/* Two receivers on other workers each wait for one value, and two values are sent.
 * Expected: Each gets another one. */
FIBER_TEST(two_receivers_at_the_same_time, 3)
{
    channel = new_channel(2);
    weft_fiber *a = start_elsewhere(receive_into, &payloads[0]);
    weft_fiber *b = start_elsewhere(receive_into, &payloads[1]);
    send_number(channel, 1);
    send_number(channel, 10);
    join(a);
    join(b);
    expect_equal("the sum of the values 1 and 10", payloads[0] + payloads[1], 11);
}

static void send_value(void *value)
{
    send_number(channel, AS_NUMBER(value));
}

/* Two senders on other workers each send one value into a channel with room for one.
 * Expected: Both values arrive, once each. */
FIBER_TEST(two_senders_at_the_same_time, 3)
{
    channel = new_channel(1);
    weft_fiber *a = start_elsewhere(send_value, AS_ARG(1));
    weft_fiber *b = start_elsewhere(send_value, AS_ARG(10));
    int sum = receive_number(channel);
    expect_equal("the sum of the values 1 and 10", sum + receive_number(channel), 11);
    join(a);
    join(b);
}

static void send_until_closed(void *sent)
{
    while (weft_channel_send(channel, &(int){1}) == 0)
        ++*(int *)sent;
    expect_text("errno of the send that failed", error_name(errno), "EPIPE");
}

/* A channel is closed and emptied while a fiber of another worker sends, and fills it.
 * Expected: The sender ends with EPIPE. Exactly the values whose send succeeded are received. */
FIBER_TEST(close_against_send, 2)
{
    int sent = 0, received = 0;
    channel = new_channel(1);
    weft_fiber *sender = start_elsewhere(send_until_closed, &sent);
    received += receive_number(channel);
    weft_channel_close(channel);
    while (weft_channel_receive(channel, &(int){0}) == 0)
        received++;
    join(sender);
    expect_equal("values that were received before EPIPE", received, sent);
}

static void receive_then_park(void *arg)
{
    expect_equal("the value received", receive_number(channel), 7);
    park_once(arg);
}

/* A fiber waits to receive, and then parks. Two other workers wake it and send at the same time.
 * Expected: The value ends the receive, and the wake ends the park. */
FIBER_TEST(wake_against_another_wait, 3)
{
    channel = new_channel(1);
    weft_fiber *receiver = start_elsewhere(receive_then_park, NULL);
    weft_fiber *sender = spawn(send_value, AS_ARG(7));
    weft_wake(receiver);
    join(sender);
    join(receiver);
}

static void spawn_last_fiber(void *counter)
{
    weft_detach(spawn(add_one, counter));
}

static void spawn_a_spawner(void *counter)
{
    weft_detach(spawn(spawn_last_fiber, counter));
}

/* Each fiber spawns the next and ends, so that the queues are often empty. This is done in two
 * runs.
 * Expected: weft_run returns, and only after the last fiber has ended. */
TEST(end_of_the_run_against_a_spawn)
{
    for (int run = 1; run <= 2; run++) {
        expect_result(weft_run(2, spawn_a_spawner, &shared), 0);
        expect_equal("how often the last fiber has run", shared, run);
    }
}
