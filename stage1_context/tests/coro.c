#include <harness.h>
#include <pthread.h>
#include <weft/internal/coro.h>

static char steps[32];

static void step(char mark)
{
    steps[strlen(steps)] = mark;
}

static void two_turns(void *marks)
{
    step(((char *)marks)[0]);
    ck_assert_int_eq(weft_coro_state(weft_coro_self()), WEFT_CORO_RUNNING);
    weft_coro_yield();
    step(((char *)marks)[1]);
}

TEST(coroutine_goes_through_its_states)
{
    weft_coro *coro = weft_coro_create(two_turns, "ab", 0);
    ck_assert_int_eq(weft_coro_state(coro), WEFT_CORO_NEW);
    ck_assert_str_eq(steps, "");
    weft_coro_resume(coro);
    ck_assert_int_eq(weft_coro_state(coro), WEFT_CORO_SUSPENDED);
    ck_assert_str_eq(steps, "a");
    ck_assert_ptr_null(weft_coro_self());
    weft_coro_resume(coro);
    ck_assert_int_eq(weft_coro_state(coro), WEFT_CORO_DONE);
    ck_assert_str_eq(steps, "ab");
    weft_coro_destroy(coro);
}

TEST(ids_are_not_reused_with_the_stack)
{
    for (uint64_t id = 1; id <= 3; id++) {
        weft_coro *coro = weft_coro_create(two_turns, "ab", 0);
        ck_assert_uint_eq(weft_coro_id(coro), id);
        weft_coro_destroy(coro);
    }
}

static void nest(void *arg)
{
    int depth = *(int *)arg;
    weft_coro *self = weft_coro_self();
    step((char)('0' + depth));
    if (depth < 4) {
        weft_coro *inner = weft_coro_create(nest, &(int){depth + 1}, 0);
        weft_coro_resume(inner);
        ck_assert_ptr_eq(weft_coro_self(), self);
        ck_assert_int_eq(weft_coro_state(inner), WEFT_CORO_SUSPENDED);
        weft_coro_destroy(inner);
    }
    step((char)('a' + depth));
    weft_coro_yield();
}

TEST(nested_yield_returns_to_each_resumer)
{
    weft_coro *coro = weft_coro_create(nest, &(int){0}, 0);
    weft_coro_resume(coro);
    ck_assert_str_eq(steps, "01234edcba");
    weft_coro_destroy(coro);
}

static void resume_other(void *other)
{
    weft_coro_resume(other);
    step('o');
}

TEST(yield_goes_to_the_latest_resumer)
{
    weft_coro *shared = weft_coro_create(two_turns, "ab", 0);
    weft_coro *other = weft_coro_create(resume_other, shared, 0);
    weft_coro_resume(shared);
    weft_coro_resume(other);
    ck_assert_str_eq(steps, "abo");
    weft_coro_destroy(shared);
    weft_coro_destroy(other);
}

static void suspend(weft_coro *outer)
{
    coro_switch(outer, outer->caller, WEFT_CORO_SUSPENDED);
}

static void suspend_chain(void *outer)
{
    ck_assert_int_eq(weft_coro_state(*(weft_coro **)outer), WEFT_CORO_WAITING);
    step('a');
    suspend(*(weft_coro **)outer);
    step('b');
}

TEST(suspended_chain_resumes_at_its_innermost)
{
    weft_coro *outer, *inner = weft_coro_create(suspend_chain, &outer, 0);
    outer = weft_coro_create(resume_other, inner, 0);
    weft_coro_resume(outer);
    ck_assert_str_eq(steps, "a");
    ck_assert_int_eq(weft_coro_state(outer), WEFT_CORO_SUSPENDED);
    ck_assert_int_eq(weft_coro_state(inner), WEFT_CORO_WAITING);
    weft_coro_resume(outer);
    ck_assert_str_eq(steps, "abo");
    weft_coro_destroy(inner);
    weft_coro_destroy(outer);
}

static void check_outer_after_suspending(void *outer)
{
    suspend(*(weft_coro **)outer);
    ck_assert_msg(weft_coro_state(*(weft_coro **)outer) == WEFT_CORO_WAITING,
                  "the outer coroutine is not WAITING, so it could be resumed twice");
}

TEST(chain_is_in_use_once_resumed)
{
    weft_coro *outer, *inner = weft_coro_create(check_outer_after_suspending, &outer, 0);
    outer = weft_coro_create(resume_other, inner, 0);
    weft_coro_resume(outer);
    weft_coro_resume(outer);
    ck_assert_int_eq(weft_coro_state(inner), WEFT_CORO_DONE);
    weft_coro_destroy(inner);
    weft_coro_destroy(outer);
}

static void *resume_here(void *coro)
{
    weft_coro_resume(coro);
    return weft_coro_self();
}

TEST(coroutine_can_end_on_another_thread)
{
    pthread_t thread;
    void *running_there;
    weft_coro *coro = weft_coro_create(two_turns, "ab", 0);
    weft_coro_resume(coro);
    ck_assert_int_eq(pthread_create(&thread, NULL, resume_here, coro), 0);
    pthread_join(thread, &running_there);
    ck_assert_ptr_null(running_there);
    ck_assert_ptr_null(weft_coro_self());
    ck_assert_str_eq(steps, "ab");
    weft_coro_destroy(coro);
}

TEST(create_refuses_bad_arguments)
{
    ck_assert_ptr_null(weft_coro_create(NULL, NULL, 0));
    ck_assert_int_eq(errno, EINVAL);
    ck_assert_ptr_null(weft_coro_create(two_turns, NULL, SIZE_MAX));
    ck_assert_int_eq(errno, EINVAL);
}

static void resume_thrice(void)
{
    weft_coro *coro = weft_coro_create(two_turns, "ab", 0);
    for (int i = 0; i < 3; i++)
        weft_coro_resume(coro);
}

static void (*misuse)(weft_coro *);

static void misuse_self(void *arg)
{
    (void)arg;
    misuse(weft_coro_self());
}

static void run_misuse(void)
{
    weft_coro_resume(weft_coro_create(misuse_self, NULL, 0));
}

TEST(misuse_of_a_coroutine_names_the_rule)
{
    assert_panics(weft_coro_yield, "must be called in a coroutine");
    assert_panics(resume_thrice, "coroutine 1 cannot be resumed: it has ended");
    misuse = weft_coro_resume;
    assert_panics(run_misuse, "cannot be resumed: it is in use");
    misuse = weft_coro_destroy;
    assert_panics(run_misuse, "cannot be destroyed: it is in use");
}
