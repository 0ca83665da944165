/* Step 1.3: guarded stacks. */
#include <coroutines.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void fill_stack(void *size)
{
    use_stack(AS_NUMBER(size));
}

/* The experiment on overflow. One of `coros` overflows its stack, and the others are witnesses. */
static weft_coro *coros[3];
static int culprit;
static size_t stack_size;
static bool reuse;
static char *bait; /* a page of the test's own, as close below the stack as it can get */

enum { HARMLESS = 40, HARMFUL, BAIT_SEED };

/* What the witnesses keep on their stacks. */
static char *kept[COUNT(coros)];
enum { KEPT_SIZE = 512 };

static void look_for_harm(int signo)
{
    (void)signo;
    bool harm = bait && pattern_differs(bait, getpagesize(), BAIT_SEED) >= 0;
    for (int i = 0; i < COUNT(coros); i++) {
        harm |= pattern_differs(kept[i], KEPT_SIZE, i) >= 0;
        harm |=
            weft_coro_state(coros[i]) != (i == culprit ? WEFT_CORO_RUNNING : WEFT_CORO_SUSPENDED);
    }
    _exit(harm ? HARMFUL : HARMLESS);
}

static __attribute__((noinline)) long recurse(long depth)
{
    volatile char frame[200];
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = '#';
    return depth == 0 ? 0 : recurse(depth - 1) + frame[0];
}

static void keep_then_overflow(void *arg)
{
    char mine[KEPT_SIZE];
    kept[AS_NUMBER(arg)] = mine;
    fill_pattern(mine, sizeof mine, AS_NUMBER(arg));
    weft_coro_yield();
    _exit(recurse(1 << 20) == 0);
}

/* Maps the first free page below `address`. Without a guard, an overflow reaches this page or
 * another coroutine before it reaches a hole. */
static char *map_below(const char *address)
{
    size_t page = getpagesize();
    char *wanted = (char *)((uintptr_t)address / page * page);
    for (int i = 0; i < 1024; i++, wanted -= page) {
        char *got = mmap(wanted, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (got == wanted)
            return got;
        munmap(got, page);
    }
    return NULL;
}

static void overflow(void)
{
    for (int round = 0; round <= reuse; round++) {
        for (int i = 0; i < COUNT(coros); i++) {
            weft_coro_destroy(coros[i]);
            coros[i] = create(keep_then_overflow, AS_ARG(i), stack_size);
            weft_coro_resume(coros[i]);
        }
    }
    if ((bait = map_below(kept[culprit])))
        fill_pattern(bait, getpagesize(), BAIT_SEED);

    static char handler_stack[128 << 10];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = look_for_harm, .sa_flags = SA_ONSTACK},
              NULL);
    weft_coro_resume(coros[culprit]);
}

static void overflow_each_coroutine(void)
{
    static const size_t sizes[] = {0, WEFT_STACK_MIN, 50001, 1 << 20};
    if (test_is_instrumented())
        skip_test("sanitizers and Valgrind report the overflow themselves");
    for (int i = 0; i < COUNT(sizes); i++) {
        stack_size = sizes[i];
        for (culprit = 0; culprit < COUNT(coros); culprit++) {
            int status = run_function(overflow).status;
            expect(status == HARMLESS,
                   "coroutine %d of 3, with a stack size of %zu, recursed without end: expected "
                   "SIGSEGV before any other memory changed, but %s",
                   culprit + 1, stack_size,
                   status == HARMFUL ? "it wrote beyond its stack first"
                   : status > 128    ? "the process crashed while the test looked at the coroutines"
                                     : "no SIGSEGV came");
        }
    }
}

/* A coroutine recurses without end.
 * Expected: It gets SIGSEGV while the other coroutines, and the memory below its stack, are still
 * unchanged. */
TEST(overflow_is_stopped_before_it_does_harm)
{
    overflow_each_coroutine();
}

/* A coroutine that was made after others were destroyed recurses without end.
 * Expected: It too gets SIGSEGV before it changes other memory. */
TEST(later_stacks_are_guarded_too)
{
    reuse = true;
    overflow_each_coroutine();
}

static void create_without_a_guard(void)
{
    expect_null(weft_coro_create(do_nothing, NULL, 0), ENOMEM);
}

/* The kernel refuses to make a guard, as it does when a process has too many mappings.
 * Expected: weft_coro_create fails with ENOMEM and keeps nothing, or finds another way to a
 * guard. */
TEST(stack_is_never_left_without_a_guard)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOMEM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (test_is_instrumented())
        skip_test("sanitizers and Valgrind need mprotect themselves");
    /* On a system without seccomp filters these two calls fail, and the guards are made as usual.
     */
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules});
    if (weft_coro_create(do_nothing, NULL, 0))
        overflow_each_coroutine();
    else
        expect_no_leak("a weft_coro_create that gets no guard", create_without_a_guard, 200);
}

/* Coroutines ask for stack sizes that are tiny, or no multiple of a page.
 * Expected: Each can use all but 4 KiB of its size, or of WEFT_STACK_MIN. The guard does not
 * count. */
TEST(any_stack_size_works)
{
    static const size_t sizes[] = {
        1,     100,   4096,   WEFT_STACK_MIN - 1, WEFT_STACK_MIN, 16385, 20479,
        32768, 65535, 100001, (1 << 20) + 8};
    for (int i = 0; i < COUNT(sizes); i++) {
        size_t promised = sizes[i] < WEFT_STACK_MIN ? WEFT_STACK_MIN : sizes[i];
        weft_coro *coro = create(fill_stack, AS_ARG(promised), sizes[i]);
        weft_coro_resume(coro);
        expect_state("the coroutine that filled its stack", coro, WEFT_CORO_DONE);
        weft_coro_destroy(coro);
    }
}

/* Stacks of WEFT_STACK_MAX bytes and more are asked for, up to SIZE_MAX.
 * Expected: WEFT_STACK_MAX works, and every larger size fails with EINVAL. */
TEST(stack_size_has_an_upper_limit)
{
    expect_null(weft_coro_create(do_nothing, NULL, WEFT_STACK_MAX + 1), EINVAL);
    expect_null(weft_coro_create(do_nothing, NULL, ((size_t)1 << 32) + 65536), EINVAL);
    expect_null(weft_coro_create(do_nothing, NULL, SIZE_MAX - 4096), EINVAL);
    expect_null(weft_coro_create(do_nothing, NULL, SIZE_MAX), EINVAL);
    if (!test_is_instrumented())
        weft_coro_destroy(start_witness(WEFT_STACK_MAX));
}

/* Coroutines of several sizes are made and destroyed in a random order.
 * Expected: Each gets a stack that is large enough, and to destroy one does not harm the others. */
TEST(stacks_of_different_sizes_come_and_go)
{
    static const size_t sizes[] = {32 << 10, 40001, 65536, WEFT_STACK_DEFAULT, 200000};
    weft_coro *witnesses[16] = {0};
    unsigned seed = 3;
    for (int i = 0; i < scaled(200); i++) {
        size_t size = sizes[test_random(&seed, COUNT(sizes))];
        weft_coro *filler = create(fill_stack, AS_ARG(size), size);
        weft_coro **replaced = &witnesses[test_random(&seed, COUNT(witnesses))];
        weft_coro_destroy(*replaced);
        *replaced = start_witness(sizes[test_random(&seed, COUNT(sizes))]);
        weft_coro_resume(filler);
        weft_coro_destroy(filler);
        for (int j = 0; j < COUNT(witnesses); j++)
            if (witnesses[j])
                weft_coro_resume(witnesses[j]);
    }
    for (int i = 0; i < COUNT(witnesses); i++)
        weft_coro_destroy(witnesses[i]);
}

/* 200 coroutines have 512 KiB of stack each, and touch 2 KiB of it.
 * Expected: Each takes only a few pages of memory. */
TEST(untouched_pages_take_no_memory)
{
    if (test_is_instrumented())
        skip_test("sanitizers and Valgrind take memory of their own for each stack");
    weft_coro *many[200];
    long before = usage_now().resident;
    for (int i = 0; i < COUNT(many); i++)
        many[i] = start_witness(512 << 10);
    long each = (usage_now().resident - before) / COUNT(many), limit = 32768 + 4 * getpagesize();
    expect(each <= limit, "expected at most %ld KiB of memory for each coroutine, but saw %ld KiB",
           limit >> 10, each >> 10);
    for (int i = 0; i < COUNT(many); i++)
        weft_coro_destroy(many[i]);
}

/* 4,000 coroutines exist at once, and are then destroyed.
 * Expected: Most of their memory and of their mappings goes back to the kernel. */
TEST(memory_goes_back_after_a_burst)
{
    if (test_is_instrumented())
        skip_test("sanitizers and Valgrind take memory of their own for each stack");
    static weft_coro *many[4000];
    struct usage before = usage_now();
    for (int i = 0; i < COUNT(many); i++)
        many[i] = start_witness(0);
    struct usage peak = usage_now();
    for (int i = 0; i < COUNT(many); i++)
        weft_coro_destroy(many[i]);
    struct usage after = usage_now();

    long taken = (peak.mapped - before.mapped) >> 10, left = (after.mapped - before.mapped) >> 10;
    expect(left < taken / 2,
           "the coroutines mapped %ld KiB: expected that less than half stays "
           "mapped, but %ld KiB did",
           taken, left);
    taken = (peak.resident - before.resident) >> 10;
    left = (after.resident - before.resident) >> 10;
    expect(left < taken * 3 / 4,
           "the coroutines took %ld KiB of memory: expected that much of it "
           "goes back, but %ld KiB stayed",
           taken, left);
}

static void make_a_batch(void)
{
    weft_coro *batch[4];
    for (int i = 0; i < COUNT(batch); i++)
        batch[i] = create(do_nothing, NULL, stack_size);
    for (int i = 0; i < COUNT(batch); i++)
        weft_coro_destroy(batch[i]);
}

/* Coroutines of usual and unusual sizes are made and destroyed again and again.
 * Expected: No page stays mapped, not even a guard. */
TEST(destroy_unmaps_the_whole_stack)
{
    static const size_t sizes[] = {0, 1, 50001};
    for (int i = 0; i < COUNT(sizes); i++) {
        char what[100];
        stack_size = sizes[i];
        snprintf(what, sizeof what, "making and destroying 4 stacks of size %zu", stack_size);
        expect_no_leak(what, make_a_batch, 200);
    }
}

/* examples/bug_deep.c is run.
 * Expected: It dies of SIGSEGV. */
TEST(example_bug_deep_works)
{
    if (test_is_instrumented())
        skip_test("sanitizers and Valgrind report the overflow themselves");
    expect_equal("the exit status", run_command("exec \"$TEST_BUILD\"/stage1/bug_deep").status,
                 128 + SIGSEGV);
}
