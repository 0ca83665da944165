/* Waiting on a handle, and how such a wait ends. */
#include "../src/io.h"

#include <fcntl.h>
#include <fibers.h>
#include <handles.h>
#include <weft/framing.h>

static struct wire wire;

/* Lets the poller and the other fibers do all that they can without waiting. */
static void settle(void)
{
    for (int i = 0; i < 4; i++) {
        run_backend.poll(this_worker(), false);
        weft_yield();
    }
}

static void expect_ended(weft_fiber *fiber, const char *after)
{
    settle();
    ck_assert_msg(weft_fiber_state(fiber) == WEFT_FIBER_DONE,
                  "expected the call to return, but it still waits %s", after);
    join(fiber);
}

static weft_fiber *spawn_waiter(void (*fn)(void *), void *arg)
{
    weft_fiber *fiber = spawn(fn, arg);
    settle();
    ck_assert_msg(weft_fiber_state(fiber) == WEFT_FIBER_PARKED,
                  "expected the call to park, since it cannot finish yet, but it did not");
    return fiber;
}

static void read_byte(void *arg)
{
    (void)arg;
    char byte;
    ssize_t got = weft_read(wire.io, &byte, 1);
    ck_assert_msg(got == 1, "expected a read of 1 byte, but it returned %zd (%m)", got);
    mark_step(byte);
}

LAB_TEST(a_woken_reader_that_finds_nothing_waits_again, 1)
{
    wire = unix_wire();
    weft_fiber *first = spawn_waiter(read_byte, NULL), *second = spawn_waiter(read_byte, NULL);
    send_text(wire.peer, "a");
    expect_ended(first, "after a byte came");
    send_text(wire.peer, "b");
    expect_ended(second, "after a second byte came");
    ck_assert_str_eq(marked_steps(), "ab");
    ck_assert_msg(slot_find(fd_of(wire.io))->users == 0, "a call is still counted as a user");
}

/* Fails the first time, but an event comes before it has returned. */
static long attempt_too_early(struct slot *slot, int fd, const struct io_args *args)
{
    (void)slot, (void)fd, (void)args;
    static int attempts;
    if (attempts++ > 0)
        return 7;
    send_text(wire.peer, "x");
    return -EAGAIN;
}

static void retry_early_attempt(void *arg)
{
    (void)arg;
    ck_assert_int_eq(io_retry(wire.io, POLLIN, attempt_too_early, (struct io_args){0}), 7);
}

LAB_TEST(an_event_during_the_attempt_is_not_lost, 1)
{
    wire = unix_wire();
    expect_ended(spawn(retry_early_attempt, NULL), "for an event that came during its attempt");
}

static void read_until_cancelled(void *arg)
{
    (void)arg;
    char byte;
    assert_fails(weft_read(wire.io, &byte, 1), ECANCELED);
    ck_assert_msg(
        list_is_empty(&slot_find(fd_of(wire.io))->waiters),
        "a cancelled read is still in the slot's list, where an event will wake it again");
    send_text(wire.peer, "x");
    assert_fails(weft_read(wire.io, &byte, 1), ECANCELED);
}

LAB_TEST(a_cancelled_read_leaves_nothing_behind, 1)
{
    wire = unix_wire();
    weft_fiber *reader = spawn_waiter(read_until_cancelled, NULL);
    weft_cancel(reader);
    expect_ended(reader, "after it was cancelled");
}

static void read_until_closed(void *arg)
{
    (void)arg;
    char byte;
    assert_fails(weft_read(wire.io, &byte, 1), EBADF);
    assert_fails(weft_read(wire.io, &byte, 1), EBADF);
}

LAB_TEST(closing_a_handle_fails_its_reader, 1)
{
    wire = unix_wire();
    weft_fiber *reader = spawn_waiter(read_until_closed, NULL);
    weft_close(wire.io);
    expect_ended(reader, "after its handle was closed");
}

static long attempt_in_vain(struct slot *slot, int fd, const struct io_args *args)
{
    (void)slot, (void)fd, (void)args;
    return -EAGAIN;
}

static void expect_unlocked(int fd)
{
    ck_assert_msg(!slot_find(fd)->lock.spin.held, "a call failed and kept the slot's lock");
}

/* epoll refuses /dev/null. */
LAB_TEST(a_wait_that_epoll_refuses_leaves_nothing_behind, 1)
{
    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    weft_io io = weft_io_adopt(fd);
    assert_fails(io_retry(io, POLLIN, attempt_in_vain, (struct io_args){0}), EPERM);
    expect_unlocked(fd);

    wire = unix_wire();
    struct fd_waiter waiters[] = {{.fd = fd_of(wire.io), .events = POLLIN},
                                  {.fd = fd, .events = POLLIN}};
    ck_assert_int_eq(fd_wait_any(weft_self(), waiters, COUNT(waiters)), EPERM);
    for (int i = 0; i < COUNT(waiters); i++) {
        expect_unlocked(waiters[i].fd);
        ck_assert_msg(list_is_empty(&slot_find(waiters[i].fd)->waiters),
                      "a wait that failed is still in a slot's queue");
    }
    ck_assert_int_eq(weft_fiber_state(weft_self()), WEFT_FIBER_RUNNING);
}

static void wait_for_closed_descriptor(void *fd)
{
    struct fd_waiter waiters[] = {{.fd = unix_wire().peer, .events = POLLIN},
                                  {.fd = *(int *)fd, .events = POLLIN},
                                  {.fd = unix_wire().peer, .events = POLLIN}};
    ck_assert_int_eq(fd_wait_any(weft_self(), waiters, COUNT(waiters)), EBADF);
}

LAB_TEST(a_close_after_the_wake_still_fails_the_wait, 1)
{
    wire = unix_wire();
    weft_fiber *waiter = spawn_waiter(wait_for_closed_descriptor, &(int){fd_of(wire.io)});
    send_text(wire.peer, "x");
    run_backend.poll(this_worker(), false);
    weft_close(wire.io);
    expect_ended(waiter, "after an event and a close");
}

static void wait_for_any(void *arg)
{
    (void)arg;
    fd_wait_any(weft_self(), &(struct fd_waiter){.fd = fd_of(wire.io), .events = POLLIN}, 1);
}

LAB_TEST(a_waits_kind_can_ask_whether_its_descriptor_is_ready, 1)
{
    wire = unix_wire();
    weft_fiber *waiters[] = {spawn_waiter(read_byte, NULL), spawn_waiter(wait_for_any, NULL)};
    for (int i = 0; i < COUNT(waiters); i++)
        ck_assert_msg(waiters[i]->wait.kind->is_ready, "the kind \"%s\" has no is_ready",
                      waiters[i]->wait.kind->name);
    send_text(wire.peer, "xy");
    for (int i = 0; i < COUNT(waiters); i++)
        expect_ended(waiters[i], "after two bytes came");
}

TEST_WITH_LIMIT(a_call_that_may_not_wait_needs_no_fiber, LAB_SECONDS)
{
    wire = unix_wire();
    ck_assert_msg(fill_socket(wire.io) > 0, "an empty socket took no bytes");
}

static unsigned char pattern[1 << 19];

static void write_pattern(void *arg)
{
    (void)arg;
    ssize_t wrote = weft_write(wire.io, pattern, sizeof pattern);
    ck_assert_msg(wrote == sizeof pattern, "expected weft_write to write all %zu bytes, not %zd",
                  sizeof pattern, wrote);
}

LAB_TEST(a_write_goes_on_as_room_is_made, 1)
{
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = i % 251;
    wire = unix_wire();
    setsockopt(fd_of(wire.io), SOL_SOCKET, SO_SNDBUF, &(int){32768}, sizeof(int));
    weft_fiber *reader = spawn_waiter(read_byte, NULL), *writer = spawn_waiter(write_pattern, NULL);
    static unsigned char got[sizeof pattern];
    for (size_t total = 0; total < sizeof got; settle()) {
        ssize_t more = recv(wire.peer, got + total, sizeof got - total, MSG_DONTWAIT);
        ck_assert_msg(more > 0, "the writer stopped at %zu bytes though there is room", total);
        total += more;
    }
    ck_assert_msg(!memcmp(got, pattern, sizeof got), "the bytes that came are not those written");
    expect_ended(writer, "after all its bytes were read");
    send_text(wire.peer, "x");
    expect_ended(reader, "after a writer came and went, and then a byte came");
}

static void park_for_a_second(void *arg)
{
    (void)arg;
    weft_scope scope = weft_timeout(WEFT_SECOND);
    ck_assert_msg(weft_park() == 0, "expected a wait that was woken in time to succeed: %m");
    weft_scope_end(scope);
    ck_assert_msg(!weft_self()->wait.timer.previous,
                  "a wait that was woken in time left its timer in the heap");
}

LAB_TEST(a_wake_takes_the_timer_out_of_the_heap, 1)
{
    fake_clock_start();
    weft_fiber *waiter = spawn_waiter(park_for_a_second, NULL);
    weft_wake(waiter);
    expect_ended(waiter, "after a wake");
}

static void *wake_from_outside(void *fiber)
{
    weft_wake(fiber);
    return NULL;
}

LAB_TEST(a_deadline_that_comes_second_does_not_wake_again, 1)
{
    fake_clock_start();
    weft_fiber *waiter = spawn_waiter(park_for_a_second, NULL);
    /* Woken by another thread, it lies in the mailbox with its timer still in the heap. */
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, wake_from_outside, waiter), 0);
    pthread_join(thread, NULL);
    fake_clock_advance(WEFT_SECOND);
    run_backend.poll(this_worker(), false);
    ck_assert_msg(list_is_empty(&this_worker()->local) && waiter->wait.result == 0,
                  "the deadline woke a fiber that another thread had woken already");
    expect_ended(waiter, "after a wake");
}

LAB_TEST(a_sleep_tells_its_own_time_from_its_callers, 1)
{
    fake_clock_start();
    ck_assert_msg(weft_sleep(WEFT_SECOND) == 0, "expected a full sleep to return 0: %m");
    ck_assert_msg(weft_current_deadline() == WEFT_FOREVER, "a sleep left its deadline in force");
    weft_scope scope = weft_timeout(2 * WEFT_SECOND);
    ck_assert_msg(weft_sleep(WEFT_SECOND) == 0, "a sleep that fits its deadline failed: %m");
    assert_fails(weft_sleep(5 * WEFT_SECOND), ETIMEDOUT);
    weft_scope_end(scope);
    ck_assert_msg(fake_clock_elapsed() == 3 * WEFT_SECOND,
                  "expected the deadline to end the sleep at 3 s, but the clock says %g s",
                  (double)fake_clock_elapsed() / 1e9);
    scope = weft_timeout(WEFT_SECOND);
    ck_assert_msg(weft_sleep_until(weft_current_deadline()) == 0,
                  "a sleep that ends just at its deadline failed: %m");
    weft_scope_end(scope);
    weft_cancel(weft_self());
    assert_fails(weft_sleep(WEFT_SECOND), ECANCELED);
}

static void read_frames(void *expected)
{
    weft_framer *framer =
        weft_framer_create(&(struct weft_framing){.kind = WEFT_FRAMING_DELIMITER});
    for (const char *letter = expected; *letter; letter++) {
        struct weft_frame frame;
        int found = weft_framer_read(framer, wire.io, &frame);
        ck_assert_msg(found == 1, "expected 1 for frame '%c', but got %d", *letter, found);
        ck_assert_msg(frame.size == 2 && *(const char *)frame.data == *letter,
                      "expected the frame '%c%c', but got '%.*s'", *letter, *letter,
                      (int)frame.size, (const char *)frame.data);
    }
    weft_framer_destroy(framer);
}

LAB_TEST(one_read_may_bring_several_frames, 1)
{
    wire = unix_wire();
    send_text(wire.peer, "aa\nbb\ncc\n");
    expect_ended(spawn(read_frames, "abc"), "though three frames came in one read");
}

LAB_TEST(one_frame_may_take_several_reads, 1)
{
    wire = unix_wire();
    weft_fiber *reader = spawn_waiter(read_frames, "a");
    for (int i = 0; i < 2; i++) {
        send_text(wire.peer, "a");
        settle();
    }
    send_text(wire.peer, "\n");
    expect_ended(reader, "after a frame came byte by byte");
}
