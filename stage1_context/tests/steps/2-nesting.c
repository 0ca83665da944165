/* Step 1.2: coroutines that resume coroutines, on several threads. */
#include <coroutines.h>

static weft_coro *outer, *inner;

static void inner_part(void *arg)
{
    (void)arg;
    for (int i = 0; i < 2; i++) {
        note("inner");
        expect(weft_coro_self() == inner, "in the inner coroutine, weft_coro_self is another");
        expect_state("the inner coroutine while it runs", inner, WEFT_CORO_RUNNING);
        expect_state("the outer coroutine while the inner runs", outer, WEFT_CORO_WAITING);
        if (i == 0)
            weft_coro_yield();
    }
}

static void outer_part(void *arg)
{
    (void)arg;
    for (int i = 0; i < 2; i++) {
        weft_coro_resume(inner);
        note("outer");
        expect(weft_coro_self() == outer,
               "after the inner coroutine %s, weft_coro_self is not "
               "the outer one",
               i ? "ended" : "yielded");
        expect_state(i ? "the outer after the inner ended" : "the outer after the inner yielded",
                     outer, WEFT_CORO_RUNNING);
        expect_state("the inner coroutine", inner, i ? WEFT_CORO_DONE : WEFT_CORO_SUSPENDED);
        weft_coro_yield();
    }
}

/* Main resumes an outer coroutine, which resumes an inner one.
 * Expected: A yield or an end goes back one level. The outer coroutine is WAITING only while the
 * inner one runs. */
TEST(yield_and_end_go_back_one_level)
{
    outer = create(outer_part, NULL, 0);
    inner = create(inner_part, NULL, 0);
    for (int i = 0; i < 3; i++) {
        weft_coro_resume(outer);
        note("main");
        expect(!weft_coro_self(), "back in main, weft_coro_self is not NULL");
    }
    expect_notes("inner, outer, main, inner, outer, main, main");
    weft_coro_destroy(outer);
    weft_coro_destroy(inner);
}

static void run_four_times(void *arg)
{
    (void)arg;
    for (int i = 0; i < 3; i++) {
        note("shared");
        weft_coro_yield();
    }
    note("shared ends");
}

static void resume_inner(void *name)
{
    weft_coro_resume(inner);
    note(name);
    weft_coro_yield();
}

/* One coroutine is resumed by A, by main, by B and by C in turn.
 * Expected: Each time it goes back to the one that resumed it last, also when it ends. */
TEST(coroutine_goes_back_to_whoever_resumed_it_last)
{
    static char *const names[] = {"A", NULL, "B", "C"};
    inner = create(run_four_times, NULL, 0);
    for (int i = 0; i < COUNT(names); i++) {
        weft_coro *resumer = names[i] ? create(resume_inner, names[i], 0) : NULL;
        weft_coro_resume(resumer ? resumer : inner);
        note("main");
        weft_coro_destroy(resumer);
    }
    expect_notes("shared, A, main, shared, main, shared, B, main, shared ends, C, main");
    weft_coro_destroy(inner);
}

static void yield_then_resume_outer(void *arg)
{
    (void)arg;
    weft_coro_yield();
    weft_coro_resume(outer);
    note("B");
}

/* A resumes B, which yields. Later B resumes A.
 * Expected: Each goes back to its latest resumer, whoever ran first. */
TEST(two_coroutines_can_change_roles)
{
    outer = create(resume_inner, "A", 0);
    inner = create(yield_then_resume_outer, NULL, 0);
    weft_coro_resume(outer);
    note("main");
    weft_coro_resume(inner);
    note("main");
    expect_notes("A, main, B, main");
    expect_state("A at the end", outer, WEFT_CORO_DONE);
    weft_coro_destroy(outer);
    weft_coro_destroy(inner);
}

static int levels_left;

static void go_deeper(void *arg)
{
    int level = AS_NUMBER(arg);
    weft_coro *self = weft_coro_self();
    if (level > 0) {
        weft_coro *child = create(go_deeper, AS_ARG(level - 1), 64 << 10);
        weft_coro_resume(child);
        weft_coro_destroy(child);
    }
    expect_equal("the level that the chain came back to", level, levels_left++);
    expect(weft_coro_self() == self, "weft_coro_self changed at level %d", level);
    if (self && level % 2)
        weft_coro_yield();
}

/* Each coroutine makes, resumes and destroys the next, 1,500 levels deep.
 * Expected: The chain comes back one level at a time. */
TEST(chain_of_resumes_can_be_long)
{
    go_deeper(AS_ARG(scaled(1500)));
    expect_equal("levels that ran", levels_left, scaled(1500) + 1);
}

static pthread_barrier_t meeting;

static void meet_then_yield(void *arg)
{
    pthread_t thread = pthread_self();
    for (int i = 0; i < 2; i++) {
        pthread_barrier_wait(&meeting); /* now both threads are inside their coroutines */
        expect(weft_coro_self() == *(weft_coro **)arg,
               "weft_coro_self gave something else than this thread's running coroutine");
        pthread_barrier_wait(&meeting);
        if (i == 0)
            weft_coro_yield();
    }
    expect(pthread_equal(thread, pthread_self()), "a coroutine moved to another thread");
}

static void *run_one_coroutine(void *arg)
{
    volatile pid_t thread = gettid();
    weft_coro *coro = create(meet_then_yield, &coro, 0);
    for (int i = 0; i < 2; i++) {
        weft_coro_resume(coro);
        expect(thread == gettid(), "a coroutine went back to the stack of another thread");
        expect(!weft_coro_self(), "weft_coro_self is not NULL on a thread's own stack");
    }
    weft_coro_destroy(coro);
    return arg;
}

/* Two threads are each inside a coroutine at the same moment.
 * Expected: Each sees its own in weft_coro_self, and each coroutine goes back to its own thread. */
TEST(each_thread_has_its_own_running_coroutine)
{
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_t other = start_thread(run_one_coroutine, NULL);
    run_one_coroutine(NULL);
    pthread_join(other, NULL);
}

static void count_own_runs(void *counter)
{
    for (;; weft_coro_yield())
        ++*(int *)counter;
}

static void *make_and_destroy(void *arg)
{
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < scaled(2000); i++) {
        int runs = 0;
        weft_coro *coro = create(count_own_runs, &runs, 0);
        for (int j = 0; j < 5; j++)
            weft_coro_resume(coro);
        expect_equal("how often a coroutine ran after 5 resumes", runs, 5);
        weft_coro_destroy(coro);
    }
    return arg;
}

/* Four threads make, run and destroy thousands of coroutines at once.
 * Expected: They do not disturb each other. */
TEST(threads_make_coroutines_at_the_same_time)
{
    pthread_t threads[4];
    pthread_barrier_init(&meeting, NULL, COUNT(threads));
    for (int i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(make_and_destroy, NULL);
    for (int i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

/* The call that misuses `outer`. The child process ends straight after it, so that only this call
 * can have stopped the program. */
static void (*misuse)(weft_coro *);

static void misuse_outer(void *arg)
{
    (void)arg;
    misuse(outer);
    _exit(0);
}

static void misuse_running(void)
{
    outer = create(misuse_outer, NULL, 0);
    weft_coro_resume(outer);
}

static void misuse_waiting(void)
{
    inner = create(misuse_outer, NULL, 0);
    outer = create(resume_inner, "outer", 0);
    weft_coro_resume(outer);
}

static void misuse_done(void)
{
    outer = create(do_nothing, NULL, 0);
    weft_coro_resume(outer);
    misuse_outer(NULL);
}

/* A coroutine that is running, waiting or done is resumed.
 * Expected: The program prints a message and aborts. */
TEST(wrong_resume_stops_the_program)
{
    misuse = weft_coro_resume;
    expect_stop("a coroutine resumes itself", misuse_running);
    expect_stop("a coroutine resumes the one that waits for it", misuse_waiting);
    expect_stop("main resumes a coroutine that is done", misuse_done);
}

/* A coroutine that is running or waiting is destroyed.
 * Expected: The program prints a message and aborts. */
TEST(wrong_destroy_stops_the_program)
{
    misuse = weft_coro_destroy;
    expect_stop("a coroutine destroys itself", misuse_running);
    expect_stop("a coroutine destroys the one that waits for it", misuse_waiting);
}

static void yield_after_a_coroutine_ran(void)
{
    start_witness(0);
    weft_coro_yield();
}

/* Main calls weft_coro_yield.
 * Expected: The program prints a message and aborts. */
TEST(yield_outside_a_coroutine_stops_the_program)
{
    expect_stop("main yields before any coroutine exists", weft_coro_yield);
    expect_stop("main yields after a coroutine has yielded", yield_after_a_coroutine_ran);
}

/* examples/nested.c is run.
 * Expected: Each yield goes back to whoever resumed. */
TEST(example_nested_works)
{
    expect_text("the output", run_example("stage1/nested"),
                "outer: starts\ninner: first turn\nouter: yields\n"
                "main: in between\ninner: second turn\nouter: ends\n");
}
