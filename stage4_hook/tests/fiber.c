/* What has no counterpart on a thread: deadlines, cancellation, and the switch for hooks. */
#include "twin.h"

#include <weft/hooks.h>
#include <weft/internal/worker.h>

FIBER_TEST(deadline_ends_each_kind_of_call, 1)
{
    int ends[2], port, listener = tcp_listen(&port);
    socket_pair(ends);
    set_timeout(ends[0], SO_RCVTIMEO, 60000);
    for (int call = 0; call < 4; call++) {
        weft_scope scope = weft_timeout(2 * WEFT_MS);
        assert_fails(call == 0   ? read(ends[0], &(char){0}, 1)
                     : call == 1 ? accept(listener, NULL, NULL)
                     : call == 2 ? poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 60000)
                                 : select(0, NULL, NULL, NULL, NULL),
                     ETIMEDOUT);
        weft_scope_end(scope);
    }
}

FIBER_TEST(past_a_deadline_only_calls_that_cannot_wait_go_ahead, 1)
{
    int ends[2], file = open(test_dir(), O_TMPFILE | O_RDWR, 0600);
    socket_pair(ends);
    weft_scope scope = weft_timeout(0);
    assert_fails(write(ends[0], "x", 1), ETIMEDOUT);
    ck_assert_int_eq(send(ends[0], "x", 1, MSG_DONTWAIT), 1);
    ck_assert_int_eq(write(file, "x", 1), 1);
    weft_scope_end(scope);
}

static void assert_cut_short_once(int error)
{
    struct timespec left = {3600, 0};
    assert_fails(nanosleep(&left, &left), error);
    ck_assert_int_gt(left.tv_sec, 3500);
    weft_time began = weft_now();
    ck_assert_int_eq(usleep(3000), 0);
    assert_took(began, 3);
    assert_fails(poll(NULL, 0, 1), error);
}

FIBER_TEST(sleep_is_cut_short_once, 1)
{
    for (int i = 0; i < 2; i++) {
        weft_scope scope = weft_timeout(WEFT_MS);
        assert_cut_short_once(ETIMEDOUT);
        weft_scope_end(scope);
    }
    weft_cancel(weft_self());
    assert_cut_short_once(ECANCELED);
}

static void take_turn(void *mark)
{
    mark_step(*(char *)mark);
}

struct reader {
    int fd, error;
};

static void read_and_fail(void *arg)
{
    const struct reader *reader = arg;
    assert_fails(read(reader->fd, &(char){0}, 1), reader->error);
}

FIBER_TEST(cancel_close_and_dup2_end_a_read_on_another_worker, 2)
{
    for (int way = 0; way < 3; way++) {
        int ends[2];
        socket_pair(ends);
        struct reader reader = {ends[0], way == 0 ? ECANCELED : EBADF};
        weft_fiber *fiber = spawn_on(1, read_and_fail, &reader);
        until_parked(fiber);
        /* It is parked a moment before it is in the descriptor's list. */
        join(spawn_on(1, take_turn, "t"));
        if (way == 0)
            weft_cancel(fiber);
        else
            assert_ok(way == 1 ? close(ends[0]) : dup2(ends[1], ends[0]));
        join(fiber);
    }
}

FIBER_TEST(hooks_can_be_turned_off, 1)
{
    weft_fiber *other = spawn(take_turn, "o");
    ck_assert(weft_set_hooks(false));
    usleep(1000);
    mark_step('s');
    ck_assert(!weft_set_hooks(true));
    usleep(1000);
    ck_assert_str_eq(marked_steps(), "so");
    join(other);
}

static void sleep_and_mark(struct switch_hook *hook, weft_fiber *self, bool leaving)
{
    (void)hook, (void)self;
    usleep(100);
    if (leaving)
        mark_step('b');
}

FIBER_TEST(calls_from_a_switch_hook_do_not_park, 1)
{
    weft_fiber *self = weft_self(), *other = spawn(take_turn, "o");
    struct switch_hook hook = {.run = sleep_and_mark};
    fiber_add_switch_hook(self, &hook);
    weft_yield();
    usleep(1);
    fiber_remove_switch_hook(self, &hook);
    ck_assert_str_eq(marked_steps(), "bob");
    join(other);
}
