/* Park against wake and against cancellation. */
#include <scenario.h>
#include <weft/sync.h>

enum { ROUNDS = 3 };

static atomic_int round_given;
static int messages[ROUNDS];

static void receive_rounds(void *arg)
{
    (void)arg;
    for (int round = 0; round < ROUNDS; round++) {
        while (round_given <= round)
            ck_assert_int_eq(weft_park(), 0);
        ck_assert_int_eq(messages[round], round + 1);
    }
}

static void *give_rounds(void *receiver)
{
    for (int round = 0; round < ROUNDS; round++) {
        messages[round] = round + 1;
        round_given++;
        weft_wake(receiver);
    }
    return NULL;
}

FIBER_TEST(wake_from_another_worker_is_not_lost, 2)
{
    weft_fiber *receiver = spawn_on(1, receive_rounds, NULL);
    give_rounds(receiver);
    join(receiver);
}

FIBER_TEST(wake_from_a_plain_thread_is_not_lost, 1)
{
    pthread_t thread = start_thread(give_rounds, weft_self());
    receive_rounds(NULL);
    pthread_join(thread, NULL);
}

static void park_until_cancelled(void *arg)
{
    (void)arg;
    let_thread_go();
    while (weft_park() == 0)
        ;
    ck_assert_int_eq(errno, ECANCELED);
}

FIBER_TEST(cancel_ends_a_park_whenever_it_comes, 2)
{
    for (int round = 0; round < ROUNDS; round++) {
        weft_fiber *fiber = spawn_on(1, park_until_cancelled, NULL);
        wait_holding_thread();
        if (round == 0)
            weft_wake(fiber);
        weft_cancel(fiber);
        join(fiber);
    }
}

static weft_semaphore *first, *second;
static atomic_bool second_posted;
static bool got_first;

/* If the first wait is ended twice, the spare wake-up ends the second too early. */
static void wait_twice(void *arg)
{
    (void)arg;
    let_thread_go();
    got_first = weft_semaphore_wait(first) == 0;
    ck_assert(got_first || errno == ECANCELED);
    weft_scope scope = weft_shield();
    let_thread_go();
    ck_assert_int_eq(weft_semaphore_wait(second), 0);
    ck_assert_msg(second_posted, "a wait ended before its semaphore was posted");
    weft_scope_end(scope);
}

static void *cancel_fiber(void *fiber)
{
    weft_cancel(fiber);
    return NULL;
}

static void post_against_cancel(bool from_two_threads)
{
    first = weft_semaphore_create(0);
    second = weft_semaphore_create(0);
    weft_fiber *waiter = spawn_on(1, wait_twice, NULL);
    wait_holding_thread();
    if (from_two_threads) {
        pthread_t canceller = start_thread(cancel_fiber, waiter);
        weft_semaphore_post(first);
        pthread_join(canceller, NULL);
    } else {
        weft_cancel(waiter);
        weft_semaphore_post(first);
    }
    wait_holding_thread();
    second_posted = true;
    weft_semaphore_post(second);
    join(waiter);
    ck_assert_msg(got_first != weft_semaphore_try_wait(first), "a post was lost or counted twice");
    weft_semaphore_destroy(first);
    weft_semaphore_destroy(second);
}

FIBER_TEST(cancel_then_post_end_a_wait_once, 2)
{
    post_against_cancel(false);
}

FIBER_TEST(cancel_and_post_at_once_end_a_wait_once, 2)
{
    post_against_cancel(true);
}

static void write_result(void *result)
{
    *(int *)result = 42;
}

FIBER_TEST(join_and_detach_against_the_end_of_a_fiber, 2)
{
    static int joined, detached;
    weft_fiber *fiber = spawn_on(1, write_result, &joined);
    weft_detach(spawn_on(1, write_result, &detached));
    join(fiber);
    ck_assert_int_eq(joined, 42);
}
