/* Descriptor events against waits, cancellation and close. */
#include <scenario.h>
#include <weft/deadline.h>
#include <weft/io.h>

static weft_io io;
static int peer;

static void connect_pair(void)
{
    int ends[2];
    socket_pair(ends);
    io = weft_io_adopt(ends[0]);
    ck_assert_int_ge(io, 0);
    peer = ends[1];
}

static void send_byte(void)
{
    ck_assert_int_eq(write(peer, "x", 1), 1);
}

static void read_byte(void *arg)
{
    (void)arg;
    char byte;
    ck_assert_int_eq(weft_read(io, &byte, 1), 1);
}

/* Worker `index` is the first to wait for the handle, so the handle's events may go to it. */
static void first_wait_on(int index)
{
    weft_fiber *reader = spawn_on(index, read_byte, NULL);
    weft_sleep(WEFT_SECOND);
    send_byte();
    join(reader);
}

static void read_three_bytes(void *arg)
{
    for (int i = 0; i < 3; i++) {
        let_thread_go();
        read_byte(arg);
    }
}

FIBER_TEST(byte_that_comes_while_the_reader_parks_is_not_lost, 3)
{
    connect_pair();
    first_wait_on(2);
    weft_fiber *reader = spawn_on(1, read_three_bytes, NULL);
    for (int i = 0; i < 3; i++) {
        wait_holding_thread();
        send_byte();
    }
    join(reader);
}

FIBER_TEST(two_readers_on_two_workers_each_get_a_byte, 3)
{
    connect_pair();
    weft_fiber *a = spawn_on(1, read_byte, NULL), *b = spawn_on(2, read_byte, NULL);
    send_byte();
    send_byte();
    join(a);
    join(b);
}

static void read_until_closed(void *handle)
{
    char byte;
    ssize_t result;
    let_thread_go();
    while ((result = weft_read(*(weft_io *)handle, &byte, 1)) == 1)
        ck_assert_int_eq(byte, 'x');
    assert_failed_with(result, EBADF, ECANCELED);
}

FIBER_TEST(close_against_an_event_ends_the_read, 2)
{
    connect_pair();
    weft_fiber *reader = spawn_on(1, read_until_closed, &io);
    wait_holding_thread();
    send_byte();
    ck_assert_int_eq(weft_close(io), 0);
    join(reader);
}

/* The new socket gets the old one's number. Its byte is not for the old handle's reader. */
FIBER_TEST(closed_handle_never_reads_from_the_next_descriptor, 2)
{
    connect_pair();
    weft_io old = io;
    weft_fiber *reader = spawn_on(1, read_until_closed, &old);
    wait_holding_thread();
    send_byte();
    ck_assert_int_eq(weft_close(old), 0);
    connect_pair();
    ck_assert_int_eq(write(peer, "y", 1), 1);
    join(reader);
    read_byte(NULL);
}

FIBER_TEST(cancel_against_an_event_leaves_the_handle_usable, 3)
{
    connect_pair();
    first_wait_on(2);
    weft_fiber *quitter = spawn_on(1, read_until_closed, &io);
    wait_holding_thread();
    send_byte();
    weft_cancel(quitter);
    join(quitter);
    weft_fiber *reader = spawn_on(1, read_byte, NULL);
    send_byte();
    join(reader);
}

static void read_briefly(void *got)
{
    char byte;
    weft_scope scope = weft_timeout(500 * WEFT_US);
    *(bool *)got = weft_read(io, &byte, 1) == 1;
    ck_assert(*(bool *)got || errno == ETIMEDOUT);
    weft_scope_end(scope);

    /* The byte's event must not end this later wait. */
    weft_time end = weft_after(WEFT_SECOND);
    ck_assert_int_eq(weft_sleep_until(end), 0);
    ck_assert_int_ge(weft_now(), end);
}

FIBER_TEST(read_that_times_out_takes_no_byte, 2)
{
    connect_pair();
    first_wait_on(0);
    bool got;
    weft_fiber *reader = spawn_on(1, read_briefly, &got);
    weft_sleep(500 * WEFT_US);
    send_byte();
    join(reader);
    if (!got)
        read_byte(NULL);
}

static void wait_for_input(void *fd)
{
    ck_assert(weft_wait_fd(*(int *)fd, POLLIN) & POLLIN);
}

FIBER_TEST(foreign_descriptor_wakes_its_waiters_on_every_worker, 2)
{
    int ends[2];
    socket_pair(ends);
    weft_fiber *near = spawn_on(0, wait_for_input, ends), *far = spawn_on(1, wait_for_input, ends);
    weft_yield();
    ck_assert(weft_wait_fd(ends[0], POLLOUT) & POLLOUT);
    ck_assert_int_eq(write(ends[1], "x", 1), 1);
    join(near);
    join(far);
}

static int callbacks;

static void count_callback(void *arg, int error)
{
    (void)arg;
    ck_assert(error == 0 || error == EBADF || error == ETIMEDOUT);
    callbacks++;
}

static void ask_for_a_callback(void *arg)
{
    weft_time soon = weft_after(500 * WEFT_US);
    ck_assert_int_eq(weft_when_ready(io, POLLIN, soon, count_callback, arg), 0);
}

static void end_a_callback_in_three_ways(void)
{
    connect_pair();
    join(spawn_on(1, ask_for_a_callback, NULL));
    send_byte();
    ck_assert_int_eq(weft_close(io), 0);
}

TEST(event_close_and_deadline_make_one_callback)
{
    run_on_fibers(2, end_a_callback_in_three_ways);
    ck_assert_int_eq(callbacks, 1);
}

static void do_nothing(void *arg, int error)
{
    (void)arg;
    ck_assert_int_eq(error, 0);
}

static void ask_without_deadline(void *arg)
{
    ck_assert_int_eq(weft_when_ready(io, POLLIN, WEFT_FOREVER, do_nothing, arg), 0);
}

/* Either worker may deliver the event to the other's callback, which then runs and is freed. */
FIBER_TEST(callback_is_not_touched_after_another_worker_has_ended_it, 2)
{
    connect_pair();
    ask_without_deadline(NULL);
    join(spawn_on(1, ask_without_deadline, NULL));
    send_byte();
}

static void expect_timeout(void *arg, int error)
{
    (void)arg;
    ck_assert_msg(error == ETIMEDOUT, "a handle was reported ready for another handle's byte");
    callbacks++;
}

static void watch_the_next_descriptor(void)
{
    connect_pair();
    first_wait_on(1);
    send_byte();
    let_others_run();
    ck_assert_int_eq(weft_close(io), 0);
    connect_pair();
    ck_assert_int_eq(weft_when_ready(io, POLLIN, weft_after(WEFT_SECOND), expect_timeout, NULL), 0);
}

/* Worker 1 may have taken the event from epoll just before the close. */
TEST(event_of_a_closed_handle_does_not_reach_the_next_descriptor)
{
    run_on_fibers(2, watch_the_next_descriptor);
    ck_assert_int_eq(callbacks, 1);
}

static void read_and_let_go(void *arg)
{
    read_byte(arg);
    let_thread_go();
}

/* Worker 0 is held throughout, and it is the worker that waited for the handle first. */
FIBER_TEST(two_bytes_at_once_reach_two_readers_while_a_third_worker_is_busy, 3)
{
    connect_pair();
    first_wait_on(0);
    weft_fiber *one = spawn_on(1, read_and_let_go, NULL), *two = spawn_on(2, read_and_let_go, NULL);
    ck_assert_int_eq(write(peer, "xx", 2), 2);
    wait_holding_thread();
    wait_holding_thread();
    join(one);
    join(two);
}

static void read_or_be_cancelled(void *arg)
{
    (void)arg;
    if (weft_read(io, &(char){0}, 1) == 1)
        send_byte(); /* for the other reader */
}

FIBER_TEST(event_is_not_spent_on_a_cancelled_reader, 2)
{
    connect_pair();
    weft_fiber *first = spawn_on(1, read_or_be_cancelled, NULL);
    weft_fiber *second = spawn_on(1, read_byte, NULL);
    hold_thread_until_all_wait();
    send_byte();
    weft_cancel(first);
    join(first);
    join(second);
}
