/* The end of a group and of a run. */
#include <scenario.h>
#include <weft/group.h>

static atomic_int ended;

static void end(void *arg)
{
    (void)arg;
    ended++;
}

static void spawn_and_end(void *arg)
{
    weft_detach(spawn(end, NULL));
    end(arg);
}

static void start_a_family(void)
{
    weft_detach(spawn(spawn_and_end, NULL));
    weft_detach(spawn_on(1, spawn_and_end, NULL));
}

TEST(run_ends_only_after_its_last_fiber_and_can_start_again)
{
    run_on_fibers(3, start_a_family);
    ck_assert_int_eq(ended, 4);
    run_on_fibers(2, start_a_family);
    ck_assert_int_eq(ended, 8);
}

static pthread_t outsider;
static bool spawned;

static void *spawn_from_outside(void *arg)
{
    spawned = weft_spawn_with(end, NULL, &(struct weft_fiber_options){.detached = true});
    ck_assert(spawned || errno == ESRCH);
    return arg;
}

static void start_outsider(void)
{
    outsider = start_thread(spawn_from_outside, NULL);
}

TEST(spawn_from_outside_either_runs_or_is_refused)
{
    run_on_fibers(2, start_outsider);
    int ended_in_the_run = ended;
    pthread_join(outsider, NULL);
    ck_assert_int_eq(ended_in_the_run, spawned);
}

static weft_fiber *sleeper;

static void park_and_end(void *arg)
{
    ck_assert_int_eq(weft_park(), 0);
    end(arg);
}

static void *wake_sleeper(void *arg)
{
    weft_wake(sleeper);
    return arg;
}

static void leave_a_sleeper(void)
{
    sleeper = spawn_on(1, park_and_end, NULL);
    outsider = start_thread(wake_sleeper, NULL);
}

/* The run may end while the waker is still inside weft_wake. */
TEST(wake_from_outside_ends_the_run)
{
    run_on_fibers(2, leave_a_sleeper);
    ck_assert_int_eq(ended, 1);
    pthread_join(outsider, NULL);
    join(sleeper);
}

static void wait_for_cancel(void *arg)
{
    assert_fails(weft_park(), ECANCELED);
    end(arg);
}

static void add_a_sibling(void *group)
{
    if (weft_group_spawn(group, wait_for_cancel, NULL, NULL) < 0) {
        ck_assert_int_eq(errno, ECANCELED);
        end(NULL);
    }
    wait_for_cancel(NULL);
}

FIBER_TEST(group_cancel_reaches_a_child_that_is_just_starting, 2)
{
    weft_group *group = weft_group_open();
    struct weft_fiber_options far = {.pinned = true, .worker = 1};
    ck_assert_int_eq(weft_group_spawn(group, add_a_sibling, group, &far), 0);
    weft_group_cancel(group);
    ck_assert_int_eq(weft_group_close(group), 0);
    ck_assert_int_eq(ended, 2);
}
