/* Deadlines, sleeps and timers across workers. Under the interleaver a millisecond can pass at any
 * step, so a SHORT time races with everything. A LONG one passes only when all threads wait. */
#include <scenario.h>
#include <weft/channel.h>
#include <weft/deadline.h>
#include <weft/offload.h>
#include <weft/sync.h>
#include <weft/timer.h>

#define SHORT (500 * WEFT_US)
#define LONG (10 * WEFT_SECOND)

static void sleep_in_full(weft_time duration)
{
    weft_time end = weft_after(duration);
    ck_assert_int_eq(weft_sleep_until(end), 0);
    ck_assert_msg(weft_now() >= end, "a sleep ended early");
}

static bool received;

/* If the receive is ended twice, or leaves its timer behind, the sleep ends early. */
static void receive_then_sleep(void *channel)
{
    weft_scope scope = weft_timeout(SHORT);
    received = weft_channel_receive(channel, NULL) == 0;
    ck_assert(received || errno == ETIMEDOUT);
    weft_scope_end(scope);
    sleep_in_full(LONG);
}

FIBER_TEST(deadline_and_send_end_a_wait_once, 2)
{
    weft_channel *channel = weft_channel_create(0, 1);
    for (int round = 0; round < 2; round++) {
        weft_fiber *receiver = spawn_on(1, receive_then_sleep, channel);
        if (round == 1)
            sleep_in_full(SHORT);
        ck_assert_int_eq(weft_channel_send(channel, NULL), 0);
        join(receiver);
        bool left = weft_channel_try_receive(channel, NULL) == 0;
        ck_assert_msg(received != left, "the value was lost, or it arrived twice");
    }
    weft_channel_destroy(channel);
}

static void park_then_sleep(void *arg)
{
    (void)arg;
    weft_scope scope = weft_timeout(SHORT);
    assert_failed_with(weft_park(), ETIMEDOUT, ECANCELED);
    weft_scope_end(scope);
    scope = weft_shield();
    sleep_in_full(LONG);
    weft_scope_end(scope);
}

FIBER_TEST(deadline_and_cancel_end_a_wait_once, 2)
{
    weft_fiber *fiber = spawn_on(1, park_then_sleep, NULL);
    sleep_in_full(SHORT);
    weft_cancel(fiber);
    join(fiber);
}

static void park_for_long(void *arg)
{
    (void)arg;
    weft_scope scope = weft_timeout(LONG);
    for (int round = 0; round < 2; round++) {
        ck_assert_msg(weft_park() == 0, "the wake was noticed only when the deadline came");
        let_thread_go();
    }
    weft_scope_end(scope);
}

FIBER_TEST(wake_interrupts_a_worker_that_waits_for_a_timer, 2)
{
    weft_time start = weft_now();
    weft_fiber *fiber = spawn_on(1, park_for_long, NULL);
    for (int round = 0; round < 2; round++) {
        weft_wake(fiber);
        wait_holding_thread();
    }
    join(fiber);
    ck_assert_int_lt(weft_now() - start, LONG);
}

static void nap_twice(void *arg)
{
    (void)arg;
    sleep_in_full(SHORT);
    sleep_in_full(SHORT);
}

FIBER_TEST(migratable_fibers_sleep_on_any_worker, 2)
{
    weft_fiber *a = spawn_migratable(nap_twice, NULL), *b = spawn_migratable(nap_twice, NULL);
    join(a);
    join(b);
}

static int total;

static void add_past_a_deadline(void *mutex)
{
    weft_scope scope = weft_timeout(SHORT);
    weft_mutex_lock(mutex);
    weft_scope_end(scope);
    int seen = total;
    sleep_in_full(2 * SHORT);
    total = seen + 1;
    weft_mutex_unlock(mutex);
}

FIBER_TEST(deadline_lets_nobody_into_a_mutex, 2)
{
    weft_mutex *mutex = weft_mutex_create();
    weft_fiber *other = spawn_on(1, add_past_a_deadline, mutex);
    add_past_a_deadline(mutex);
    join(other);
    ck_assert_int_eq(total, 2);
}

static void count_firing(void *count)
{
    ++*(int *)count;
}

static void set_soon(void *timer)
{
    ck_assert_int_eq(weft_timer_set(timer, SHORT, 0), 0);
}

FIBER_TEST(timer_fires_unless_another_worker_cancels_it_first, 2)
{
    int firings = 0;
    weft_timer *timer = weft_timer_create(count_firing, &firings);
    join(spawn_on(1, set_soon, timer));
    sleep_in_full(SHORT);
    bool was_set = weft_timer_cancel(timer);
    sleep_in_full(LONG);
    weft_timer_destroy(timer);
    ck_assert_int_eq(firings, !was_set);
}

static void set_late(void *timer)
{
    ck_assert_int_eq(weft_timer_set(timer, 2 * LONG, 0), 0);
}

FIBER_TEST(timer_is_brought_forward_from_another_worker, 2)
{
    int firings = 0;
    weft_timer *timer = weft_timer_create(count_firing, &firings);
    join(spawn_on(1, set_late, timer));
    set_soon(timer);
    sleep_in_full(LONG);
    weft_timer_destroy(timer);
    ck_assert_int_eq(firings, 1);
}

static void set_repeating(void *timer)
{
    ck_assert_int_eq(weft_timer_set(timer, SHORT, SHORT), 0);
}

FIBER_TEST(destroyed_timer_never_touches_its_argument_again, 2)
{
    int *firings = calloc(1, sizeof *firings);
    weft_timer *timer = weft_timer_create(count_firing, firings);
    join(spawn_on(1, set_repeating, timer));
    sleep_in_full(SHORT);
    weft_timer_destroy(timer);
    free(firings);
    sleep_in_full(LONG);
}

static void offload_a_job(void *arg)
{
    (void)arg;
    int runs = 0, result = weft_offload(count_firing, &runs);
    ck_assert(result == 0 || errno == ECANCELED);
    ck_assert_int_eq(runs, result == 0);
}

FIBER_TEST(offloaded_job_runs_or_is_cancelled, 2)
{
    weft_fiber *quitter = spawn_on(1, offload_a_job, NULL);
    offload_a_job(NULL);
    weft_cancel(quitter);
    join(quitter);
}

static void sleep_until_given(void *when)
{
    ck_assert_int_eq(weft_sleep_until(*(weft_time *)when), 0);
}

static void meet(void *barrier)
{
    pthread_barrier_wait(barrier);
}

/* Worker 1 is picked as the thief just as its timer wakes it. It must still wake worker 2. */
FIBER_TEST(thief_that_a_timer_was_waking_wakes_the_next, 3)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 3);
    for (int round = 0; round < 2; round++) {
        weft_time when = weft_after(WEFT_SECOND);
        struct timespec until = {when / WEFT_SECOND, when % WEFT_SECOND};
        weft_fiber *sleeper = spawn_on(1, sleep_until_given, &when);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        let_others_run();
        weft_detach(spawn(meet, &barrier));
        weft_detach(spawn(meet, &barrier));
        meet(&barrier);
        join(sleeper);
    }
}
