/* A close that passes between a reader's look at its handle and its joining the queue. */
#include <scenario.h>
#include <weft/io.h>

static void read_until_closed(void *io)
{
    let_thread_go();
    assert_fails(weft_read(*(weft_io *)io, &(char){0}, 1), EBADF);
}

/* The next owner of the number gets no event, so a wait for it would never end. */
FIBER_TEST(reader_of_a_closed_handle_never_waits_for_the_next_descriptor, 2)
{
    int ends[2];
    socket_pair(ends);
    for (int round = 0; round < 3; round++) {
        weft_io io = weft_io_adopt(ends[0]);
        weft_fiber *reader = spawn_on(1, read_until_closed, &io);
        wait_holding_thread();
        let_others_run();
        ck_assert_int_eq(weft_close(io), 0);
        socket_pair(ends);
        join(reader);
    }
}
