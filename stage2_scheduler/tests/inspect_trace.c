#include <fibers.h>

static char path[256];

static void trace(int workers, void (*body)(void))
{
    snprintf(path, sizeof path, "%s/trace.json", test_dir());
    setenv("WEFT_TRACE", path, true);
    run_on_fibers(workers, body);
    unsetenv("WEFT_TRACE");
}

static void park_once(void *arg)
{
    (void)arg;
    weft_set_name("<\"odd\\\xc3");
    weft_park();
}

static void be_robbed(void)
{
    weft_fiber *fiber = spawn(park_once, NULL);
    while (weft_fiber_state(fiber) != WEFT_FIBER_PARKED) /* without yielding, so it is stolen */
        continue;
    weft_wake(fiber);
    join(fiber);
}

TEST(trace_records_and_draws_a_run)
{
    trace(2, be_robbed);
    const char *json = run_command("cat %s", path).output;
    assert_contains(json, "\"cat\":\"steal\",\"ph\":\"i\",\"pid\":1,\"tid\":2,");
    assert_contains(json, "\"cat\":\"wake\",\"ph\":\"i\",\"pid\":1,\"tid\":1,");
    assert_contains(json, "\"cat\":\"poll\"");
    assert_contains(json, "\"reason\":\"wake\"},\"name\":\"<\\\"odd\\\\?\"}");
    assert_contains(json, "}\n]}\n");

    const char *svg =
        run_command("awk -f stage2_scheduler/src/inspect/timeline.awk %s", path).output;
    assert_contains(svg, ">worker 1</text>");
    assert_contains(svg, "<title>&lt;\"odd&#92;?: ");
}

static void yield_often(void)
{
    for (int i = 0; i < 270000; i++)
        weft_yield();
}

TEST(trace_keeps_the_latest_events)
{
    if (test_is_instrumented())
        skip_test("the tool makes it too slow");
    trace(1, yield_often);
    ck_assert_str_eq(run_command("grep -c '^{\"cat\"' %s", path).output, "262144\n");
    assert_contains(run_command("tail -n 2 %s", path).output, "\"reason\":\"end\"");
}

static void exit_midway(void)
{
    weft_yield();
    exit(0);
}

static void skip_leak_check(void)
{
    _exit(0);
}

static void trace_an_exit(void)
{
    atexit(skip_leak_check); /* from a fiber, LeakSanitizer cannot see the thread's own stack */
    trace(1, exit_midway);
}

TEST(trace_survives_exit)
{
    ck_assert_int_eq(run_function(trace_an_exit).status, 0);
    assert_contains(run_command("cat %s/trace.json", test_dir()).output, "\"reason\":\"yield\"");
}

TEST(unwritable_trace_is_reported)
{
    struct outcome run = run_command("WEFT_TRACE=%s/no/such $TEST_BUILD/stage2/search", test_dir());
    ck_assert_int_eq(run.status, 0);
    assert_contains(run.output, "/no/such: No such file or directory");
}
