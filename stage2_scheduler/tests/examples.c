#include <harness.h>

TEST(example_raw_round_robin)
{
    assert_contains(run_command("$TEST_BUILD/stage2/raw_round_robin").output,
                    "task 1, turn 1\ntask 2, turn 1\ntask 3, turn 1\n"
                    "task 2, turn 2\ntask 3, turn 2\ntask 3, turn 3\n");
}

TEST(example_ten_fibers)
{
    struct outcome run = run_command("$TEST_BUILD/stage2/ten_fibers");
    ck_assert_int_eq(run.status, 0);
    for (int i = 0; i < 30; i++) {
        char line[64];
        snprintf(line, sizeof line, "fiber %d, turn %d, on worker ", 2 + i / 3, 1 + i % 3);
        assert_contains(run.output, line);
    }
}

TEST(example_imbalance)
{
    struct outcome run = run_command("$TEST_BUILD/stage2/imbalance");
    assert_contains(run.output, "default    worker 0 ran 200 slices, worker 1 ran   0");
    assert_contains(run.output, "migratable worker 0 ran");
}

TEST(example_search)
{
    ck_assert_str_eq(run_command("$TEST_BUILD/stage2/search").output, "8128 is perfect\n");
}

TEST(example_scheduler_selfcheck)
{
    struct outcome run = run_command("$TEST_BUILD/stage2/selfcheck");
    ck_assert_msg(run.status == 0, "%s", run.output);
}
