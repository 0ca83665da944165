#include <handles.h>
#include <signal.h>

static struct wire wire;

static void read_one(void *expected)
{
    char byte;
    ck_assert_int_eq(weft_read(wire.io, &byte, 1), *(int *)expected);
}

static void write_one(void *expected)
{
    ck_assert_int_eq(weft_write(wire.io, "x", 1), *(int *)expected);
}

static weft_fiber *parked_on(int worker, void (*fn)(void *), int *expected)
{
    weft_fiber *fiber = spawn_on(worker, fn, expected);
    until_parked(fiber);
    return fiber;
}

FIBER_TEST(readers_and_writers_share_a_handle_across_workers, 3)
{
    wire = unix_wire();
    fill_socket(wire.io);
    weft_fiber *readers[3], *writers[3];
    int one = 1;
    for (int i = 0; i < 3; i++) {
        readers[i] = parked_on(i, read_one, &one);
        writers[i] = parked_on(i, write_one, &one);
    }
    send_text(wire.peer, "abc");
    for (int i = 0; i < 3; i++)
        join(readers[i]);
    drain_socket(wire.peer);
    for (int i = 0; i < 3; i++)
        join(writers[i]);
}

FIBER_TEST(a_hang_up_wakes_a_reader_of_a_pipe, 1)
{
    int ends[2], end_of_stream = 0;
    ck_assert_int_eq(pipe(ends), 0);
    wire.io = weft_io_adopt(ends[0]);
    weft_fiber *reader = parked_on(0, read_one, &end_of_stream);
    close(ends[1]); /* EPOLLHUP comes without EPOLLIN */
    join(reader);
}

FIBER_TEST(a_hang_up_fails_a_writer_without_sigpipe, 1)
{
    signal(SIGPIPE, SIG_DFL);
    wire = unix_wire();
    fill_socket(wire.io);
    int failure = -1;
    weft_fiber *writer = parked_on(0, write_one, &failure);
    close(wire.peer);
    join(writer);
    assert_fails(weft_write(wire.io, "x", 1), EPIPE);
}

FIBER_TEST(close_wakes_waiters_and_the_handle_stays_dead, 2)
{
    wire = unix_wire();
    fill_socket(wire.io);
    int failure = -1, number = weft_io_fd(wire.io);
    weft_fiber *reader = parked_on(0, read_one, &failure);
    weft_fiber *writer = parked_on(1, write_one, &failure);
    ck_assert_int_eq(weft_close(wire.io), 0);

    struct wire next = unix_wire();
    ck_assert_int_eq(weft_io_fd(next.io), number);
    send_text(next.peer, "new");
    join(reader);
    join(writer);
    assert_fails(weft_write(wire.io, "x", 1), EBADF);
    assert_fails(weft_close(wire.io), EBADF);
    assert_fails(weft_io_adopt(number), EEXIST);
    expect_text(next.io, "new");
}

static unsigned char pattern[1 << 20];

static void write_pattern(void *io)
{
    ck_assert_int_eq(weft_write(*(weft_io *)io, pattern, sizeof pattern), sizeof pattern);
    weft_close(*(weft_io *)io);
}

FIBER_TEST(a_large_write_arrives_whole_and_in_order, 2)
{
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = i % 251;
    wire = tcp_wire();
    setsockopt(wire.peer, SOL_SOCKET, SO_SNDBUF, &(int){65536}, sizeof(int));
    weft_io other = weft_io_adopt(wire.peer);
    weft_fiber *writer = spawn_on(1, write_pattern, &other);
    char bytes[5000];
    size_t total = 0;
    for (ssize_t got; (got = weft_read(wire.io, bytes, sizeof bytes)) > 0; total += got)
        ck_assert_mem_eq(bytes, pattern + total, got);
    ck_assert_int_eq(total, sizeof pattern);
    join(writer);
}

/* Puts the handle in a poller, and lets the poller take the events so far. */
static void settle(void)
{
    ck_assert_int_gt(weft_wait_fd(weft_io_fd(wire.io), POLLIN), 0);
    weft_sleep(2 * WEFT_MS);
}

static void join_poller(void)
{
    int one = 1;
    weft_fiber *reader = parked_on(0, read_one, &one);
    send_text(wire.peer, "x");
    join(reader);
}

FIBER_TEST(a_short_read_does_not_hide_the_end_of_the_stream, 1)
{
    wire = tcp_wire();
    join_poller();
    send_text(wire.peer, "last");
    shutdown(wire.peer, SHUT_WR);
    settle();
    expect_text(wire.io, "last");
    expect_text(wire.io, "");
}

FIBER_TEST(a_short_read_does_not_hide_what_follows_urgent_data, 1)
{
    wire = tcp_wire();
    join_poller();
    send(wire.peer, "ab!", 3, MSG_OOB);
    send_text(wire.peer, "cd");
    settle();
    expect_text(wire.io, "ab");
    expect_text(wire.io, "cd");
}

static void one_exchange(void)
{
    join_poller();
    send_text(wire.peer, "short");
    expect_text(wire.io, "short");
}

TEST(a_handle_outlives_a_run)
{
    wire = tcp_wire();
    run_on_fibers(2, one_exchange);
    run_on_fibers(1, one_exchange);
}
