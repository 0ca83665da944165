#include <fibers.h>
#include <signal.h>
#include <weft/inspect.h>

/* The examples are broken on purpose, which the sanitizers would hold against them. */
TEST(overflow_names_the_fiber_and_the_cure)
{
    if (test_is_instrumented())
        skip_test("the tool would report the crash itself");
    struct outcome run = run_command("$TEST_BUILD/stage2/bug_overflow");
    ck_assert_int_eq(run.status, 128 + SIGSEGV);
    assert_contains(run.output, "\"parser\": stack overflow: it needs more than 128 KiB");
    assert_contains(run.output, "depth_of at ");
    assert_contains(run.output, "spawned by start at ");
    assert_contains(run.output, ".stack_size");

    run = run_command("$TEST_BUILD/stage2/bug_overflow array");
    ck_assert_int_eq(run.status, 128 + SIGSEGV);
    assert_contains(run.output, "\"copier\": stack overflow");
}

TEST(crash_has_function_names_without_addr2line)
{
    if (test_is_instrumented())
        skip_test("the tool would report the crash itself");
    struct outcome run = run_command("PATH=/nowhere $TEST_BUILD/stage2/bug_crash");
    ck_assert_int_eq(run.status, 128 + SIGSEGV);
    assert_contains(run.output, "\"greeter\": crashed with SIGSEGV at address 0x0\n    greet at ");
    assert_contains(run.output, "bug_crash+0x");

    run = run_command("WEFT_REPORTS=0 $TEST_BUILD/stage2/bug_crash");
    ck_assert_int_eq(run.status, 128 + SIGSEGV);
    ck_assert_ptr_null(strstr(run.output, "weft:"));
}

static void leave_with_7(int number)
{
    (void)number;
    _exit(7);
}

static void raise_bus_error(void *arg)
{
    (void)arg;
    raise(SIGBUS);
}

static void crash_under_a_handler(void)
{
    signal(SIGBUS, leave_with_7);
    weft_run(1, raise_bus_error, NULL);
}

TEST(earlier_handler_runs_after_the_report)
{
    struct outcome run = run_function(crash_under_a_handler);
    ck_assert_int_eq(run.status, 7);
    assert_contains(run.output, "\"main\": got SIGBUS");
}

static void take_sigill(void *arg)
{
    (void)arg;
    signal(SIGILL, leave_with_7);
}

TEST(run_leaves_the_handlers_as_the_program_set_them)
{
    signal(SIGFPE, SIG_DFL);
    signal(SIGBUS, leave_with_7);
    ck_assert_int_eq(weft_run(1, take_sigill, NULL), 0);
    ck_assert(signal(SIGFPE, SIG_DFL) == SIG_DFL);
    ck_assert(signal(SIGBUS, SIG_DFL) == leave_with_7);
    ck_assert(signal(SIGILL, SIG_DFL) == leave_with_7);
}

static void use_stack(void *size)
{
    volatile char array[(size_t)size];
    for (size_t i = 0; i < sizeof array; i++)
        array[i] = 1;
}

static size_t peak_after_using(size_t size)
{
    weft_fiber *fiber = spawn(use_stack, (void *)size);
    while (weft_fiber_state(fiber) != WEFT_FIBER_DONE)
        weft_yield();
    size_t peak = weft_stack_peak(fiber);
    join(fiber);
    return peak;
}

static void compare_peaks(void)
{
    ck_assert_uint_ge(peak_after_using(100000), 100000);
    size_t on_the_same_stack = peak_after_using(20000);
    ck_assert_uint_ge(on_the_same_stack, 20000);
    ck_assert_uint_le(on_the_same_stack, 30000 + getpagesize());
}

TEST(stack_peak_is_each_fibers_own)
{
    setenv("WEFT_STACK_PEAK", "1", true);
    run_on_fibers(1, compare_peaks);
}
