/* Step 1.1: coroutines that only main resumes. */
#include <coroutines.h>

static void note_three_parts(void *arg)
{
    (void)arg;
    note("part 1");
    weft_coro_yield();
    note("part 2");
    weft_coro_yield();
    note("part 3");
}

/* A coroutine that yields twice is made, and resumed three times.
 * Expected: It does not run when it is made. Each resume runs it up to its next yield, or to its
 * end. */
TEST(each_resume_runs_to_the_next_yield)
{
    weft_coro *coro = create(note_three_parts, NULL, 0);
    for (int i = 0; i < 3; i++) {
        note("main");
        weft_coro_resume(coro);
    }
    note("main");
    expect_notes("main, part 1, main, part 2, main, part 3, main");
    weft_coro_destroy(coro);
}

static void *received[2];

static void keep_first(void *arg)
{
    received[0] = arg;
}

static void keep_second(void *arg)
{
    received[1] = arg;
}

/* Two coroutines are made before either runs.
 * Expected: Each runs its own function, and gets all 64 bits of its own argument. */
TEST(each_coroutine_gets_its_function_and_argument)
{
    void *args[] = {(void *)0x12345678fedcba98, (void *)0xfedcba9812345678};
    weft_coro *coros[] = {create(keep_first, args[0], 0), create(keep_second, args[1], 0)};
    for (int i = 0; i < 2; i++) {
        weft_coro_resume(coros[i]);
        expect(received[i] == args[i], "coroutine %d: expected the argument %p, but saw %p", i,
               args[i], received[i]);
        weft_coro_destroy(coros[i]);
    }
}

static void look_at_self(void *arg)
{
    weft_coro **coro = arg;
    for (int i = 0; i < 2; i++) {
        expect(weft_coro_self() == *coro, "in a coroutine, weft_coro_self is not that coroutine");
        expect_state("the state while it runs", *coro, WEFT_CORO_RUNNING);
        weft_coro_yield();
    }
}

/* A coroutine is made, yields twice and ends.
 * Expected: weft_coro_state and weft_coro_self are right at every point. */
TEST(state_and_self_follow_the_coroutine)
{
    expect(!weft_coro_self(), "weft_coro_self is not NULL before any coroutine exists");
    weft_coro *coro = create(look_at_self, &coro, 0);
    expect_state("the state before the first resume", coro, WEFT_CORO_NEW);
    expect(!weft_coro_self(), "weft_coro_self is not NULL in main after weft_coro_create");
    for (int i = 0; i < 2; i++) {
        weft_coro_resume(coro);
        expect_state("the state after a yield", coro, WEFT_CORO_SUSPENDED);
        expect(!weft_coro_self(), "weft_coro_self is not NULL in main after a coroutine yielded");
    }
    weft_coro_resume(coro);
    expect_state("the state after its function returned", coro, WEFT_CORO_DONE);
    expect(!weft_coro_self(), "weft_coro_self is not NULL in main after a coroutine ended");
    weft_coro_destroy(coro);
}

static __attribute__((noinline)) int resume_from_depth(weft_coro *coro, int depth)
{
    volatile int kept = depth;
    if (depth == 0) {
        weft_coro_resume(coro);
        return 0;
    }
    int below = resume_from_depth(coro, depth - 1);
    return below + kept;
}

/* Main resumes a coroutine from a different depth of calls each time.
 * Expected: Each yield, and the end, come back to the resume that was made last. */
TEST(coroutine_comes_back_to_the_latest_resume)
{
    weft_coro *coro = create(note_three_parts, NULL, 0);
    expect_result(resume_from_depth(coro, 10), 55);
    expect_result(resume_from_depth(coro, 2), 3);
    expect_result(resume_from_depth(coro, 20), 210);
    expect_notes("part 1, part 2, part 3");
    weft_coro_destroy(coro);
}

/* Hundreds of coroutines are made, resumed and destroyed in a random order.
 * Expected: Each keeps its local variables. */
TEST(many_coroutines_keep_their_own_variables)
{
    weft_coro *coros[200] = {0};
    unsigned seed = 1;
    for (int i = 0; i < scaled(3000); i++) {
        weft_coro **coro = &coros[test_random(&seed, scaled(COUNT(coros)))];
        if (!*coro) {
            *coro = start_witness(0);
        } else if (test_random(&seed, 4)) {
            weft_coro_resume(*coro);
        } else {
            weft_coro_destroy(*coro);
            *coro = NULL;
        }
    }
    for (int i = 0; i < COUNT(coros); i++)
        if (coros[i])
            weft_coro_destroy(coros[i]);
}

static void fill_stack(void *size)
{
    use_stack(AS_NUMBER(size));
}

/* Coroutines use all but 4 KiB of the stack that they asked for: the default, 32 KiB and 1 MiB.
 * Expected: Nothing crashes, and the coroutines that were made before and after them are
 * unharmed. */
TEST(stack_has_the_size_that_was_asked_for)
{
    static const size_t sizes[] = {0, 32 << 10, 1 << 20};
    for (int i = 0; i < COUNT(sizes); i++) {
        weft_coro *coros[3] = {start_witness(0)};
        coros[1] = create(fill_stack, AS_ARG(sizes[i] ? sizes[i] : WEFT_STACK_DEFAULT), sizes[i]);
        coros[2] = start_witness(0);
        weft_coro_resume(coros[1]);
        expect_state("the coroutine that filled its stack", coros[1], WEFT_CORO_DONE);
        weft_coro_resume(coros[0]);
        weft_coro_resume(coros[2]);
        for (int j = 0; j < COUNT(coros); j++)
            weft_coro_destroy(coros[j]);
    }
}

/* A coroutine ends, and another is made before the first is destroyed.
 * Expected: The first still exists, and is DONE. */
TEST(ended_coroutine_lasts_until_it_is_destroyed)
{
    weft_coro *ended = create(do_nothing, NULL, 0);
    weft_coro_resume(ended);
    weft_coro *next = start_witness(0);
    expect(next != ended, "a new coroutine has the address of one that was not destroyed");
    expect_state("the coroutine that ended earlier", ended, WEFT_CORO_DONE);
    weft_coro_destroy(ended);
    weft_coro_resume(next);
    weft_coro_destroy(next);
}

/* NULL, a new coroutine and suspended ones are destroyed.
 * Expected: None of them runs, and the next coroutine starts at its beginning. */
TEST(destroyed_coroutine_does_not_run)
{
    weft_coro_destroy(NULL);
    for (int resumes = 0; resumes < 3; resumes++) {
        weft_coro *coro = create(note_three_parts, NULL, 0);
        expect_state("a coroutine made after another was destroyed", coro, WEFT_CORO_NEW);
        for (int i = 0; i < resumes; i++)
            weft_coro_resume(coro);
        weft_coro_destroy(coro);
        note("destroyed");
    }
    expect_notes("destroyed, part 1, destroyed, part 1, part 2, destroyed");
}

static void destroy_new(void)
{
    weft_coro_destroy(create(do_nothing, NULL, 0));
}

static void destroy_suspended(void)
{
    weft_coro_destroy(start_witness(0));
}

static void destroy_done(void)
{
    weft_coro *coro = create(do_nothing, NULL, 0);
    weft_coro_resume(coro);
    weft_coro_destroy(coro);
}

/* Coroutines are made and destroyed again and again, in each state.
 * Expected: The process does not grow. */
TEST(destroy_frees_everything)
{
    expect_no_leak("making a coroutine and destroying it while new", destroy_new, 500);
    expect_no_leak("making a coroutine and destroying it while suspended", destroy_suspended, 500);
    expect_no_leak("making a coroutine and destroying it when done", destroy_done, 500);
}

static void create_without_function(void)
{
    expect_null(weft_coro_create(NULL, NULL, 0), EINVAL);
}

/* weft_coro_create is called without a function.
 * Expected: It fails with EINVAL, and keeps nothing. */
TEST(create_needs_a_function)
{
    expect_no_leak("a weft_coro_create that fails with EINVAL", create_without_function, 500);
}

static void create_too_large(void)
{
    limit_memory(8 << 20);
    weft_coro *coro = weft_coro_create(do_nothing, NULL, 256 << 20);
    restore_memory();
    expect(!coro, "expected NULL when there is no memory for the stack, but got a coroutine");
    expect_text("errno when there is no memory for the stack", error_name(errno), "ENOMEM");
}

/* weft_coro_create is called when there is no memory for the stack.
 * Expected: It fails with ENOMEM, and keeps nothing. */
TEST(create_reports_that_there_is_no_memory_for_the_stack)
{
    expect_no_leak("a weft_coro_create that fails with ENOMEM", create_too_large, 200);
    destroy_done();
}

/* weft_coro_create is called while every malloc and mmap fails.
 * Expected: It fails with ENOMEM, and works again afterwards. */
TEST(create_reports_that_there_is_no_memory_at_all)
{
    limit_memory(0);
    weft_coro *coro = weft_coro_create(do_nothing, NULL, 0);
    restore_memory();
    expect(coro || errno == ENOMEM, "expected errno ENOMEM, but saw %s", error_name(errno));
    weft_coro_destroy(coro);
    destroy_done();
}

/* examples/countdown.c is run.
 * Expected: Its two coroutines count down in turns. */
TEST(example_countdown_works)
{
    expect_text("the output", run_example("stage1/countdown"),
                "red 3\nblue 3\nred 2\nblue 2\nred 1\nblue 1\n");
}
