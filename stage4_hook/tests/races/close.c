/* A hooked close against a hooked read on another worker. */
#include <scenario.h>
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
