/* Park and wake, and join, on one worker. */
#include <fibers.h>
#include <weft/internal/wait.h>

static const struct wait_kind testing = {.name = "test"};

static void park_once(void *reason)
{
    wait_begin(weft_self(), &testing, NULL);
    *(int *)reason = park(weft_self());
}

FIBER_TEST(parked_fiber_runs_only_after_a_wake, 1)
{
    int reason = -1;
    weft_fiber *fiber = spawn(park_once, &reason);
    ck_assert_int_eq(weft_fiber_state(fiber), WEFT_FIBER_READY);
    ck_assert_int_eq(weft_fiber_state(weft_self()), WEFT_FIBER_RUNNING);
    for (int i = 0; i < 3; i++)
        weft_yield();
    ck_assert_int_eq(weft_fiber_state(fiber), WEFT_FIBER_PARKED);

    fiber_wake(fiber, EPIPE);
    ck_assert_int_eq(weft_fiber_state(fiber), WEFT_FIBER_READY);
    fiber_wake(fiber, EBADF); /* the second waker loses */
    weft_yield();
    ck_assert_int_eq(weft_fiber_state(fiber), WEFT_FIBER_DONE);
    ck_assert_int_eq(reason, EPIPE);
    join(fiber);
}

FIBER_TEST(wake_before_the_switch_is_not_lost, 1)
{
    weft_fiber *self = weft_self();
    fiber_wake(self, 0); /* it is running, so this does nothing */
    wait_begin(self, &testing, NULL);
    fiber_wake(self, EINTR);
    ck_assert_int_eq(park(self), EINTR);
}

static void park_twice(void *arg)
{
    (void)arg;
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(weft_park(), 0);
        mark_step('w');
    }
}

FIBER_TEST(early_wakes_are_kept_and_count_as_one, 1)
{
    weft_fiber *fiber = spawn(park_twice, NULL);
    weft_wake(fiber);
    weft_wake(fiber);
    until_parked(fiber);
    ck_assert_str_eq(marked_steps(), "w");
    weft_wake(fiber);
    join(fiber);
    ck_assert_str_eq(marked_steps(), "ww");
}

static void join_other(void *other)
{
    join(other);
    mark_step('j');
}

FIBER_TEST(join_waits_and_a_stray_wake_does_not_end_it, 1)
{
    weft_fiber *parker = spawn(park_twice, NULL), *joiner = spawn(join_other, parker);
    until_parked(joiner);
    weft_wake(joiner);
    weft_wake(parker);
    weft_yield();
    weft_wake(parker);
    join(joiner);
    ck_assert_str_eq(marked_steps(), "wwj");
}

static void nothing(void *arg)
{
    (void)arg;
}

static weft_fiber *left_over[2];

static void leave_fibers(void)
{
    left_over[0] = spawn(nothing, NULL);
    left_over[1] = spawn(nothing, NULL);
}

TEST(ended_fiber_can_be_joined_or_detached_after_the_run)
{
    run_on_fibers(1, leave_fibers);
    ck_assert_int_eq(weft_fiber_state(left_over[0]), WEFT_FIBER_DONE);
    ck_assert_int_eq(weft_join(left_over[0]), 0);
    ck_assert_int_eq(weft_detach(left_over[1]), 0);
}

static void detach_twice(void)
{
    weft_fiber *fiber = spawn(nothing, NULL);
    weft_detach(fiber);
    weft_detach(fiber);
}

static void join_itself(void *arg)
{
    (void)arg;
    weft_set_name("narcissus");
    weft_join(weft_self());
}

static void spawn_self_joiner(void)
{
    spawn(join_itself, NULL);
}

TEST(misuse_of_join_names_the_fiber_and_the_rule)
{
    assert_fiber_panics(detach_twice, "joined or detached only once");
    assert_fiber_panics(spawn_self_joiner, "fiber 2 \"narcissus\": a fiber cannot join itself");
}
