/* Step 2.1: fibers on one thread. */
#include <coroutines.h>
#include <on_fibers.h>

static void keep_thread_id(void *id)
{
    *(pid_t *)id = gettid();
}

/* weft_run is called three times, with one worker.
 * Expected: Each time it runs the function with its argument on the calling thread, and returns
 * 0. */
TEST(run_runs_the_first_fiber)
{
    for (int i = 0; i < 3; i++) {
        pid_t id = 0;
        expect_result(weft_run(1, keep_thread_id, &id), 0);
        expect_equal("the id of the thread that ran the fiber (0 if none did)", id, gettid());
    }
}

/* A fiber spawns three others, and then yields once.
 * Expected: It goes on running after each spawn. At the yield all three run, in order. */
FIBER_TEST(fibers_start_in_the_order_of_spawning, 1)
{
    weft_fiber *fibers[] = {spawn(note_word, "A"), NULL, NULL};
    fibers[1] = spawn(note_word, "B");
    fibers[2] = spawn(note_word, "C");
    note("parent");
    expect_result(weft_yield(), 0);
    note("parent");
    join_all(fibers, COUNT(fibers));
    expect_notes("parent, A, B, C, parent");
}

static void note_three_times(void *word)
{
    for (int i = 0; i < 3; i++) {
        note(word);
        expect_result(weft_yield(), 0);
    }
}

/* A fiber yields while it is alone. Then three fibers each yield three times.
 * Expected: The lone yield returns, and the three take turns in a fixed order. */
FIBER_TEST(yielding_fibers_take_turns, 1)
{
    expect_result(weft_yield(), 0);
    weft_fiber *a = spawn(note_three_times, "A"), *b = spawn(note_three_times, "B");
    note_three_times("parent");
    join(a);
    join(b);
    expect_notes("parent, A, B, parent, A, B, parent, A, B");
}

static void spawn_a_child(void *arg)
{
    (void)arg;
    note("A");
    weft_detach(spawn(note_word, "A's child"));
}

/* While B is ready, A spawns a child.
 * Expected: The child runs after B and after the first fiber, which became ready earlier. */
FIBER_TEST(new_fiber_goes_behind_the_ready_ones, 1)
{
    weft_detach(spawn(spawn_a_child, NULL));
    weft_detach(spawn(note_word, "B"));
    weft_yield();
    note("first");
    weft_yield();
    expect_notes("A, B, first, A's child");
}

/* One fiber is joined before it has started, one while it yields, and one after it has ended.
 * Expected: Each weft_join returns 0, and only when its fiber has ended. */
FIBER_TEST(join_returns_when_the_fiber_has_ended, 1)
{
    for (int yields = 0; yields <= 4; yields += 2) {
        weft_fiber *fiber = spawn(note_three_times, "child");
        for (int i = 0; i < yields; i++)
            weft_yield();
        join(fiber);
        note("joined");
        expect_notes("child, child, child, joined");
    }
}

/* A fiber joins a child whose last act is to spawn another fiber.
 * Expected: The joiner takes no turns while it waits, so it goes behind that new fiber. */
FIBER_TEST(joiner_becomes_ready_when_the_fiber_ends, 1)
{
    join(spawn(spawn_a_child, NULL));
    note("joined");
    let_others_run();
    expect_notes("A, A's child, joined");
}

static void join_then_note(void *fiber)
{
    join(fiber);
    note("joined");
}

/* A long fiber is joined by its sibling, which the parent joins. A short one ends meanwhile.
 * Expected: Any fiber can join, and only the end of the joined fiber ends its wait. */
FIBER_TEST(any_fiber_can_join, 1)
{
    weft_fiber *slow = spawn(note_three_times, "long"), *sibling = spawn(join_then_note, slow);
    weft_fiber *quick = spawn(note_word, "short");
    join(sibling);
    note("parent");
    join(quick);
    expect_notes("long, short, long, long, joined, parent");
}

/* A fiber ends. Other fibers come and go before it is joined.
 * Expected: Its handle stays valid until the join. */
FIBER_TEST(ended_fiber_lasts_until_it_is_joined, 1)
{
    weft_fiber *ended = spawn(do_nothing, NULL);
    let_others_run();
    weft_fiber *next = spawn(note_three_times, "next");
    expect(next != ended, "a new fiber has the address of one that was not joined yet");
    join(ended);
    join(next);
    expect_notes("next, next, next");
}

static void leave_a_descendant(void *generations)
{
    weft_yield();
    note("ran");
    if (AS_NUMBER(generations) > 1)
        expect_result(weft_detach(spawn(leave_a_descendant, AS_ARG(AS_NUMBER(generations) - 1))),
                      0);
}

/* The first fiber detaches a child and ends. The child and the grandchild do the same.
 * Expected: weft_run returns only when all four have ended. */
TEST(run_waits_for_detached_fibers)
{
    expect_result(weft_run(1, leave_a_descendant, AS_ARG(4)), 0);
    expect_notes("ran, ran, ran, ran");
}

static void detach_self(void *arg)
{
    expect_result(weft_detach(weft_self()), 0);
    note_three_times(arg);
}

/* Fibers are detached before they start, while they yield, after they end, and by themselves.
 * Expected: weft_detach returns 0, and each fiber runs to its end. */
FIBER_TEST(fiber_can_be_detached_at_any_time, 1)
{
    for (int yields = 0; yields <= 4; yields += 2) {
        weft_fiber *fiber = spawn(note_three_times, "child");
        for (int i = 0; i < yields; i++)
            weft_yield();
        expect_result(weft_detach(fiber), 0);
        let_others_run();
        expect_notes("child, child, child");
    }
    spawn(detach_self, "self");
    let_others_run();
    expect_notes("self, self, self");
}

static void compare_self(void *handle)
{
    for (int i = 0; i < 2; i++) {
        expect(weft_self() == *(weft_fiber **)handle, "weft_self is not what weft_spawn returned");
        weft_yield();
    }
}

static void look_at_selves(void)
{
    weft_fiber *self = weft_self(), *child = spawn(compare_self, &child);
    expect(self && self != child, "in the first fiber, weft_self is NULL or its child");
    join(child);
    expect(weft_self() == self, "weft_self of the first fiber changed during a join");
}

/* weft_self is called before a run, in two fibers, and after the run.
 * Expected: It gives each fiber its own handle, and NULL outside a fiber. */
TEST(self_is_the_calling_fiber)
{
    expect(!weft_self(), "weft_self is not NULL before weft_run");
    run_on_fibers(1, look_at_selves);
    expect(!weft_self(), "weft_self is not NULL after weft_run has returned");
}

static void keep_errno(void *number)
{
    for (int i = 0; i < 3; i++) {
        errno = AS_NUMBER(number) + i;
        weft_yield();
        expect_equal("errno after a yield", errno, AS_NUMBER(number) + i);
    }
}

/* Three fibers each set errno to another value, and yield.
 * Expected: Each finds its own value afterwards. */
FIBER_TEST(each_fiber_has_its_own_errno, 1)
{
    weft_fiber *a = spawn(keep_errno, AS_ARG(10)), *b = spawn(keep_errno, AS_ARG(20));
    keep_errno(AS_ARG(30));
    join(a);
    join(b);
}

static void fill_stack(void *arg)
{
    (void)arg;
    use_stack(WEFT_STACK_DEFAULT);
}

/* The first fiber and a spawned one use all but 4 KiB of WEFT_STACK_DEFAULT bytes of stack.
 * Expected: Neither crashes. */
FIBER_TEST(fibers_have_the_default_stack, 1)
{
    fill_stack(NULL);
    join(spawn(fill_stack, NULL));
}

static void use_a_coroutine(void *word)
{
    weft_fiber *self = weft_self();
    weft_coro *coro = start_witness(0);
    for (int i = 0; i < 2; i++) {
        note(word);
        weft_coro_resume(coro);
        expect(weft_self() == self, "weft_self changed while the fiber resumed a coroutine");
        weft_yield();
    }
    weft_coro_destroy(coro);
}

/* Two fibers each resume a coroutine of their own between their yields.
 * Expected: The coroutine goes back to its fiber, and the fibers take turns as usual. */
FIBER_TEST(fiber_can_resume_a_coroutine, 1)
{
    weft_fiber *other = spawn(use_a_coroutine, "B");
    use_a_coroutine("A");
    join(other);
    expect_notes("A, B, A, B");
}

static int ended;

static void end_in_turn(void *number)
{
    weft_yield();
    expect_equal("the number of the next fiber to end", AS_NUMBER(number), ended++);
}

/* 30,000 fibers are ready at once.
 * Expected: All run, in the order in which they were spawned. */
FIBER_TEST(thousands_of_fibers_keep_their_order, 1)
{
    static weft_fiber *fibers[30000 - 1]; /* this fiber is one too */
    int count = test_is_instrumented() ? 500 : COUNT(fibers);
    for (int i = 0; i < count; i++)
        fibers[i] = spawn(end_in_turn, AS_ARG(i));
    join_all(fibers, count);
    expect_equal("fibers that ended", ended, count);
}

static void make_wrong_calls(void)
{
    weft_fiber *child = spawn(note_word, "child");
    expect_null(weft_spawn(NULL, NULL), EINVAL);
    for (int i = 0; i < 2; i++)
        assert_fails(weft_run(1, note_word, "second run"), EBUSY);
    join(child);
    join(spawn(note_word, "later child"));
}

/* weft_run and weft_spawn are called without a function, weft_run inside a run, and weft_spawn
 * outside one.
 * Expected: They fail with EINVAL, EBUSY and ESRCH, and nothing else is disturbed. */
TEST(wrong_calls_fail_and_change_nothing)
{
    expect_null(weft_spawn(note_word, "before the run"), ESRCH);
    assert_fails(weft_run(1, NULL, NULL), EINVAL);
    run_on_fibers(1, make_wrong_calls);
    expect_null(weft_spawn(note_word, "after the run"), ESRCH);
    expect_result(weft_run(1, do_nothing, NULL), 0);
    expect_notes("child, later child");
}

static void join_before_end(void)
{
    join(spawn(do_nothing, NULL));
}

static void join_after_end(void)
{
    weft_fiber *fiber = spawn(do_nothing, NULL);
    weft_yield();
    join(fiber);
}

static void detach_before_end(void)
{
    weft_detach(spawn(do_nothing, NULL));
    weft_detach(spawn(do_nothing, NULL));
    weft_yield();
}

static void detach_after_end(void)
{
    weft_fiber *fiber = spawn(do_nothing, NULL);
    weft_yield();
    weft_detach(fiber);
}

/* Hundreds of fibers are joined or detached, before and after their end.
 * Expected: The process does not grow while the run goes on. */
FIBER_TEST(joined_and_detached_fibers_are_freed, 1)
{
    expect_no_leak("joining a fiber that has not ended", join_before_end, 300);
    expect_no_leak("joining a fiber that has ended", join_after_end, 300);
    expect_no_leak("detaching two fibers that have not ended", detach_before_end, 300);
    expect_no_leak("detaching a fiber that has ended", detach_after_end, 300);
}

static void run_once(void)
{
    expect_result(weft_run(1, leave_a_descendant, AS_ARG(2)), 0);
}

/* weft_run is called hundreds of times.
 * Expected: The process does not grow: the first and the last fiber are freed too. */
TEST(run_leaves_nothing_behind)
{
    expect_no_leak("a whole weft_run with two fibers", run_once, 200);
}

/* Fibers are spawned until there is no more memory.
 * Expected: weft_spawn fails with ENOMEM, the other fibers run, and the run still ends. */
FIBER_TEST(spawn_reports_that_there_is_no_memory, 1)
{
    for (size_t extra = 0; extra <= 1 << 20; extra += 1 << 20) {
        int count = 0;
        limit_memory(extra);
        for (weft_fiber *fiber; count < 5000 && (fiber = weft_spawn(do_nothing, NULL)); count++)
            weft_detach(fiber);
        restore_memory();
        expect(count < 5000, "weft_spawn kept succeeding when there was no memory for stacks");
        expect_text("errno of the weft_spawn that failed", error_name(errno), "ENOMEM");
        let_others_run();
        join_before_end();
    }
}

/* weft_run is called when there is no memory for the first fiber.
 * Expected: It fails with ENOMEM, and works when it is called again with memory. */
TEST(run_reports_that_there_is_no_memory)
{
    limit_memory(0);
    int result = weft_run(1, do_nothing, NULL);
    restore_memory();
    assert_fails(result, ENOMEM);
    run_once();
}

/* examples/take_turns.c is run.
 * Expected: Its three fibers take turns. */
TEST(example_take_turns_works)
{
    expect_text("the output", run_example("stage2/take_turns"),
                "spawned a1 b1 c1 a2 b2 c2 joined\n");
}
