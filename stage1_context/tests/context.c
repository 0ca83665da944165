/* The bare switch, on a stack that the test provides. */
#include <execinfo.h>
#include <fenv.h>
#include <harness.h>
#include <weft/coro.h>
#include <weft/internal/context.h>

static _Alignas(16) char stack[64 * 1024];
static struct context home, away;
static volatile uintptr_t local_address;

static void note_stack(void)
{
    _Alignas(16) char local[16];
    local_address = (uintptr_t)local;
    context_switch(&away, &home);
}

TEST(context_starts_on_its_stack_aligned)
{
    if (test_is_instrumented())
        skip_test("the tools must be told of a switch, and this test makes a bare one");
    for (size_t odd = 0; odd < 16; odd++) {
        context_make(&away, stack, sizeof stack - odd, note_stack);
        ck_assert_int_eq(context_switch(&home, &away), 0);
        ck_assert_msg(local_address - (uintptr_t)stack < sizeof stack, "it ran on another stack");
        ck_assert_msg(local_address % 16 == 0, "a 16-byte local is misaligned");
    }
}

static void round_upward(void *inherited)
{
    *(int *)inherited = fegetround();
    fesetround(FE_UPWARD);
    weft_coro_yield();
    ck_assert_int_eq(fegetround(), FE_UPWARD);
}

TEST(rounding_mode_is_inherited_and_then_private)
{
    int inherited = -1;
    fesetround(FE_TOWARDZERO);
    weft_coro *coro = weft_coro_create(round_upward, &inherited, 0);
    fesetround(FE_DOWNWARD);
    weft_coro_resume(coro);
    ck_assert_int_eq(inherited, FE_TOWARDZERO);
    ck_assert_int_eq(fegetround(), FE_DOWNWARD);
    weft_coro_resume(coro);
    weft_coro_destroy(coro);
}

/* On x86-64 fegetround reads only the x87 word, and arithmetic on doubles obeys only MXCSR. */
static __attribute__((noinline)) double third(void)
{
    volatile double one = 1, three = 3, result = one / three;
    return result;
}

static void divide_twice(void *results)
{
    ((double *)results)[0] = third();
    weft_coro_yield();
    ((double *)results)[1] = third();
}

TEST(arithmetic_rounds_in_each_coroutines_own_mode)
{
    if (test_is_instrumented())
        skip_test("Valgrind always rounds to nearest");
    double inside[2];
    fesetround(FE_UPWARD);
    weft_coro *coro = weft_coro_create(divide_twice, inside, 0);
    fesetround(FE_DOWNWARD);
    double down = third();
    weft_coro_resume(coro);
    ck_assert_msg(inside[0] > down, "the coroutine did not start with its creator's mode");
    ck_assert_msg(third() == down, "the coroutine's mode came back with the yield");
    weft_coro_resume(coro);
    ck_assert_msg(inside[1] == inside[0], "the coroutine lost its mode while it was suspended");
    weft_coro_destroy(coro);
}

static void count_frames(void *depth)
{
    void *frames[64];
    *(int *)depth = backtrace(frames, COUNT(frames));
}

TEST(backtrace_stops_at_the_first_frame)
{
    int depth = 0;
    weft_coro *coro = weft_coro_create(count_frames, &depth, 0);
    weft_coro_resume(coro);
    weft_coro_destroy(coro);
    ck_assert_int_ge(depth, 2);
    ck_assert_int_le(depth, 5);
}
