/* Where a hooked call may switch fibers: only where it could have waited, or the caller spins. */
#include "twin.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <weft/internal/clock.h>
#include <weft/internal/worker.h>

enum { CALLS = 20 * CALL_BUDGET };

static int file, zero, blocking[2], nonblocking[2], epoll;
static pid_t child;

static void open_all(void)
{
    file = open(test_dir(), O_TMPFILE | O_RDWR, 0600);
    zero = open("/dev/zero", O_RDWR);
    epoll = epoll_create1(0);
    socket_pair(blocking);
    assert_ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, nonblocking));
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static bool lets_others_run(void (*call)(int), int which)
{
    bool ran = false;
    weft_fiber *other = spawn(set_flag, &ran);
    for (int i = 0; i < CALLS && !ran; i++)
        call(which);
    bool result = ran;
    join(other);
    return result;
}

static void cannot_wait(int which)
{
    char byte;
    if (which == 0) {
        write_x(file);
    } else if (which == 1) {
        ck_assert_int_eq(read(zero, &byte, 1), 1);
    } else if (which == 2) {
        write_x(nonblocking[0]);
        ck_assert_int_eq(read(nonblocking[1], &byte, 1), 1);
    } else if (which == 3) {
        ck_assert_int_eq(send(blocking[0], "x", 1, MSG_DONTWAIT), 1);
        ck_assert_int_eq(recv(blocking[1], &byte, 1, MSG_DONTWAIT), 1);
    } else {
        ck_assert_int_eq(poll(&(struct pollfd){blocking[0], POLLOUT, 0}, 1, 0), 1);
    }
}

FIBER_TEST(a_call_that_cannot_wait_never_switches, 1)
{
    open_all();
    for (int which = 0; which < 5; which++)
        ck_assert_msg(!lets_others_run(cannot_wait, which), "call %d switched", which);
}

static void could_wait_or_spins(int which)
{
    char byte;
    if (which == 0) { /* Three calls in four cannot wait. */
        write_x(file);
        write_x(file);
        ck_assert_int_eq(send(blocking[0], "x", 1, MSG_DONTWAIT), 1);
        ck_assert_int_eq(read(blocking[1], &byte, 1), 1);
    } else if (which == 1) {
        assert_fails(read(nonblocking[0], &byte, 1), EAGAIN);
    } else if (which == 2) {
        ck_assert_int_eq(poll(&(struct pollfd){blocking[0], POLLIN, 0}, 1, 0), 0);
    } else if (which == 3) {
        ck_assert_int_eq(poll(&(struct pollfd){blocking[0], POLLOUT, 0}, 1, -1), 1);
    } else if (which == 4) {
        ck_assert_int_eq(epoll_wait(epoll, &(struct epoll_event){0}, 1, 0), 0);
    } else if (which == 5) {
        ck_assert_int_eq(waitpid(child, NULL, WNOHANG), 0);
    } else {
        sched_yield();
    }
}

FIBER_TEST(a_busy_or_spinning_fiber_lets_others_run, 1)
{
    open_all();
    if ((child = fork()) == 0)
        _exit(pause());
    for (int which = 0; which < 7; which++)
        ck_assert_msg(lets_others_run(could_wait_or_spins, which), "call %d kept on", which);
}

static void compute_for_a_minute(void *arg)
{
    (void)arg;
    clock_set_virtual(weft_after(60 * WEFT_SECOND));
}

/* The next call will yield, and the deadline will pass before it goes on. */
static weft_scope run_late(void)
{
    weft_detach(spawn(compute_for_a_minute, NULL));
    this_worker()->budget = 0;
    return weft_timeout(WEFT_SECOND);
}

FIBER_TEST(a_read_does_not_time_out_while_it_gives_others_a_turn, 1)
{
    clock_set_virtual(weft_now());
    open_all();
    write_x(blocking[1]);
    run_late();
    ck_assert_int_eq(read(blocking[0], &(char){0}, 1), 1);
}

static void cancel_fiber(void *fiber)
{
    weft_cancel(fiber);
}

FIBER_TEST(a_read_that_is_cancelled_while_it_gives_others_a_turn_takes_nothing, 1)
{
    open_all();
    write_x(blocking[1]);
    weft_detach(spawn(cancel_fiber, weft_self()));
    this_worker()->budget = 0;
    assert_fails(read(blocking[0], &(char){0}, 1), ECANCELED);
}

FIBER_TEST(a_poll_does_not_time_out_while_it_gives_others_a_turn, 1)
{
    clock_set_virtual(weft_now());
    open_all();
    struct epoll_event event = {.events = EPOLLOUT};
    assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, blocking[0], &event));
    weft_scope scope = run_late();
    ck_assert_int_eq(poll(&(struct pollfd){blocking[0], POLLOUT, 0}, 1, -1), 1);
    weft_scope_end(scope);
    run_late();
    ck_assert_int_eq(epoll_wait(epoll, &event, 1, -1), 1);
}

static _Thread_local char letter;

static void log_letters(void *own)
{
    int ends[2];
    assert_ok(pipe(ends));
    for (int i = 0; i < CALLS; i++) {
        letter = *(char *)own;
        ck_assert_int_eq(write(ends[1], &letter, 1), 1);
        ck_assert_int_eq(read(ends[0], &letter, 1), 1);
        ck_assert_int_eq(letter, *(char *)own);
    }
}

FIBER_TEST(a_turn_is_taken_when_the_buffer_is_not_in_use, 1)
{
    weft_fiber *other = spawn(log_letters, "b");
    log_letters("a");
    join(other);
}

/* The hooks guess at a number's kind from its last owner. Each kind follows each other here. */
TWIN_TEST(a_number_may_change_its_kind_unseen)
{
    static char buffer[BIG];
    for (int i = 0; i < 9 * 2; i++) {
        int kind = i % 2 ? i / 2 % 3 : i / 2 / 3, ends[2];
        if (kind == 0) {
            ends[0] = open(test_dir(), O_TMPFILE | O_RDWR, 0600);
            ends[1] = dup(ends[0]);
            ck_assert_int_eq(write(ends[1], pattern(), BIG - 1), BIG - 1);
            fsync(ends[0]);
            posix_fadvise(ends[0], BIG / 2, 0, POSIX_FADV_DONTNEED);
            lseek(ends[0], 0, SEEK_SET);
            ck_assert_int_eq(read(ends[0], buffer, BIG), BIG - 1);
        } else {
            assert_ok(kind == 1 ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
            struct task *reader = later(drain_pattern, ends[0]);
            ck_assert_int_eq(write(ends[1], pattern(), BIG), BIG);
            finish(reader);
        }
        fclose(fdopen(ends[0], "r"));
        fclose(fdopen(ends[1], "w"));
    }
}
