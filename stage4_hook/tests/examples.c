#include <harness.h>

static const char *output_of(const char *command)
{
    struct outcome run = run_command("cd $TEST_BUILD/stage4 && ./%s", command);
    ck_assert_msg(run.status == 0, "%s gave %d: %s", command, run.status, run.output);
    return run.output;
}

TEST(hooks_reach_another_library_from_the_shared_library)
{
    ck_assert_str_eq(output_of("foreign/shared_host foreign/libblocker.so"), "");
}

TEST(hooks_that_are_not_in_force_say_so_once)
{
    const char *output = output_of("foreign/indirect");
    assert_contains(output, "weft: the hooks are not in force");
    assert_contains(output, "-lweft, before any -lc");
    ck_assert_ptr_null(strstr(output + 1, "weft: the hooks"));
}

TEST(hooks_reach_another_library_from_the_archive)
{
    if (test_is_instrumented())
        skip_test("a sanitizer defines the same names in the program");
    ck_assert_str_eq(output_of("foreign/static_host foreign/libblocker.so"), "");
}

TEST(example_raw_hook)
{
    ck_assert_str_eq(output_of("raw_hook"), "reader: calls read\n"
                                            "  hook: read would block, so switch\n"
                                            "writer: calls write\n"
                                            "reader: got \"hello\"\n");
}

TEST(example_sum_or_longest)
{
    const char *output = output_of("sum_or_longest");
    assert_contains(output, "hooks off:   1 waiting at once");
    const char *on = strstr(output, "hooks on: ");
    ck_assert_ptr_nonnull(on);
    ck_assert_int_ge(strtol(on + strlen("hooks on: "), NULL, 10), 50); /* at least the sleepers */
}

TEST(example_pitfall_migration)
{
    const char *output = output_of("pitfall_migration");
    assert_contains(output, "thread-local: wrote 42, read back 0");
    assert_contains(output, "errno afresh: Bad file descriptor");
    assert_contains(output, "errno cached: Success");
}

TEST(example_pitfall_mutex)
{
    const char *output = output_of("pitfall_mutex");
    assert_contains(output, "libc's lock: the second fiber gave up");
    assert_contains(output, "hooked lock: the second fiber got it");
}

TEST(example_pitfall_disk)
{
    const char *output = output_of("pitfall_disk");
    assert_contains(output, "on the worker: the other fiber had 0 turns");
    ck_assert_ptr_null(strstr(output, "offloaded: the other fiber had 0 turns"));
}
