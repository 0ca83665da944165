/* Step 2.2: parking, the mutex and the channel, on one thread. */
#include <on_fibers.h>

static weft_mutex *mutex;
static weft_channel *channel;

/* ---- Park and wake ---- */

/* Three fibers park. Later they are woken in the order C, A, B.
 * Expected: None goes on before its wake. The waker keeps running, and they follow in that
 * order. */
FIBER_TEST(park_waits_for_a_wake, 1)
{
    weft_fiber *a = spawn(park_then_note, "A"), *b = spawn(park_then_note, "B");
    weft_fiber *c = spawn(park_then_note, "C");
    let_others_run();
    weft_wake(c);
    weft_wake(a);
    weft_wake(b);
    note("waker");
    join_all((weft_fiber *[]){a, b, c}, 3);
    expect_notes("waker, C, A, B");
}

static void yield_then_park(void *word)
{
    weft_yield();
    park_then_note(word);
}

/* A fiber is woken before it has started, another while it yields, and a third by itself.
 * Expected: The wake is kept, so the next weft_park of each returns at once. */
FIBER_TEST(early_wake_is_kept, 1)
{
    weft_fiber *yielding = spawn(yield_then_park, "was yielding");
    weft_yield();
    weft_fiber *fresh = spawn(park_then_note, "was new");
    weft_wake(yielding);
    weft_wake(fresh);
    let_others_run();
    expect_notes("was yielding, was new");
    join(yielding);
    join(fresh);

    weft_wake(weft_self());
    expect_result(weft_park(), 0);
}

static void park_three_times(void *arg)
{
    for (int i = 0; i < 3; i++)
        park_then_note(arg);
}

/* A fiber that parks three times gets three wakes before it starts, and later one at a time.
 * Expected: The three count as one, and each later wake ends exactly one park. */
FIBER_TEST(one_wake_ends_one_park, 1)
{
    weft_fiber *fiber = spawn(park_three_times, "park ended");
    weft_wake(fiber);
    weft_wake(fiber);
    for (int i = 0; i < 3; i++) {
        weft_wake(fiber);
        let_others_run();
        expect_notes("park ended");
    }
    join(fiber);
}

/* A parked fiber is woken twice in a row, and once more when it has ended.
 * Expected: It runs once, and the other fibers are not disturbed. */
FIBER_TEST(extra_wakes_do_no_harm, 1)
{
    weft_fiber *fiber = spawn(park_then_note, "woken");
    let_others_run();
    weft_wake(fiber);
    weft_fiber *other = spawn(note_word, "other");
    weft_wake(fiber);
    let_others_run();
    weft_wake(fiber);
    let_others_run();
    join(fiber);
    join(other);

    fiber = spawn(park_then_note, "new fiber woken");
    let_others_run();
    expect_notes("woken, other");
    weft_wake(fiber);
    join(fiber);
}

/* ---- The mutex ---- */

static void lock_and_note(void *word)
{
    weft_mutex_lock(mutex);
    note(word);
    weft_yield();
    note(word);
    weft_mutex_unlock(mutex);
}

/* A, B and C ask for a mutex that is held. Each yields while it holds it. This is done twice.
 * Expected: They get it one at a time, in the order in which they asked. */
FIBER_TEST(mutex_has_one_holder_at_a_time, 1)
{
    mutex = new_mutex();
    for (int i = 0; i < 2; i++) {
        weft_mutex_lock(mutex);
        weft_fiber *a = spawn(lock_and_note, "A"), *b = spawn(lock_and_note, "B");
        weft_fiber *c = spawn(lock_and_note, "C");
        let_others_run();
        weft_mutex_unlock(mutex);
        note("unlocked");
        join_all((weft_fiber *[]){a, b, c}, 3);
        expect_notes("unlocked, A, A, B, B, C, C");
    }
    weft_mutex_destroy(mutex);
}

/* While A and B wait for a mutex, its holder unlocks it and locks it again at once. C asks later.
 * Expected: The holder goes behind A and B, and C behind the holder. */
FIBER_TEST(mutex_is_fair, 1)
{
    mutex = new_mutex();
    weft_mutex_lock(mutex);
    weft_fiber *a = spawn(lock_and_note, "A"), *b = spawn(lock_and_note, "B");
    let_others_run();
    weft_fiber *c = spawn(lock_and_note, "C");
    weft_mutex_unlock(mutex);
    lock_and_note("holder");
    join_all((weft_fiber *[]){a, b, c}, 3);
    expect_notes("A, A, B, B, holder, holder, C, C");
    weft_mutex_destroy(mutex);
}

/* A fiber holds two mutexes, and unlocks the one that nobody waits for.
 * Expected: The fiber that waits for the other goes on waiting. */
FIBER_TEST(mutexes_are_independent, 1)
{
    weft_mutex *other = new_mutex();
    mutex = new_mutex();
    weft_mutex_lock(other);
    weft_mutex_lock(mutex);
    weft_fiber *waiter = spawn(lock_and_note, "waiter");
    let_others_run();
    weft_mutex_unlock(other);
    let_others_run();
    note("unlocking");
    weft_mutex_unlock(mutex);
    join(waiter);
    expect_notes("unlocking, waiter, waiter");
    weft_mutex_destroy(mutex);
    weft_mutex_destroy(other);
}

static void lock_twice(void *arg)
{
    (void)arg;
    weft_mutex_lock(mutex);
    weft_mutex_lock(mutex);
}

static void unlock(void *arg)
{
    (void)arg;
    weft_mutex_unlock(mutex);
}

static void unlock_twice(void *arg)
{
    weft_mutex_lock(mutex);
    unlock(arg);
    unlock(arg);
}

static void have_another_unlock(void *arg)
{
    weft_mutex_lock(mutex);
    join(spawn(unlock, arg));
}

static void (*misuse)(void *);

/* Ends the process soon after the misuse, so that nothing else can have stopped it. */
static void try_misuse(void)
{
    mutex = new_mutex();
    spawn(misuse, NULL);
    let_others_run();
    _exit(0);
}

static void run_misuse(void)
{
    run_on_fibers(1, try_misuse);
}

/* A fiber locks a mutex that it holds, or unlocks one that it does not hold.
 * Expected: The program prints a message and aborts. */
TEST(misuse_of_a_mutex_stops_the_program)
{
    misuse = lock_twice;
    expect_stop("a fiber locks a mutex twice", run_misuse);
    misuse = unlock;
    expect_stop("a fiber unlocks a mutex that was never locked", run_misuse);
    misuse = unlock_twice;
    expect_stop("a fiber unlocks a mutex twice", run_misuse);
    misuse = have_another_unlock;
    expect_stop("a fiber unlocks a mutex that another holds", run_misuse);
}

/* ---- The channel ---- */

/* One fiber sends and receives values of 1 to 65,536 bytes, many times round channels of three
 * capacities.
 * Expected: Every value comes out whole and in order, and no byte beyond it is written. */
FIBER_TEST(channel_copies_values_in_order, 1)
{
    static const size_t sizes[] = {1, 3, 8, 100, WEFT_CHANNEL_VALUE_MAX};
    static char value[WEFT_CHANNEL_VALUE_MAX + 1];
    unsigned seed = 1;
    for (int i = 0; i < 3 * COUNT(sizes); i++) {
        size_t size = sizes[i / 3];
        int capacity = 1 + 2 * (i % 3), sent = 0, received = 0;
        channel = weft_channel_create(size, capacity);
        expect(channel, "weft_channel_create(%zu, %d) failed", size, capacity);
        while (received < 12) {
            if (sent == received || (sent - received < capacity && test_random(&seed, 3))) {
                fill_pattern(value, size, sent++);
                expect_result(weft_channel_send(channel, value), 0);
                continue;
            }
            memset(value, '#', size + 1);
            expect_result(weft_channel_receive(channel, value), 0);
            expect(pattern_differs(value, size, received) < 0 && value[size] == '#',
                   "with values of %zu bytes and a capacity of %d, value number %d came out wrong",
                   size, capacity, received);
            received++;
        }
        weft_channel_destroy(channel);
    }
}

static int sent_so_far;

static void send_ten(void *arg)
{
    (void)arg;
    for (sent_so_far = 0; sent_so_far < 10; sent_so_far++)
        send_number(channel, sent_so_far);
}

/* A fiber sends ten values into a channel with room for 1, 3 or 4. They are received one by one.
 * Expected: The sender is always ahead by exactly the capacity. */
FIBER_TEST(send_waits_while_the_channel_is_full, 1)
{
    static const int capacities[] = {1, 3, 4};
    for (int c = 0; c < COUNT(capacities); c++) {
        channel = new_channel(capacities[c]);
        weft_fiber *sender = spawn(send_ten, NULL);
        for (int i = 0; i < 10; i++) {
            int expected = i + capacities[c] < 10 ? i + capacities[c] : 10;
            let_others_run();
            expect(sent_so_far == expected,
                   "with a capacity of %d, after %d receives: expected "
                   "%d finished sends, but saw %d",
                   capacities[c], i, expected, sent_so_far);
            expect_equal("the value received", receive_number(channel), i);
        }
        join(sender);
        weft_channel_destroy(channel);
    }
}

static int received_sum;

static void receive_one(void *arg)
{
    (void)arg;
    int number = receive_number(channel);
    received_sum += number;
    note("received");
}

static void send_one(void *number)
{
    send_number(channel, AS_NUMBER(number));
    note("sent");
}

/* Three fibers wait on an empty channel. Three values are then sent in a row.
 * Expected: All three fibers go on, each with another value. */
FIBER_TEST(each_value_reaches_a_waiting_receiver, 1)
{
    channel = new_channel(3);
    for (int i = 0; i < 3; i++)
        weft_detach(spawn(receive_one, NULL));
    let_others_run();
    expect_notes("");
    for (int value = 1; value <= 100; value *= 10)
        send_number(channel, value);
    let_others_run();
    expect_notes("received, received, received");
    expect_equal("the sum of the values 1, 10 and 100", received_sum, 111);
    weft_channel_destroy(channel);
}

/* Three fibers wait on a full channel. Three values are then received in a row.
 * Expected: All three fibers go on, and their values follow the older ones. */
FIBER_TEST(each_free_place_reaches_a_waiting_sender, 1)
{
    channel = new_channel(3);
    for (int i = 0; i < 3; i++)
        send_number(channel, -i);
    for (int value = 1; value <= 100; value *= 10)
        weft_detach(spawn(send_one, AS_ARG(value)));
    let_others_run();
    for (int i = 0; i < 3; i++)
        expect_equal("one of the older values", receive_number(channel), -i);
    let_others_run();
    expect_notes("sent, sent, sent");
    for (int i = 0; i < 3; i++)
        receive_one(NULL);
    expect_equal("the sum of the values 1, 10 and 100", received_sum, 111);
    weft_channel_destroy(channel);
}

/* A value is sent to a waiting receiver, but a second receiver runs first. Then the same with two
 * senders and one free place.
 * Expected: Only one of the two goes on, and the other waits for the next chance. */
FIBER_TEST(two_fibers_compete_for_one_chance, 1)
{
    channel = new_channel(1);
    weft_detach(spawn(receive_one, NULL));
    let_others_run();
    weft_detach(spawn(receive_one, NULL));
    for (int value = 1; value <= 10; value *= 10) {
        send_number(channel, value);
        let_others_run();
        expect_notes("received");
    }
    expect_equal("the sum of the values 1 and 10", received_sum, 11);

    send_number(channel, 1);
    weft_detach(spawn(send_one, AS_ARG(10)));
    let_others_run();
    weft_detach(spawn(send_one, AS_ARG(100)));
    int sum = 0;
    for (int i = 0; i < 3; i++) {
        sum += receive_number(channel);
        let_others_run();
        expect_notes(i < 2 ? "sent" : "");
    }
    expect_equal("the sum of the values 1, 10 and 100", sum, 111);
    weft_channel_destroy(channel);
}

/* A channel with two values in it is closed, twice.
 * Expected: Sends fail with EPIPE. Receives give the two values, and then fail with EPIPE. */
FIBER_TEST(closed_channel_gives_what_is_left, 1)
{
    int value = 3;
    channel = new_channel(4);
    send_number(channel, 1);
    send_number(channel, 2);
    for (int i = 1; i <= 2; i++) {
        weft_channel_close(channel);
        assert_fails(weft_channel_send(channel, &value), EPIPE);
        expect_equal("a value that was sent before the close", receive_number(channel), i);
    }
    for (int i = 0; i < 2; i++)
        assert_fails(weft_channel_receive(channel, &value), EPIPE);
    expect_equal("the variable that a failed receive was given", value, 3);
    weft_channel_destroy(channel);
}

static void receive_until_closed(void *arg)
{
    (void)arg;
    int value;
    while (weft_channel_receive(channel, &value) == 0)
        note("value");
    expect_text("errno of a receive on a closed channel", error_name(errno), "EPIPE");
    errno = 0;
}

static void send_in_vain(void *arg)
{
    assert_fails(weft_channel_send(channel, &(int){AS_NUMBER(arg)}), EPIPE);
    errno = 0;
    note("failed");
}

/* Three fibers wait to receive. One value is sent, and the channel is closed at once.
 * Expected: One of them gets the value, and all three then fail with EPIPE. */
FIBER_TEST(close_ends_every_waiting_receive, 1)
{
    weft_fiber *fibers[3];
    channel = new_channel(1);
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn(receive_until_closed, NULL);
    let_others_run();
    send_number(channel, 1);
    weft_channel_close(channel);
    weft_channel_close(channel);
    join_all(fibers, COUNT(fibers));
    expect_notes("value");
    weft_channel_destroy(channel);
}

/* Three fibers wait to send. The channel is closed, and emptied before they run.
 * Expected: All three fail with EPIPE, and none of their values enters the channel. */
FIBER_TEST(close_ends_every_waiting_send, 1)
{
    channel = new_channel(1);
    send_number(channel, 1);
    for (int i = 0; i < 3; i++)
        weft_detach(spawn(send_in_vain, AS_ARG(2)));
    let_others_run();
    weft_channel_close(channel);
    expect_equal("the value that was sent before the close", receive_number(channel), 1);
    let_others_run();
    expect_notes("failed, failed, failed");
    assert_fails(weft_channel_receive(channel, &(int){0}), EPIPE);
    weft_channel_destroy(channel);
}

enum { SENDERS = 4, EACH = 200 };
static int times_seen[SENDERS * EACH];

static void send_with_pauses(void *number)
{
    unsigned seed = AS_NUMBER(number);
    for (int i = 0; i < EACH; i++) {
        send_number(channel, AS_NUMBER(number) * EACH + i);
        for (unsigned n = test_random(&seed, 3); n > 0; n--)
            weft_yield();
    }
}

static void receive_with_pauses(void *number)
{
    unsigned seed = AS_NUMBER(number);
    int value, latest[SENDERS] = {0};
    while (weft_channel_receive(channel, &value) == 0) {
        expect(value >= 0 && value < COUNT(times_seen), "received %d, which nobody sent", value);
        expect(value >= latest[value / EACH],
               "one sender sent %d before %d, but they came in the "
               "other order",
               value, latest[value / EACH]);
        latest[value / EACH] = value;
        times_seen[value]++;
        for (unsigned n = test_random(&seed, 3); n > 0; n--)
            weft_yield();
    }
}

/* Four senders and four receivers share a small channel, and yield at random.
 * Expected: Each value is received exactly once, and each sender's values come in order. */
FIBER_TEST(many_senders_and_receivers_share_a_channel, 1)
{
    weft_fiber *senders[SENDERS], *receivers[SENDERS];
    channel = new_channel(2);
    for (int i = 0; i < SENDERS; i++) {
        receivers[i] = spawn(receive_with_pauses, AS_ARG(i + 10));
        senders[i] = spawn(send_with_pauses, AS_ARG(i));
    }
    join_all(senders, SENDERS);
    weft_channel_close(channel);
    join_all(receivers, SENDERS);
    for (int i = 0; i < COUNT(times_seen); i++)
        expect(times_seen[i] == 1, "the value %d was received %d times", i, times_seen[i]);
    weft_channel_destroy(channel);
}

/* ---- Every kind of wait ---- */

enum kind { JOIN, LOCK, RECEIVE, SEND, KINDS };
static const char *const kind_names[] = {"weft_join", "weft_mutex_lock", "weft_channel_receive",
                                         "weft_channel_send"};
static weft_fiber *joined;
static int progress; /* 1 when the waiter's wait has ended, and 2 when its park has too */

static void wait_then_park(void *kind)
{
    if (AS_NUMBER(kind) == JOIN) {
        join(joined);
    } else if (AS_NUMBER(kind) == LOCK) {
        weft_mutex_lock(mutex);
        weft_mutex_unlock(mutex);
    } else if (AS_NUMBER(kind) == RECEIVE) {
        expect_equal("the value received", receive_number(channel), 7);
    } else {
        send_number(channel, 7);
    }
    progress = 1;
    park_once(NULL);
    progress = 2;
}

static weft_fiber *begin_wait(enum kind kind, bool woken_before)
{
    progress = 0;
    mutex = new_mutex();
    channel = new_channel(1);
    if (kind == JOIN)
        joined = spawn(park_once, NULL);
    else if (kind == LOCK)
        weft_mutex_lock(mutex);
    else if (kind == SEND)
        send_number(channel, 6);
    weft_fiber *waiter = spawn(wait_then_park, AS_ARG(kind));
    if (woken_before)
        weft_wake(waiter);
    let_others_run();
    return waiter;
}

static void end_wait(enum kind kind)
{
    if (kind == JOIN)
        weft_wake(joined);
    else if (kind == LOCK)
        weft_mutex_unlock(mutex);
    else if (kind == RECEIVE)
        send_number(channel, 7);
    else
        expect_equal("the value that filled the channel", receive_number(channel), 6);
}

static void clean_up(weft_fiber *waiter)
{
    weft_wake(waiter);
    join(waiter);
    weft_mutex_destroy(mutex);
    weft_channel_destroy(channel);
}

/* A fiber gets a weft_wake before or during a join, a lock, a receive or a send. Then it parks.
 * Expected: The wake does not end that wait. It is kept for the park. */
FIBER_TEST(wake_ends_no_other_wait, 1)
{
    for (int i = 0; i < 2 * KINDS; i++) {
        enum kind kind = i / 2;
        bool before = i % 2;
        const char *when = before ? "before" : "during";
        weft_fiber *waiter = begin_wait(kind, before);
        if (!before)
            weft_wake(waiter);
        let_others_run();
        expect(progress == 0, "a weft_wake %s %s ended that call", when, kind_names[kind]);
        end_wait(kind);
        let_others_run();
        expect(progress > 0, "%s did not end after a weft_wake %s it", kind_names[kind], when);
        expect(progress == 2, "a weft_wake %s %s was lost: the next weft_park did not return", when,
               kind_names[kind]);
        clean_up(waiter);
    }
}

/* A fiber waits in a join, a lock, a receive or a send. When that has ended, it parks.
 * Expected: The park waits, because nobody has called weft_wake. */
FIBER_TEST(other_waits_leave_no_wake_behind, 1)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        weft_fiber *waiter = begin_wait(kind, false);
        end_wait(kind);
        let_others_run();
        expect(progress > 0, "%s did not end when its wait was over", kind_names[kind]);
        expect(progress == 1, "after %s, weft_park returned with no weft_wake", kind_names[kind]);
        clean_up(waiter);
    }
}

static void expect_no_progress(void *kind)
{
    expect(progress == 0, "a fiber in %s ran before a fiber that had become ready earlier",
           kind_names[AS_NUMBER(kind)]);
}

/* While a fiber waits, a new fiber becomes ready, and then the wait ends.
 * Expected: The new fiber runs first: a fiber that waits is not among the ready ones. */
FIBER_TEST(waiting_fiber_takes_no_turns, 1)
{
    for (enum kind kind = LOCK; kind < KINDS; kind++) {
        weft_fiber *waiter = begin_wait(kind, false);
        weft_fiber *earlier = spawn(expect_no_progress, AS_ARG(kind));
        end_wait(kind);
        join(earlier);
        clean_up(waiter);
    }
}

static void wait_in_every_way(void)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        weft_fiber *waiter = begin_wait(kind, false);
        end_wait(kind);
        clean_up(waiter);
    }
}

/* Mutexes and channels are made, waited for and destroyed, again and again. So is NULL.
 * Expected: The process does not grow. */
FIBER_TEST(mutexes_channels_and_waits_are_freed, 1)
{
    weft_mutex_destroy(NULL);
    weft_channel_destroy(NULL);
    expect_no_leak("making mutexes and channels, waiting, and destroying them", wait_in_every_way,
                   200);
}

/* A channel is asked for with values that are too large, and with a size in bytes that does not fit
 * a size_t.
 * Expected: The first fails with EINVAL, and the second fails too. */
FIBER_TEST(channel_has_limits, 1)
{
    expect_null(weft_channel_create(WEFT_CHANNEL_VALUE_MAX + 1, 1), EINVAL);
    expect(!weft_channel_create(16, SIZE_MAX / 16 + 2) && !weft_channel_create(1, SIZE_MAX),
           "weft_channel_create made a channel that is larger than all memory");
}

static void create_huge_channel(void)
{
    limit_memory(8 << 20);
    channel = weft_channel_create(1024, 1 << 18);
    restore_memory();
    expect(channel || errno == ENOMEM, "expected errno ENOMEM, but saw %s", error_name(errno));
    weft_channel_destroy(channel);
}

/* A mutex and a channel are made when there is no memory for them.
 * Expected: The calls fail with ENOMEM, and keep nothing. */
FIBER_TEST(create_reports_that_there_is_no_memory, 1)
{
    limit_memory(0);
    mutex = weft_mutex_create();
    int mutex_error = errno;
    channel = weft_channel_create(8, 8);
    restore_memory();
    expect(mutex || mutex_error == ENOMEM, "weft_mutex_create set %s", error_name(mutex_error));
    expect(channel || errno == ENOMEM, "weft_channel_create set %s", error_name(errno));
    expect_no_leak("a weft_channel_create that fails", create_huge_channel, 200);
}

/* examples/sieve.c is run.
 * Expected: It prints the primes below 100. */
TEST(example_sieve_works)
{
    expect_text("the output", run_example("stage2/sieve"),
                "2 3 5 7 11 13 17 19 23 29 31 37 41 43 47 53 59 61 67 71 73 79 83 89 97 \n");
}
