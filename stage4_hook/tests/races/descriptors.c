/* Hooked calls on one descriptor from two workers. */
#include <fcntl.h>
#include <scenario.h>
#include <sys/socket.h>
#include <weft/hooks.h>

static void read_until_closed(void *fd)
{
    assert_fails(read(*(int *)fd, &(char){0}, 1), EBADF);
}

/* A reader that was woken before the close could wait again, and would never hear of it. */
FIBER_TEST(hooked_close_is_not_missed, 2)
{
    int ends[2];
    socket_pair(ends);
    weft_fiber *reader = spawn_on(1, read_until_closed, ends);
    let_others_run();
    ck_assert_int_eq(close(ends[0]), 0);
    join(reader);
}

static void read_until_cancelled(void *fd)
{
    weft_scope scope = weft_library_timeout(WEFT_FOREVER);
    assert_fails(read(*(int *)fd, &(char){0}, 1), ECONNRESET);
    weft_scope_end(scope);
}

FIBER_TEST(a_cancel_always_breaks_the_librarys_connection, 2)
{
    int ends[2];
    socket_pair(ends);
    weft_fiber *reader = spawn_on(1, read_until_cancelled, ends);
    let_others_run();
    weft_cancel(reader);
    join(reader);
}

/* The socket does not listen, so the call fails, but only after it has borrowed the flag. */
static void accept_in_vain(void *fd)
{
    assert_fails(accept(*(int *)fd, NULL, NULL), EINVAL);
}

FIBER_TEST(borrowed_flag_is_hidden_at_every_step, 2)
{
    int ends[2];
    socket_pair(ends);
    weft_fiber *acceptor = spawn_on(1, accept_in_vain, ends);
    while (weft_fiber_state(acceptor) != WEFT_FIBER_DONE) {
        ck_assert_msg(!(fcntl(ends[0], F_GETFL) & O_NONBLOCK), "the borrowed flag was seen");
        let_others_run();
    }
    join(acceptor);
}
