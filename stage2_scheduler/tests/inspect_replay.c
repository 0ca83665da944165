#include <fibers.h>

#define EXPLORE "stage2_scheduler/src/inspect/explore.sh"

TEST(seed_decides_the_run)
{
    const char *command = "WEFT_SEED=%d $TEST_BUILD/stage2/ten_fibers";
    const char *first = run_command(command, 1).output;
    assert_contains(first, "fiber 11, turn 3, on worker 0");
    ck_assert_str_eq(run_command(command, 1).output, first);
    ck_assert_str_ne(run_command(command, 2).output, first);
}

static void note_worker(void *index)
{
    *(int *)index = weft_worker_index();
}

static void pin_to_worker_3(void)
{
    int index = -1;
    join(spawn_on(3, note_worker, &index));
    ck_assert_int_eq(index, 0);
}

TEST(replay_runs_pinned_fibers_on_its_one_worker)
{
    setenv("WEFT_SEED", "0", true);
    run_on_fibers(4, pin_to_worker_3);
}

/* The search must fail with `symptom`, and so must the command that it prints. */
static void assert_found(const char *example, const char *symptom)
{
    struct outcome search = run_command(EXPLORE " 200 $TEST_BUILD/stage2/%s", example);
    ck_assert_int_eq(search.status, 1);
    assert_contains(search.output, symptom);
    struct outcome replay = run_command("%s", strstr(search.output, "WEFT_SEED="));
    ck_assert_int_eq(replay.status, 1);
    assert_contains(replay.output, symptom);
}

TEST(explore_finds_the_three_races)
{
    if (test_is_instrumented())
        skip_test("the tool starts too slowly, and its thread would hide a deadlock");
    assert_found("bug_lost_update", "two deposits of 10 make 10");
    assert_found("bug_lock_order", "wait for each other in a cycle");
    assert_found("bug_check_then_act", "seats left: -");
}

TEST(explore_passes_a_correct_program)
{
    struct outcome search = run_command(EXPLORE " 3 $TEST_BUILD/stage2/ten_fibers");
    ck_assert_int_eq(search.status, 0);
    ck_assert_str_eq(search.output, "No failure in 3 seeds.\n");
}
