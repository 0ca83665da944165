/* The run loop, and park and wake. One worker always has something to run here, so nothing in this
 * file steals or sleeps. */
#include "../src/scheduler.h"

#include <fibers.h>
#include <weft/internal/waiters.h>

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
    ck_assert_msg(runtime.holds == 0, "weft_run returned with fibers that were never buried");
    ck_assert_msg(!runtime.workers[0].running, "a worker between fibers must have none running");
}

static int polls, arms, arm_result;

static void count_poll(struct worker *worker, bool wait)
{
    (void)worker;
    ck_assert_msg(!wait, "a worker with a fiber to run polled with `wait` set");
    polls++;
}

static void ignore_interrupt(struct worker *worker)
{
    (void)worker;
}

static int count_arm(struct worker *worker, weft_fiber *fiber)
{
    (void)worker, (void)fiber;
    arms++;
    return arm_result;
}

static const struct backend counting = {count_poll, ignore_interrupt, count_arm, NULL};

LAB_TEST(a_busy_worker_still_polls, 1)
{
    runtime_set_backend(&counting);
    for (int i = 0; i < 10 * POLL_INTERVAL; i++)
        weft_yield();
    ck_assert_msg(polls >= 8 && polls <= 12, "expected about 10 polls in %d switches, but got %d",
                  10 * POLL_INTERVAL, polls);
    int before = polls;
    this_worker()->until_poll = 0;
    weft_yield();
    ck_assert_msg(polls > before, "expected a poll at once when until_poll was set to 0");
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

LAB_TEST(a_busy_worker_still_reads_its_inbox, 1)
{
    on_another_thread(post_fiber, "i");
    weft_yield();
    weft_yield();
    ck_assert_msg(*marked_steps(), "a fiber in the inbox had not run after two yields");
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
    ck_assert_msg(!plain->movable && migratable->movable,
                  "once it has run, a fiber must be movable only if it is migratable");
    weft_detach(plain);
    weft_detach(migratable);
}

/* Parks with the deadline given, without the functions of park.c. */
static void park_by_hand(void *deadline)
{
    weft_fiber *self = weft_self();
    self->deadline = *(weft_time *)deadline;
    self->state = WEFT_FIBER_PARKED;
    switch_to_worker(self);
    mark_step('w');
}

LAB_TEST(a_parked_fiber_is_not_queued_and_its_deadline_is_armed, 1)
{
    runtime_set_backend(&counting);
    weft_time deadlines[] = {WEFT_FOREVER, WEFT_FOREVER - 1};
    for (int i = 0; i < COUNT(deadlines); i++) {
        weft_fiber *fiber = spawn(park_by_hand, &deadlines[i]);
        weft_yield();
        weft_yield();
        ck_assert_msg((int)strlen(marked_steps()) == i, "a parked fiber ran without a wake");
        ck_assert_msg(arms == i, "expected %d calls of the backend's arm, but got %d", i, arms);
        fiber->state = WEFT_FIBER_READY;
        send_home(fiber);
        weft_detach(fiber);
        weft_yield();
    }
}

LAB_TEST(a_deadline_that_cannot_be_armed_fails_the_wait, 1)
{
    runtime_set_backend(&counting);
    arm_result = ENOMEM;
    weft_fiber *self = weft_self();
    self->deadline = WEFT_FOREVER - 1;
    park_begin(self, "test", NULL);
    ck_assert_int_eq(park(self), ENOMEM);
}

static void *wake_with_epipe(void *fiber)
{
    ck_assert_msg(fiber_wake(fiber, EPIPE), "a fiber could not be woken after its park_begin");
    return NULL;
}

static void be_woken_on_the_stack(void *from_outside)
{
    weft_fiber *self = weft_self();
    struct worker *worker = this_worker();
    park_begin(self, "test", NULL);
    if (*(bool *)from_outside)
        on_another_thread(wake_with_epipe, self);
    else
        wake_with_epipe(self);
    ck_assert_msg(list_is_empty(&worker->shared),
                  "a woken fiber can be stolen while it is still on its stack");
    ck_assert_int_eq(park(self), EPIPE);
    ck_assert_msg(worker->inbox_count == 0, "park returned with its fiber still in the inbox");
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
    park_begin(self, "test", NULL);
    weft_cancel(self);
    ck_assert_msg(park(self) == EPIPE, "a cancellation ended a shielded wait");
    weft_scope_end(shield);
    park_begin(self, "test", NULL);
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

static struct spinlock lock;
static struct list queue = {&queue, &queue};

static void wait_in_queue(void *expected)
{
    struct waiter waiter;
    spin_lock(&lock);
    ck_assert_int_eq(wait_in(&queue, &lock, &waiter, weft_self(), "test"), *(int *)expected);
    ck_assert_msg(!lock.held, "wait_in returned with the lock held");
    ck_assert_msg(list_is_empty(&queue), "wait_in returned with its waiter still in the queue");
}

LAB_TEST(a_waiter_that_gives_up_leaves_the_queue, 1)
{
    weft_fiber *fiber = spawn(wait_in_queue, &(int){ECANCELED});
    weft_yield();
    ck_assert_msg(!list_is_empty(&queue), "a fiber in wait_in is not in the queue");
    weft_cancel(fiber);
    expect_done(fiber, "a cancelled waiter");
}
