/* Step 3.3: races between workers that watch sockets and the time. */
#include <on_time.h>

static struct connection connection;

static void read_one_byte(void *arg)
{
    expect_result(weft_read(connection.io, &arg, 1), 1);
}

static void sleep_for_seconds(void *seconds)
{
    sleep_exactly(AS_NUMBER(seconds) * WEFT_SECOND);
}

static void park_and_report(void *arg)
{
    for (int i = 0; i < 2; i++) {
        park_once(arg);
        report_event();
    }
}

/* A worker has a socket and a moment to watch. A busy fiber wakes a fiber of that worker, and
 * spawns others, each time just as the worker goes to sleep.
 * Expected: Each of these fibers runs at once, and not when the moment comes. */
FIBER_TEST(new_work_against_going_to_sleep_in_epoll, 2)
{
    connection = new_connection();
    weft_detach(start_elsewhere(read_one_byte, NULL));
    weft_detach(start_elsewhere(sleep_for_seconds, AS_ARG(60)));
    weft_fiber *parked = start_elsewhere(park_and_report, NULL);
    for (int i = 0; i < 2; i++) {
        weft_wake(parked);
        block_for_event("the worker of the woken fiber runs it");
        weft_detach(spawn(reporting_fiber, NULL));
        block_for_event("the idle worker starts the new fiber");
    }
    put_text(connection.peer, "x");
    join(parked);
}

static void sleep_briefly_then_long(void *seconds)
{
    sleep_exactly(500 * WEFT_US);
    sleep_for_seconds(seconds);
}

/* Fibers of three workers begin sleeps of different lengths at the same time.
 * Expected: Each sleep ends on time. */
FIBER_TEST(sleeps_begin_on_several_workers, 3)
{
    weft_fiber *a = start_elsewhere(sleep_briefly_then_long, AS_ARG(30));
    weft_fiber *b = start_elsewhere(sleep_briefly_then_long, AS_ARG(10));
    sleep_briefly_then_long(AS_ARG(20));
    sleep_for_seconds(AS_ARG(2));
    join(a);
    join(b);
}

static void answer_twice(void *io)
{
    for (int i = 0; i < 2; i++) {
        expect_read(*(weft_io *)io, "ping");
        expect_result(weft_write(*(weft_io *)io, "pong", 4), 4);
    }
}

/* Fibers of two workers send each other bytes, just as the other begins to wait. A third worker is
 * idle.
 * Expected: Every read returns. */
FIBER_TEST(event_against_the_start_of_a_wait, 3)
{
    connection = new_connection();
    weft_io far_end = adopt(connection.peer);
    weft_fiber *other = start_elsewhere(answer_twice, &far_end);
    for (int i = 0; i < 2; i++) {
        expect_result(weft_write(connection.io, "ping", 4), 4);
        expect_read(connection.io, "pong");
    }
    join(other);
}

static void *send_two_bytes(void *arg)
{
    put_text(connection.peer, "a");
    put_text(connection.peer, "b");
    return arg;
}

/* Fibers of two workers begin to wait on one socket, while two bytes arrive.
 * Expected: Each gets one. */
FIBER_TEST(two_workers_read_one_socket, 2)
{
    connection = new_connection();
    weft_fiber *other = start_elsewhere(read_one_byte, NULL);
    pthread_t thread = start_thread(send_two_bytes, NULL);
    read_one_byte(NULL);
    join(other);
    pthread_join(thread, NULL);
}

static void *make_room_and_send(void *arg)
{
    pass_seconds(AS_NUMBER(arg));
    drain_socket(connection.peer);
    put_text(connection.peer, "a");
    return arg;
}

/* A reader and a writer on two workers begin to wait on one socket at the same time. It becomes
 * ready at once, or later.
 * Expected: Both go on. */
FIBER_TEST(reader_against_writer_on_one_socket, 2)
{
    for (int seconds = 0; seconds < 2; seconds++) {
        connection = new_connection();
        setsockopt(weft_io_fd(connection.io), SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int));
        fill_socket(weft_io_fd(connection.io));
        pthread_t thread = start_thread(make_room_and_send, AS_ARG(seconds));
        weft_fiber *reader = start_elsewhere(read_one_byte, NULL);
        expect_result(weft_write(connection.io, "x", 1), 1);
        join(reader);
        pthread_join(thread, NULL);
    }
}

static void send_to(void *fd)
{
    put_text(AS_NUMBER(fd), "x");
}

static void use_a_new_socket(void *rounds)
{
    for (int i = 0; i < AS_NUMBER(rounds); i++) {
        struct connection own = new_connection();
        weft_fiber *sender = spawn(send_to, AS_ARG(own.peer));
        expect_read(own.io, "x");
        join(sender);
        close_connection(own);
    }
}

/* Fibers of two workers open, wait on and close sockets at the same time, so one gets the numbers
 * that the other has just closed.
 * Expected: Every read returns, and nothing is used after it was freed. */
FIBER_TEST(close_against_the_next_socket, 2)
{
    weft_fiber *other = start_elsewhere(use_a_new_socket, AS_ARG(2));
    use_a_new_socket(AS_ARG(2));
    join(other);
}

static void sleep_and_end_elsewhere(void *arg)
{
    weft_sleep(500 * WEFT_US);
    weft_detach(start_elsewhere(do_nothing, arg));
}

/* The last fiber ends just as the other workers go to sleep, in two runs.
 * Expected: weft_run returns, and closes nothing that a worker still uses. */
TEST(end_of_the_run_against_going_to_sleep_in_epoll)
{
    for (int workers = 3; workers >= 2; workers--)
        expect_result(weft_run(workers, sleep_and_end_elsewhere, NULL), 0);
}

/* After a sleep, a read and a wake-up, the workers have nothing to do for 100 days.
 * Expected: They sleep all that time, and never wake up to look. */
FIBER_TEST(watching_workers_never_wake_up_to_look, 2)
{
    join(start_elsewhere(use_a_new_socket, AS_ARG(1)));
    sleep_exactly(2400 * HOUR);
}
