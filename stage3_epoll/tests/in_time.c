/* Input that came in time is not lost to a deadline, a busy worker, or a crowd of readers. */
#include "../src/io.h"

#include <fcntl.h>
#include <handles.h>
#include <semaphore.h>
#include <signal.h>
#include <weft/group.h>
#include <weft/internal/clock.h>

static struct wire wire;
static sem_t done;

static void read_and_post(void *text)
{
    expect_text(wire.io, text);
    sem_post(&done);
}

static void read_byte(void *io)
{
    ck_assert_int_eq(weft_read(*(weft_io *)io, &(char){0}, 1), 1);
}

/* Worker 0 waits for the handle first, and empties it with a short read. */
static void make_worker_0_the_home(void)
{
    sem_init(&done, 0, 0);
    wire = tcp_wire();
    weft_fiber *reader = spawn_on(0, read_and_post, "one");
    until_parked(reader);
    send_text(wire.peer, "one");
    join(reader);
    sem_wait(&done);
}

static void block_until_parked(weft_fiber *fiber)
{
    while (weft_fiber_state(fiber) != WEFT_FIBER_PARKED)
        sched_yield();
}

FIBER_TEST(a_read_does_not_depend_on_a_busy_worker_that_used_the_handle, 2)
{
    make_worker_0_the_home();
    send_text(wire.peer, "before");
    weft_detach(spawn_on(1, read_and_post, "before"));
    sem_wait(&done); /* it blocks worker 0 */

    weft_fiber *reader = spawn_on(1, read_and_post, "after");
    block_until_parked(reader);
    send_text(wire.peer, "after");
    sem_wait(&done);
    join(reader);
}

FIBER_TEST(a_read_does_not_depend_on_a_busy_worker_that_also_waits, 2)
{
    make_worker_0_the_home();
    weft_fiber *stuck = spawn_on(0, read_byte, &wire.io);
    until_parked(stuck);
    weft_fiber *reader = spawn_on(1, read_and_post, "x");
    block_until_parked(reader);
    send_text(wire.peer, "x");
    sem_wait(&done);
    send_text(wire.peer, "y");
    join(stuck);
    join(reader);
}

#define HOUR (3600 * WEFT_SECOND)

static struct wire wires[300]; /* more than one epoll_wait returns */
static int callbacks;

static void read_within_an_hour(void *io)
{
    weft_timeout(HOUR);
    read_byte(io);
}

static void expect_event(void *arg, int error)
{
    (void)arg;
    ck_assert_int_eq(error, 0);
    callbacks++;
}

/* What SIGSTOP and SIGCONT do: epoll_wait fails with EINTR, input is there, and time has passed. */
static void pause_the_process(int number)
{
    (void)number;
    for (int i = 0; i < COUNT(wires); i++)
        send(wires[i].peer, "x", 1, 0);
    clock_set_virtual(weft_after(2 * HOUR));
}

static void *signal_when_asleep(void *thread)
{
    while (runtime.workers[0].state != WORKER_ASLEEP)
        sched_yield();
    usleep(2000);
    pthread_kill(*(pthread_t *)thread, SIGUSR1);
    return NULL;
}

static pthread_t signaller, worker;

static void wait_through_a_pause(void)
{
    for (int i = 0; i < COUNT(wires); i++) {
        wires[i] = unix_wire();
        if (i % 2)
            weft_detach(spawn(read_within_an_hour, &wires[i].io));
        else
            weft_when_ready(wires[i].io, POLLIN, weft_after(HOUR), expect_event, NULL);
    }
    worker = pthread_self();
    ck_assert_int_eq(pthread_create(&signaller, NULL, signal_when_asleep, &worker), 0);
}

TEST(input_that_came_during_a_pause_wins_over_its_deadline)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = pause_the_process}, NULL);
    run_on_fibers(1, wait_through_a_pause);
    pthread_join(signaller, NULL);
    ck_assert_int_eq(callbacks, COUNT(wires) / 2);
}

static void compute_for_two_hours(void *arg)
{
    (void)arg;
    clock_set_virtual(weft_after(2 * HOUR));
}

FIBER_TEST(a_call_that_begins_in_time_does_not_time_out_while_it_yields, 1)
{
    fake_clock_start();
    wire = unix_wire();
    send_text(wire.peer, "xy");
    weft_timeout(HOUR);
    weft_detach(spawn(compute_for_two_hours, NULL));
    this_worker()->budget = 0;
    read_byte(&wire.io);
    assert_fails(weft_read(wire.io, &(char){0}, 1), ETIMEDOUT);
}

static void leave_the_worker_busy(void *arg)
{
    weft_detach(spawn(compute_for_two_hours, arg));
}

static int close_group_of(void (*child)(void *))
{
    weft_scope scope = weft_timeout(HOUR);
    weft_group *group = weft_group_open();
    weft_group_spawn(group, child, NULL, NULL);
    int result = weft_group_close(group);
    weft_scope_end(scope);
    return result;
}

FIBER_TEST(a_group_times_out_only_if_its_children_end_late, 1)
{
    fake_clock_start();
    ck_assert_int_eq(close_group_of(leave_the_worker_busy), 0);
    assert_fails(close_group_of(compute_for_two_hours), ETIMEDOUT);
}

enum { CROWD = 1000 };
static int served, timed_out;

static void count_outcome(void *arg, int error)
{
    (void)arg;
    ck_assert(error == 0 || error == ETIMEDOUT);
    *(error ? &timed_out : &served) += 1;
}

static void read_in_a_crowd(void *arg)
{
    weft_timeout(HOUR);
    count_outcome(arg, weft_read(wire.io, &(char){0}, 1) == 1 ? 0 : errno);
}

static void poll_in_a_crowd(void *fd)
{
    weft_timeout(HOUR);
    count_outcome(fd, weft_wait_fd(*(int *)fd, POLLIN) == POLLIN ? 0 : errno);
}

/* No worker polls between the input and the deadlines, just as in a stopped process. */
static void pause_with_input(int peer, int size, int expected)
{
    static const char input[CROWD];
    served = timed_out = 0;
    weft_sleep(0);
    ck_assert_int_eq(send(peer, input, size, 0), size);
    clock_set_virtual(weft_after(2 * HOUR));
    while (served + timed_out < CROWD)
        weft_sleep(0);
    ck_assert_int_eq(served, expected);
}

static void start_crowd(void (*fn)(void *), void *arg)
{
    for (int i = 0; i < CROWD; i++)
        weft_detach(spawn(fn, arg));
    weft_yield();
}

FIBER_TEST(after_a_pause_every_reader_of_one_descriptor_gets_its_input, 1)
{
    fake_clock_start();
    wire = unix_wire();
    start_crowd(read_in_a_crowd, NULL);
    pause_with_input(wire.peer, CROWD, CROWD);
    start_crowd(read_in_a_crowd, NULL);
    pause_with_input(wire.peer, CROWD / 2, CROWD / 2); /* the others do time out */

    for (int i = 0; i < CROWD; i++)
        weft_when_ready(wire.io, POLLIN, weft_after(HOUR), count_outcome, NULL);
    pause_with_input(wire.peer, 1, CROWD);

    int foreign[2];
    socket_pair(foreign);
    start_crowd(poll_in_a_crowd, &foreign[0]);
    pause_with_input(foreign[1], 1, CROWD);
}

static long always_fail(struct slot *slot, int fd, const struct io_args *args)
{
    (void)slot, (void)fd, (void)args;
    return -EAGAIN;
}

FIBER_TEST(a_descriptor_that_only_seems_ready_still_times_out, 1)
{
    fake_clock_start();
    wire = unix_wire();
    send_text(wire.peer, "x");
    weft_timeout(HOUR);
    assert_fails(io_retry(wire.io, POLLIN, always_fail, (struct io_args){0}), ETIMEDOUT);
}

enum { READERS = 100 };
static int attempts, bytes;

static long count_attempt(struct slot *slot, int fd, const struct io_args *args)
{
    (void)slot, (void)args;
    attempts++;
    return recv(fd, &(char){0}, 1, MSG_DONTWAIT) == 1 ? ++bytes : -EAGAIN;
}

static void read_owned(void *arg)
{
    (void)arg;
    ck_assert_int_gt(io_retry(wire.io, POLLIN, count_attempt, (struct io_args){0}), 0);
}

static void read_foreign(void *fd)
{
    while (count_attempt(NULL, *(int *)fd, NULL) < 0)
        ck_assert_int_eq(
            fd_wait_any(weft_self(), &(struct fd_waiter){.fd = *(int *)fd, .events = POLLIN}, 1),
            0);
}

/* Half of the bytes come one at a time, and the other half at once. */
static void feed_readers(void (*reader)(void *), int fd, int peer)
{
    attempts = bytes = 0;
    for (int i = 0; i < READERS; i++)
        weft_detach(spawn(reader, &fd));
    weft_yield();
    for (int sent = 1; sent <= READERS; sent++) {
        send_text(peer, "x");
        while ((sent <= READERS / 2 || sent == READERS) && bytes < sent)
            weft_sleep(0);
    }
    ck_assert_int_le(attempts, 3 * READERS);
}

FIBER_TEST(a_byte_wakes_one_of_many_readers, 1)
{
    wire = unix_wire();
    feed_readers(read_owned, weft_io_fd(wire.io), wire.peer);
    int ends[2];
    socket_pair(ends);
    feed_readers(read_foreign, ends[0], ends[1]);
}

static void wait_for_close(void *fd)
{
    assert_fails(weft_wait_fd(*(int *)fd, POLLIN), EBADF);
}

FIBER_TEST(a_wait_that_begins_during_a_close_ends_with_it, 1)
{
    int ends[2];
    socket_pair(ends);
    weft_fiber *early = spawn(wait_for_close, ends);
    until_parked(early);
    fd_close_begin(ends[0]);
    weft_fiber *late = spawn(wait_for_close, ends);
    until_parked(late);
    close(ends[0]);
    fd_close_end(ends[0]);
    join(early);
    join(late);
}

FIBER_TEST(the_end_of_a_close_does_not_wake_the_numbers_next_owner, 1)
{
    fake_clock_start();
    wire = unix_wire();
    weft_when_ready(wire.io, POLLIN, weft_after(HOUR), count_outcome, NULL);
    fd_close_end(weft_io_fd(wire.io)); /* from a slow close of the last owner */
    weft_sleep(2 * HOUR);
    ck_assert_int_eq(served, 0);
    ck_assert_int_eq(timed_out, 1);
}

static void expect_input_still_closed(void)
{
    assert_fails(fcntl(STDIN_FILENO, F_GETFD), EBADF);
    ck_assert_int_eq(weft_sleep(1), 0);
}

TEST(a_run_does_not_take_a_closed_standard_descriptor)
{
    close(STDIN_FILENO);
    run_on_fibers(2, expect_input_still_closed);
}
