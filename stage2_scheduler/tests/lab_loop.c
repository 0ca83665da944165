/* The run loop, and park and wake. One worker always has something to run here, so nothing in this
 * file steals or sleeps. */
#include "../src/scheduler.h"

#include <fibers.h>

static const struct wait_kind testing = {.name = "test"};

static void two_turns(void *mark)
{
    for (int i = 0; i < 2; i++) {
        ck_assert_msg(weft_fiber_state(weft_self()) == WEFT_FIBER_RUNNING,
                      "a fiber that runs must be in the state RUNNING");
        mark_step(*(char *)mark);
        weft_yield();
    }
}

LAB_TEST(a_fiber_that_yields_goes_to_the_back, 1)
{
    weft_fiber *a = spawn(two_turns, "a");
    weft_detach(spawn(two_turns, "b"));
    for (int i = 0; i < 2; i++) {
        mark_step('m');
        weft_yield();
        ck_assert_msg(weft_fiber_state(a) == WEFT_FIBER_READY,
                      "a fiber that has yielded must be in the state READY");
    }
    ck_assert_msg(!strcmp(marked_steps(), "mabmab"), "expected the turns 'mabmab', but got '%s'",
                  marked_steps());
    weft_detach(a);
}

static void leave_two_behind(void)
{
    weft_detach(spawn(two_turns, "a"));
    weft_detach(spawn(two_turns, "b"));
}

TEST_WITH_LIMIT(the_run_lasts_until_every_fiber_has_ended, LAB_SECONDS)
{
    run_on_fibers(1, leave_two_behind);
    ck_assert_msg(!strcmp(marked_steps(), "abab"),
                  "expected the turns 'abab' before weft_run returned, but got '%s'",
                  marked_steps());
    ck_assert_msg(runtime.holds == 0, "weft_run returned with fibers that were never freed");
    ck_assert_msg(!runtime.workers[0].running, "a worker between fibers must have none running");
}

static void on_another_thread(void *(*fn)(void *), void *arg)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, fn, arg), 0);
    pthread_join(thread, NULL);
}

static void *post_fiber(void *mark)
{
    weft_detach(spawn_on(0, two_turns, mark));
    return NULL;
}

LAB_TEST(a_busy_worker_still_reads_its_mailbox, 1)
{
    on_another_thread(post_fiber, "i");
    weft_yield();
    weft_yield();
    ck_assert_msg(*marked_steps(), "a fiber in the mailbox had not run after two yields");
}

LAB_TEST(a_turn_starts_with_a_full_budget_and_settles_the_fiber, 1)
{
    struct worker *worker = this_worker();
    worker->budget = 0;
    weft_yield();
    ck_assert_msg(worker->budget == CALL_BUDGET, "expected a budget of %d, but got %d", CALL_BUDGET,
                  worker->budget);
    weft_fiber *plain = spawn(two_turns, "p"), *migratable = spawn_migratable(two_turns, "m");
    weft_yield();
    ck_assert_msg(plain->worker == worker, "a fiber that has run must know its worker");
    ck_assert_msg(!plain->stealable && migratable->stealable,
                  "once it has run, a fiber must be stealable only if it is migratable");
    weft_detach(plain);
    weft_detach(migratable);
}

static void *wake_with_epipe(void *fiber)
{
    fiber_wake(fiber, EPIPE);
    return NULL;
}

static void be_woken_on_the_stack(void *from_outside)
{
    weft_fiber *self = weft_self();
    struct worker *worker = this_worker();
    wait_begin(self, &testing, NULL);
    if (*(bool *)from_outside)
        on_another_thread(wake_with_epipe, self);
    else
        wake_with_epipe(self);
    ck_assert_msg(list_is_empty(&worker->shared),
                  "a woken fiber can be stolen while it is still on its stack");
    ck_assert_int_eq(park(self), EPIPE);
    ck_assert_msg(!worker->mailbox, "park returned with its fiber still in the mailbox");
}

LAB_TEST(a_fiber_is_not_offered_to_thieves_until_it_has_switched, 1)
{
    join(spawn_migratable(be_woken_on_the_stack, &(bool){false}));
    join(spawn_migratable(be_woken_on_the_stack, &(bool){true}));
}

static void park_cancelled(void *arg)
{
    (void)arg;
    weft_fiber *self = weft_self();
    weft_cancel(self);
    weft_scope shield = weft_shield();
    wait_begin(self, &testing, NULL);
    weft_cancel(self);
    ck_assert_msg(park(self) == EPIPE, "a cancellation ended a shielded wait");
    weft_scope_end(shield);
    wait_begin(self, &testing, NULL);
    ck_assert_int_eq(park(self), ECANCELED);
}

static void expect_done(weft_fiber *fiber, const char *who)
{
    for (int i = 0; i < 4; i++)
        weft_yield();
    ck_assert_msg(weft_fiber_state(fiber) == WEFT_FIBER_DONE, "%s is still parked", who);
    join(fiber);
}

LAB_TEST(an_earlier_cancellation_ends_a_park_unless_shielded, 1)
{
    weft_fiber *fiber = spawn(park_cancelled, NULL);
    for (int i = 0; i < 3; i++)
        weft_yield();
    wake_with_epipe(fiber);
    expect_done(fiber, "a fiber that was cancelled before it parked");
}

static struct wait_lock lock;
static struct list queue = {&queue, &queue};

static void wait_in_queue(void *expected)
{
    wait_lock(&lock);
    ck_assert_int_eq(wait_in(&queue, &lock, &testing, &queue), *(int *)expected);
    ck_assert_msg(!lock.spin.held, "wait_in returned with the lock held");
    ck_assert_msg(list_is_empty(&queue), "wait_in returned with its waiter still in the queue");
}

LAB_TEST(a_waiter_that_gives_up_leaves_the_queue, 1)
{
    weft_fiber *fiber = spawn(wait_in_queue, &(int){ECANCELED});
    weft_yield();
    ck_assert_msg(!list_is_empty(&queue), "a fiber in wait_in is not in the queue");
    weft_cancel(fiber);
    ck_assert_msg(list_is_empty(&queue), "a cancelled fiber is still in the queue");
    expect_done(fiber, "a cancelled waiter");
}
