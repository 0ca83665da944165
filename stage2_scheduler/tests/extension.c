/* What later code can ask of the scheduler: state, switch hooks, messages and marked scopes. */
#include <fibers.h>
#include <signal.h>
#include <weft/coro.h>
#include <weft/internal/wait.h>

static void note_begin(void)
{
    mark_step(weft_self() ? 'B' : '?');
}

static void note_end(void)
{
    mark_step(weft_self() ? '?' : 'E');
}

static struct extension extension = {sizeof(long), note_begin, note_end, 0, NULL};

static void use_state(void *arg)
{
    (void)arg;
    long *state = extension_state(&extension, weft_self());
    ck_assert_int_eq(*state, 0);
    *state = (long)weft_fiber_id(weft_self());
    weft_yield();
    ck_assert_int_eq(*state, weft_fiber_id(weft_self()));
}

static void use_state_on_reused_stacks(void)
{
    for (int i = 0; i < 2; i++) {
        weft_fiber *one = spawn(use_state, NULL), *other = spawn(use_state, NULL);
        join(one);
        join(other);
    }
    mark_step('f');
}

TEST(an_extension_has_zeroed_state_in_each_fiber_and_sees_each_run)
{
    extension_add(&extension);
    run_on_fibers(1, use_state_on_reused_stacks);
    run_on_fibers(2, use_state_on_reused_stacks);
    ck_assert_str_eq(marked_steps(), "BfEBfE");
}

static void note_switch(struct switch_hook *hook, weft_fiber *self, bool leaving)
{
    (void)hook;
    ck_assert_ptr_eq(self, weft_self());
    ck_assert_int_ne(weft_fiber_state(self), WEFT_FIBER_RUNNING);
    mark_step(leaving ? '(' : ')');
    errno = EDOM;
}

static void mark_turn(void *arg)
{
    (void)arg;
    mark_step('o');
}

FIBER_TEST(a_switch_hook_brackets_each_yield_and_park, 1)
{
    struct switch_hook hook = {.run = note_switch};
    fiber_add_switch_hook(weft_self(), &hook);
    weft_detach(spawn(mark_turn, NULL));
    errno = 0;
    weft_yield();
    ck_assert_int_eq(errno, 0);
    join(spawn(mark_turn, NULL));
    fiber_remove_switch_hook(weft_self(), &hook);
    join(spawn(mark_turn, NULL));
    ck_assert_str_eq(marked_steps(), "(o)(o)o");
}

static struct message messages[3];
static weft_fiber *poster;

static void note_message(struct message *message)
{
    ck_assert_ptr_null(weft_self());
    ck_assert_int_eq(weft_worker_index(), 1);
    mark_step((char)('0' + (message - messages)));
    if (message == &messages[2])
        weft_wake(poster);
}

static void post_all(int number)
{
    (void)number;
    for (int i = 0; i < COUNT(messages); i++) {
        messages[i].run = note_message;
        worker_post(&runtime.workers[1], &messages[i]);
    }
}

FIBER_TEST(messages_from_a_signal_handler_run_in_order_on_their_worker, 2)
{
    poster = weft_self();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = post_all}, NULL);
    raise(SIGUSR1);
    ck_assert_int_eq(weft_park(), 0);
    ck_assert_str_eq(marked_steps(), "012");
}

FIBER_TEST(a_mark_lasts_until_its_outermost_scope_ends, 1)
{
    weft_fiber *self = weft_self();
    weft_scope outer = scope_mark(self, weft_shield());
    weft_scope_end(scope_mark(self, weft_shield()));
    weft_scope_end(weft_shield());
    ck_assert(self->marked);
    weft_scope_end(outer);
    ck_assert(!self->marked && !self->shielded);
    ck_assert_int_eq(self->deadline, WEFT_FOREVER);
}

static void yield_as_a_coroutine(void *arg)
{
    (void)arg;
    mark_step('a');
    weft_coro_yield();
    mark_step('b');
}

FIBER_TEST(a_fiber_may_yield_as_a_coroutine_does, 1)
{
    weft_fiber *fiber = spawn(yield_as_a_coroutine, NULL);
    weft_yield();
    mark_step('m');
    join(fiber);
    ck_assert_str_eq(marked_steps(), "amb");
}

static void run_inside(void *arg)
{
    ck_assert_int_eq(weft_run(2, mark_turn, arg), 0);
    weft_coro_yield();
    mark_step('c');
}

TEST(a_run_may_be_inside_a_coroutine)
{
    weft_coro *coro = weft_coro_create(run_inside, NULL, 1 << 20);
    weft_coro_resume(coro);
    weft_coro_resume(coro);
    weft_coro_destroy(coro);
    ck_assert_str_eq(marked_steps(), "oc");
}
