/* The poll step, taken by hand so that each test knows what one step has done. Nothing here sleeps
 * or reads through the library. */
#include "../src/slot.h"

#include <fibers.h>
#include <handles.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

static void step(bool wait)
{
    run_backend.poll(this_worker(), wait);
}

static struct timer timers[10];

static void mark_expiry(struct timer *timer)
{
    mark_step((char)('0' + (timer - timers)));
}

static void set_timer(int number, int seconds)
{
    timers[number].expire = mark_expiry;
    timers[number].when = weft_after(seconds * WEFT_SECOND);
    run_backend.add_timer(this_worker(), &timers[number]);
}

static void expect_expired(const char *numbers, int seconds, const char *after)
{
    ck_assert_msg(
        !strcmp(marked_steps(), numbers) && fake_clock_elapsed() == seconds * WEFT_SECOND,
        "after %s, expected timers '%s' expired and the clock at %d s, but got '%s' at %g s", after,
        numbers, seconds, marked_steps(), (double)fake_clock_elapsed() / 1e9);
}

LAB_TEST(a_step_sleeps_until_the_earliest_timer, 1)
{
    fake_clock_start();
    set_timer(9, 9);
    step(false);
    expect_expired("", 0, "a step that may not wait");
    set_timer(2, 2);
    step(true);
    expect_expired("2", 2, "setting an earlier timer and waiting");
    step(true);
    expect_expired("29", 9, "waiting again");
}

LAB_TEST(a_step_expires_all_that_are_due_and_no_others, 1)
{
    fake_clock_start();
    for (int i = 1; i <= 4; i++)
        set_timer(i, i);
    run_backend.wake(this_worker());
    step(true);
    expect_expired("", 0, "a wait that a wake-up cut short");
    fake_clock_advance(3 * WEFT_SECOND);
    step(false);
    expect_expired("123", 3, "three came due and one step was taken");
}

/* Puts more ready descriptors in the worker's epoll than one call can report. They have the tag of
 * the wake-up descriptor, so their events are passed to nobody. */
static void flood_epoll(uint32_t flags)
{
    for (int i = 0; i < 600; i++) {
        struct epoll_event event = {.events = EPOLLIN | flags};
        int fd = eventfd(1, EFD_CLOEXEC);
        ck_assert_int_eq(epoll_ctl(epoll_of(this_worker()), EPOLL_CTL_ADD, fd, &event), 0);
    }
}

LAB_TEST(endless_events_do_not_hold_up_a_timer, 1)
{
    fake_clock_start();
    flood_epoll(0);
    set_timer(1, 1);
    set_timer(2, 2);
    fake_clock_advance(WEFT_SECOND);
    step(false);
    expect_expired("1", 1, "a step that may not wait, with descriptors that are always ready");
    fake_clock_advance(WEFT_SECOND);
    step(true);
    expect_expired("12", 2, "a step that may wait, with descriptors that are always ready");
}

static void expect_no_events(struct timer *timer)
{
    struct epoll_event event;
    ck_assert_msg(epoll_wait(epoll_of(this_worker()), &event, 1, 0) == 0,
                  "a timer expired before an event that had come in time was delivered");
    mark_expiry(timer);
}

LAB_TEST(events_that_came_in_time_go_before_a_timer, 1)
{
    fake_clock_start();
    flood_epoll(EPOLLONESHOT);
    set_timer(1, 1);
    timers[1].expire = expect_no_events;
    fake_clock_advance(WEFT_SECOND);
    step(false);
    expect_expired("1", 1, "a step with 600 events and a timer that is due");
}

LAB_TEST(a_worker_with_long_turns_polls_after_each, 1)
{
    fake_clock_start();
    for (int i = 0; i < 10; i++)
        step(false);
    ck_assert_msg(this_worker()->until_poll >= POLL_INTERVAL, "short turns should need few polls");
    fake_clock_advance(10 * WEFT_MS);
    step(false);
    ck_assert_msg(this_worker()->until_poll == 0, "a long turn should bring the next poll forward");
}

/* A waiter that has no fiber, and only remembers that it was told. */
struct listener {
    struct fd_waiter waiter;
    int told;
};

static void tell(struct fd_waiter *waiter)
{
    container_of(waiter, struct listener, waiter)->told++;
}

static void listen_for(struct listener *listener, int fd, uint32_t events)
{
    *listener = (struct listener){.waiter = {.fd = fd, .events = events, .notify = tell}};
    struct slot *slot = slot_create(fd);
    wait_lock(&slot->lock);
    int error = slot_watch(slot, &listener->waiter, false);
    list_append(&slot->waiters, &listener->waiter.waiter.link);
    wait_unlock(&slot->lock);
    ck_assert_msg(error == 0, "could not register a descriptor: %s", strerror(error));
}

static void expect_told(const struct listener *listener, int times, const char *who)
{
    ck_assert_msg(listener->told == times, "%s: expected %d wakes, but got %d", who, times,
                  listener->told);
}

static struct listener readers[3], writer;

LAB_TEST(readers_are_woken_one_by_one_while_there_is_data, 1)
{
    fake_clock_start();
    struct wire one = unix_wire(), other = unix_wire();
    listen_for(&readers[0], weft_io_fd(one.io), EPOLLIN);
    listen_for(&readers[1], weft_io_fd(one.io), EPOLLIN);
    listen_for(&readers[2], weft_io_fd(other.io), EPOLLIN);
    step(false);
    expect_told(&readers[0], 0, "a reader of a socket that is only writable");

    send_text(one.peer, "x");
    send_text(other.peer, "x");
    step(true);
    expect_told(&readers[0], 1, "the first reader of a socket with data");
    expect_told(&readers[1], 0, "the second reader of that socket, at once");
    expect_told(&readers[2], 1, "the reader of another socket with data");
    step(false);
    expect_told(&readers[1], 1, "the second reader, since the first left the data there");
}

LAB_TEST(an_event_that_nobody_wants_visits_no_waiter, 1)
{
    struct wire wire = unix_wire();
    struct slot *slot = handle_lock(wire.io);
    struct fd_waiter *reader =
        mmap(NULL, sizeof *reader, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *reader = (struct fd_waiter){.fd = fd_of(wire.io), .events = POLLIN};
    ck_assert_int_eq(slot_watch(slot, reader, true), 0);
    list_append(&slot->waiters, &reader->waiter.link);
    wait_unlock(&slot->lock);

    ck_assert_int_eq(mprotect(reader, sizeof *reader, PROT_NONE), 0); /* a visit now crashes */
    slot_deliver(this_worker(), wire.io, EPOLLOUT);
    ck_assert(!list_is_empty(&slot->waiters));
    list_init(&slot->waiters);
}

LAB_TEST(a_hang_up_concerns_every_waiter, 1)
{
    fake_clock_start();
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    listen_for(&readers[0], ends[0], EPOLLIN);
    close(ends[1]);
    step(false);
    expect_told(&readers[0], 1, "a reader that got EPOLLHUP without EPOLLIN");

    struct wire wire = unix_wire();
    listen_for(&writer, weft_io_fd(wire.io), EPOLLOUT);
    slot_deliver(this_worker(), wire.io, EPOLLERR);
    expect_told(&writer, 1, "a writer that got EPOLLERR without EPOLLOUT");
}

LAB_TEST(a_reader_and_a_writer_share_one_registration, 1)
{
    fake_clock_start();
    int ends[2];
    socket_pair(ends);
    static const char zeros[4096];
    while (send(ends[0], zeros, sizeof zeros, MSG_DONTWAIT) > 0)
        continue;
    listen_for(&readers[0], ends[0], EPOLLIN);
    listen_for(&writer, ends[0], EPOLLOUT);
    send_text(ends[1], "x");
    step(false);
    expect_told(&readers[0], 1, "a reader that a writer joined before the data came");
    expect_told(&writer, 0, "the writer, with the socket still full");
    drain_socket(ends[1]);
    step(false);
    expect_told(&writer, 1, "the writer, once the reader had left and there was room");

    struct epoll_event event;
    ck_assert_msg(epoll_wait(epoll_of(this_worker()), &event, 1, 0) == 0,
                  "epoll still reports a descriptor that nobody waits for");
}

LAB_TEST(an_event_for_a_closed_descriptor_is_dropped, 1)
{
    fake_clock_start();
    struct wire old = unix_wire();
    weft_close(old.io);
    struct wire next = unix_wire();
    ck_assert_int_eq(weft_io_fd(next.io), fd_of(old.io));
    listen_for(&readers[0], weft_io_fd(next.io), EPOLLIN);
    slot_deliver(this_worker(), old.io, EPOLLIN);
    expect_told(&readers[0], 0, "the number's new owner, after an event for the old one");
    slot_deliver(this_worker(), next.io, EPOLLIN);
    expect_told(&readers[0], 1, "the new owner, after an event of its own");
}

LAB_TEST(a_wait_at_home_makes_no_system_call, 1)
{
    struct wire wire = unix_wire();
    int fd = weft_io_fd(wire.io);
    listen_for(&readers[0], fd, EPOLLIN);
    slot_deliver(this_worker(), wire.io, EPOLLIN);
    step(false); /* takes the edge that says that the socket is writable */

    /* Registering it again would make epoll report that once more. */
    struct slot *slot = handle_lock(wire.io);
    ck_assert_int_eq(slot_watch(slot, &readers[0].waiter, true), 0);
    wait_unlock(&slot->lock);
    ck_assert_msg(home_of(slot) == this_worker(), "the handle's only user is not its home");
    struct epoll_event event;
    ck_assert_msg(epoll_wait(epoll_of(this_worker()), &event, 1, 0) == 0,
                  "the descriptor was registered again");
}

LAB_TEST(an_event_says_that_a_socket_is_not_drained, 1)
{
    struct wire wire = unix_wire();
    struct slot *slot = slot_of(wire.io);
    slot->short_read_drains = true;
    slot->drained_by = 0;
    slot_deliver(this_worker(), wire.io, EPOLLIN);
    ck_assert_msg(slot->drained_by == -1, "after EPOLLIN, the socket still counts as drained");
    ck_assert_msg(slot->short_read_drains, "plain input cleared short_read_drains");

    static const uint32_t others[] = {EPOLLRDHUP, EPOLLPRI, EPOLLHUP, EPOLLERR};
    for (int i = 0; i < COUNT(others); i++) {
        slot->short_read_drains = true;
        slot->drained_by = 0;
        slot_deliver(this_worker(), wire.io, others[i]);
        ck_assert_msg(slot->drained_by == -1 && !slot->short_read_drains,
                      "after the event %#x, a read may still be skipped", others[i]);
    }
}

static struct wire late_wire;

/* Stands for a pause of the whole process, during which input comes and then its deadline. */
static void pause_the_step(struct fd_waiter *waiter)
{
    (void)waiter;
    send_text(late_wire.peer, "x");
    fake_clock_advance(2 * WEFT_SECOND);
}

static void expect_late_reader_told(struct timer *timer)
{
    expect_told(&readers[1], 1, "a reader whose input came before this timer's moment");
    mark_expiry(timer);
}

LAB_TEST(a_pause_inside_a_step_lets_no_timer_overtake_input, 1)
{
    fake_clock_start();
    struct wire wire = unix_wire();
    late_wire = unix_wire();
    listen_for(&readers[0], weft_io_fd(wire.io), EPOLLIN);
    listen_for(&readers[1], weft_io_fd(late_wire.io), EPOLLIN);
    readers[0].waiter.notify = pause_the_step;
    set_timer(1, 1);
    timers[1].expire = expect_late_reader_told;
    send_text(wire.peer, "x");
    step(false);
    step(false);
    expect_expired("1", 2, "a step with a pause in it, and one more");
}
