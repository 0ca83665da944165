#include <harness.h>

TEST(example_raw_ucontext)
{
    /* The sanitizers are not told of its switches, and may warn of that. */
    struct outcome run = run_command("$TEST_BUILD/stage1/raw_ucontext");
    assert_contains(run.output, "ping 1\npong 1\nping 2\npong 2\nping 3\npong 3\nback in main\n");
    ck_assert_int_eq(run.status, 0);
}

TEST(example_nested)
{
    ck_assert_str_eq(run_command("$TEST_BUILD/stage1/nested").output,
                     "outer: starts\ninner: first turn\nouter: yields\nmain: in between\n"
                     "inner: second turn\nouter: ends\n");
}

TEST(example_hanoi)
{
    ck_assert_str_eq(run_command("$TEST_BUILD/stage1/hanoi").output,
                     "disc 1: A to B\ndisc 2: A to C\ndisc 1: B to C\ndisc 3: A to B\n"
                     "disc 1: C to A\ndisc 2: C to B\ndisc 1: A to B\n");
}

TEST(example_selfcheck)
{
    struct outcome run = run_command("$TEST_BUILD/stage1/selfcheck");
    ck_assert_msg(run.status == 0, "%s", run.output);
}
