/* One worker running ready fibers, and the start and end of a run. */
#include <fibers.h>
#include <pthread.h>
#include <sys/resource.h>
#include <weft/coro.h>
#include <weft/generator.h>
#include <weft/scope.h>

static void three_turns(void *mark)
{
    for (int i = 0; i < 3; i++) {
        mark_step(*(char *)mark);
        weft_yield();
    }
}

static void spawn_three(void)
{
    weft_detach(spawn(three_turns, "a"));
    weft_detach(spawn_on(0, three_turns, "b"));
    weft_detach(spawn_migratable(three_turns, "c"));
    mark_step('.');
}

TEST(fibers_take_turns_in_order_and_outlast_the_first)
{
    run_on_fibers(1, spawn_three);
    ck_assert_str_eq(marked_steps(), ".abcabcabc");
}

TEST(run_can_be_repeated_with_other_worker_counts)
{
    for (int workers = 0; workers <= 8; workers++)
        run_on_fibers(workers, spawn_three);
    ck_assert_int_eq(strlen(marked_steps()), 90);
    ck_assert_int_eq(weft_worker_count(), 0);
    ck_assert_int_eq(weft_worker_index(), -1);
}

static pthread_t caller;

static void check_thread(void)
{
    ck_assert(pthread_equal(pthread_self(), caller));
    ck_assert_int_eq(weft_worker_index(), 0);
    ck_assert_int_eq(weft_worker_count(), 3);
    assert_fails(weft_run(1, three_turns, "x"), EBUSY);
}

TEST(calling_thread_is_worker_zero)
{
    caller = pthread_self();
    run_on_fibers(3, check_thread);
}

TEST(run_and_spawn_refuse_bad_arguments)
{
    assert_fails(weft_run(-1, three_turns, "x"), EINVAL);
    assert_fails(weft_run(WEFT_WORKERS_MAX + 1, three_turns, "x"), EINVAL);
    assert_fails(weft_run(1, NULL, NULL), EINVAL);
    ck_assert_ptr_null(weft_spawn(three_turns, "x"));
    ck_assert_int_eq(errno, ESRCH);
}

FIBER_TEST(spawn_refuses_bad_options, 2)
{
    static const struct weft_fiber_options bad[] = {
        {.pinned = true, .worker = 2},
        {.pinned = true, .worker = -1},
        {.pinned = true, .migratable = true},
        {.stack_size = WEFT_STACK_MAX + 1},
    };
    for (int i = 0; i < COUNT(bad); i++) {
        ck_assert_ptr_null(weft_spawn_with(three_turns, "x", &bad[i]));
        ck_assert_int_eq(errno, EINVAL);
    }
}

static void keep_errno(void *value)
{
    ck_assert_int_eq(errno, 0);
    errno = *(int *)value;
    weft_yield();
    ck_assert_msg(errno == *(int *)value, "expected errno to be %d after a yield, but it is %d",
                  *(int *)value, errno);
}

FIBER_TEST(each_fiber_has_its_own_errno, 1)
{
    static int values[] = {EPIPE, ENOENT};
    weft_detach(spawn(keep_errno, &values[0]));
    weft_detach(spawn(keep_errno, &values[1]));
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

FIBER_TEST(spent_budget_makes_a_busy_fiber_yield, 1)
{
    bool ran = false;
    weft_detach(spawn(set_flag, &ran));
    for (int calls = 0; calls < 1000; calls++)
        ck_assert_int_eq(weft_check(), 0);
    ck_assert(ran);
}

FIBER_TEST(names_are_copied_cut_and_cleaned, 1)
{
    ck_assert_str_eq(weft_fiber_name(weft_self()), "main");
    weft_set_name("line\nbreak, and longer than the limit");
    ck_assert_str_eq(weft_fiber_name(weft_self()), "line?break, and longer than the");
}

static void yield_between_values(weft_generator *self, void *arg)
{
    (void)arg;
    for (char c = '1'; c <= '2'; c++) {
        weft_yield();
        weft_generator_emit(self, &c);
    }
}

FIBER_TEST(yield_inside_a_generator_suspends_the_whole_fiber, 1)
{
    weft_detach(spawn(three_turns, "x"));
    weft_generator *digits = weft_generator_create(yield_between_values, NULL, 1, 0);
    for (char c; weft_generator_next(digits, &c);)
        mark_step(c);
    weft_generator_destroy(digits);
    ck_assert_str_eq(marked_steps(), "x1x2");
}

/* With no other fiber ready, each yield is a switch from the fiber to itself. */
FIBER_TEST(a_lone_fiber_may_yield_inside_a_generator, 1)
{
    weft_generator *digits = weft_generator_create(yield_between_values, NULL, 1, 0);
    for (char c; weft_generator_next(digits, &c); weft_yield()) {
        ck_assert_int_eq(weft_coro_state(weft_coro_self()), WEFT_CORO_RUNNING);
        mark_step(c);
    }
    weft_generator_destroy(digits);
    ck_assert_str_eq(marked_steps(), "12");
}

static void count(void *counter)
{
    ++*(int *)counter;
}

FIBER_TEST(spawn_fails_without_memory_and_the_rest_go_on, 1)
{
    if (test_is_instrumented())
        skip_test("the tools need more address space than the limit leaves");
    int spawned = 0, ran = 0;
    struct weft_fiber_options detached = {.detached = true};
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){256 << 20, 256 << 20}), 0);
    while (weft_spawn_with(count, &ran, &detached))
        spawned++;
    ck_assert_int_eq(errno, ENOMEM);
    weft_yield();
    ck_assert_int_gt(ran, 100);
    ck_assert_int_eq(ran, spawned);
    weft_detach(spawn(count, &(int){0}));
    weft_yield();
}

TEST(run_fails_cleanly_without_room_for_its_threads)
{
    if (test_is_instrumented())
        skip_test("the tools need more address space than the limit leaves");
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){128 << 20, 128 << 20}), 0);
    assert_fails(weft_run(WEFT_WORKERS_MAX, three_turns, "x"), EAGAIN);
    ck_assert_str_eq(marked_steps(), "");
    ck_assert_int_eq(weft_run(1, three_turns, "x"), 0);
}

static void yield_off_a_fiber(void)
{
    weft_yield();
}

TEST(waiting_outside_a_fiber_names_the_rule)
{
    assert_panics(yield_off_a_fiber, "weft_yield must be called on a fiber");
}
