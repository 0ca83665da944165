#include "twin.h"

#include <limits.h>
#include <sys/epoll.h>
#include <sys/select.h>

int __poll_chk(struct pollfd *entries, nfds_t count, int timeout, size_t room);
int __ppoll_chk(struct pollfd *entries, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t room);

/* Every second one takes a signal mask. */
enum { POLL, PPOLL, POLL_CHK, PPOLL_CHK, SELECT, PSELECT, EPOLL_WAIT, EPOLL_PWAIT, CALLS };

/* Waits for `fd` to be readable, for under a second or, with -1, for ever. */
static int wait_readable(int call, int fd, int ms, const sigset_t *mask)
{
    struct pollfd entry = {fd, POLLIN, 0};
    struct timespec span = {0, ms * WEFT_MS}, *timeout = ms < 0 ? NULL : &span;
    fd_set set;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    struct epoll_event event = {.events = EPOLLIN};
    int epoll = epoll_create1(0);
    assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
    switch (call) {
    case POLL:
        return poll(&entry, 1, ms);
    case PPOLL:
        return ppoll(&entry, 1, timeout, mask);
    case POLL_CHK:
        return __poll_chk(&entry, 1, ms, sizeof entry);
    case PPOLL_CHK:
        return __ppoll_chk(&entry, 1, timeout, mask, sizeof entry);
    case SELECT:
        return select(fd + 1, &set, NULL, NULL, ms < 0 ? NULL : &(struct timeval){0, ms * 1000L});
    case PSELECT:
        return pselect(fd + 1, &set, NULL, NULL, timeout, mask);
    case EPOLL_WAIT:
        return epoll_wait(epoll, &event, 1, ms);
    default:
        return epoll_pwait(epoll, &event, 1, ms, mask);
    }
}

TWIN_TEST(every_poll_call_waits_and_times_out)
{
    int ends[2];
    char byte;
    socket_pair(ends);
    for (int call = 0; call < CALLS; call++) {
        ck_assert_int_eq(wait_readable(call, ends[0], 0, NULL), 0);
        weft_time began = weft_now();
        ck_assert_int_eq(wait_readable(call, ends[0], 3, NULL), 0);
        assert_took(began, 3);
        struct task *writer = later(write_x, ends[1]);
        ck_assert_int_eq(wait_readable(call, ends[0], -1, NULL), 1);
        ck_assert_int_eq(read(ends[0], &byte, 1), 1);
        finish(writer);
    }
}

static volatile nfds_t too_many = 2; /* or the compiler reports the overflow */

static void poll_past_the_array(void)
{
    __poll_chk(&(struct pollfd){-1, 0, 0}, too_many, 0, sizeof(struct pollfd));
}

static void ppoll_past_the_array(void)
{
    __ppoll_chk(&(struct pollfd){-1, 0, 0}, too_many, &(struct timespec){0}, NULL,
                sizeof(struct pollfd));
}

TEST(fortified_polls_still_check_their_arrays)
{
    assert_fiber_panics(poll_past_the_array, "buffer overflow");
    assert_fiber_panics(ppoll_past_the_array, "buffer overflow");
}

#if __GLIBC_PREREQ(2, 35)
TWIN_TEST(epoll_pwait2_waits_and_times_out)
{
    int ends[2], epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN, .data.u32 = 7}, got;
    socket_pair(ends);
    assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event));
    weft_time began = weft_now();
    int ready = epoll_pwait2(epoll, &got, 1, &(struct timespec){0, 3 * WEFT_MS}, NULL);
    if (ready < 0 && errno == ENOSYS)
        skip_test("epoll_pwait2 is missing in Valgrind, qemu-user and Linux before 5.11");
    ck_assert_int_eq(ready, 0);
    assert_took(began, 3);
    struct task *writer = later(write_x, ends[1]);
    ck_assert_int_eq(epoll_pwait2(epoll, &got, 1, NULL, NULL), 1);
    ck_assert_int_eq(got.data.u32, 7);
    finish(writer);
    assert_fails(epoll_pwait2(epoll, &got, 0, NULL, NULL), EINVAL);
}
#endif

TWIN_TEST(poll_takes_odd_entries)
{
    int ends[2];
    socket_pair(ends);
    int file = open(test_dir(), O_TMPFILE | O_RDWR, 0600); /* which epoll refuses */
    struct pollfd entries[] = {
        {ends[0], POLLIN, 0}, {-1, POLLIN, POLLIN}, {ends[0], POLLIN, 0}, {file, POLLPRI, 0}};
    for (int count = 4; count >= 3; count--) {
        struct task *writer = later(write_x, ends[1]);
        ck_assert_int_eq(poll(entries, count, -1), 2);
        ck_assert(entries[0].revents == POLLIN && entries[1].revents == 0);
        ck_assert_int_eq(read(ends[0], &(char){0}, 1), 1);
        finish(writer);
    }
    struct task *closer = later(close_fd, ends[1]);
    entries[0].events = 0;
    ck_assert_int_eq(poll(entries, 1, -1), 1);
    ck_assert_int_eq(entries[0].revents, POLLHUP);
    finish(closer);
    close(ends[0]);
    ck_assert_int_eq(poll(entries, 1, -1), 1);
    ck_assert_int_eq(entries[0].revents, POLLNVAL);
    ck_assert_int_eq(poll(NULL, 0, 1), 0);
    assert_fails(ppoll(NULL, 0, &(struct timespec){0, -1}, NULL), EINVAL);
}

TWIN_TEST(select_keeps_its_own_rules)
{
    int ends[2], ended[2];
    socket_pair(ends);
    assert_ok(pipe(ended));
    close(ended[1]);

    /* A hang-up is no exception, and a descriptor that is ready in two sets counts twice. */
    fd_set reads, writes, exceptions;
    FD_ZERO(&reads);
    writes = exceptions = reads;
    FD_SET(ends[0], &reads);
    FD_SET(ended[0], &exceptions);
    struct timeval timeout = {60, 0};
    struct task *writer = later(write_x, ends[1]);
    ck_assert_int_eq(select(INT_MAX, &reads, NULL, &exceptions, &timeout), 1);
    ck_assert(FD_ISSET(ends[0], &reads) && !FD_ISSET(ended[0], &exceptions));
    ck_assert(timeout.tv_sec > 0 && timeout.tv_sec < 60);
    finish(writer);
    FD_SET(ends[0], &writes);
    ck_assert_int_eq(select(FD_SETSIZE, &reads, &writes, NULL, NULL), 2);

    close(ends[0]);
    assert_fails(select(FD_SETSIZE, &reads, NULL, NULL, NULL), EBADF);
    ck_assert(FD_ISSET(ends[0], &reads));
    assert_fails(select(-1, NULL, NULL, NULL, NULL), EINVAL);
}

TWIN_TEST(mask_lets_a_blocked_signal_in)
{
    if (under_tsan())
        skip_test("under ThreadSanitizer the hooks do not see signal handlers");
    int ends[2];
    sigset_t blocked, open;
    socket_pair(ends);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &blocked, &open);
    signal_often(SA_RESTART, NULL);
    for (int call = PPOLL; call < CALLS; call += 2) {
        assert_fails(wait_readable(call, ends[0], -1, &open), EINTR);
        ck_assert_int_gt(atomic_exchange(&signals_seen, 0), 0);
    }
}

TWIN_TEST(mask_keeps_a_signal_from_ending_the_wait)
{
    if (under_tsan())
        skip_test("under ThreadSanitizer the hooks do not see signal handlers");
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    signal_often(0, NULL);
    ck_assert_int_eq(ppoll(NULL, 0, &(struct timespec){0, 3 * PAUSE_MS * WEFT_MS}, &blocked), 0);
}
