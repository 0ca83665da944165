/* The hooked poll. */
#include <lab_checks.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

enum { PAIRS = 3 };
static int ends[PAIRS][2];
static struct pollfd entries[PAIRS];

static void open_entries(void)
{
    for (int i = 0; i < PAIRS; i++) {
        socket_pair(ends[i]);
        entries[i] = (struct pollfd){ends[i][0], POLLIN, POLLPRI};
    }
}

static void assert_revents(int first, int second, int third)
{
    int expected[PAIRS] = {first, second, third};
    for (int i = 0; i < PAIRS; i++)
        ck_assert_msg(entries[i].revents == expected[i], "entry %d has revents %#x; expected %#x",
                      i, entries[i].revents, expected[i]);
}

CLOCKED_LAB_TEST(lab_poll_wakes_for_any_entry)
{
    open_entries();
    act_after(1000, put_byte, ends[2][1]);
    assert_gives(poll(entries, PAIRS, 5000), 1);
    assert_clock("a poll whose last entry was ready at 1 s returned", 1000, 1000);
    assert_revents(0, 0, POLLIN);

    entries[0].events = POLLOUT;
    assert_gives(poll(entries, PAIRS, -1), 2);
    assert_revents(POLLOUT, 0, POLLIN);
}

static void drain(int fd)
{
    static char bytes[4096];
    while (recv(fd, bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
}

CLOCKED_LAB_TEST(lab_poll_waits_for_the_events_asked_for)
{
    static const char bytes[4096];
    open_entries();
    while (send(ends[1][0], bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
    entries[1].events = POLLOUT;
    act_after(1000, drain, ends[1][1]);
    assert_gives(poll(entries, PAIRS, 5000), 1);
    assert_clock("a poll for POLLOUT on a socket that had room at 1 s returned", 1000, 1000);
    assert_revents(0, POLLOUT, 0);
}

CLOCKED_LAB_TEST(lab_poll_times_out_with_zero)
{
    open_entries();
    assert_gives(poll(entries, PAIRS, 2000), 0);
    assert_clock("a poll with a timeout of 2 s returned", 2000, 2001);
    assert_revents(0, 0, 0);
    assert_gives(poll(NULL, 0, 1000), 0);
    assert_clock("a further poll of nothing for 1 s returned", 3000, 3002);

    assert_gives(poll(entries, PAIRS, 0), 0);
    put_byte(ends[1][1]);
    assert_gives(poll(entries, PAIRS, 0), 1);
}

CLOCKED_LAB_TEST(lab_poll_copes_with_missing_descriptors)
{
    open_entries();
    entries[0].fd = -1;
    act_after(1003, hang_up, ends[1][0]);
    assert_gives(poll(entries, PAIRS, 5000), 1);
    assert_clock("a poll whose second descriptor was closed at 1003 ms returned", 1003, 1003);
    assert_revents(0, POLLNVAL, 0);
}

CLOCKED_LAB_TEST(lab_poll_obeys_the_fibers_deadline)
{
    open_entries();
    weft_scope scope = weft_timeout(WEFT_SECOND);
    assert_gives(poll(entries, PAIRS, 5000), -ETIMEDOUT);
    assert_clock("a poll under a deadline of 1 s returned", 1000, 1001);
    put_byte(ends[0][1]);
    assert_gives(poll(entries, PAIRS, 5000), -ETIMEDOUT);
    weft_scope_end(scope);
}

CLOCKED_LAB_TEST(lab_ppoll_lets_a_blocked_signal_in)
{
    sigset_t none, blocked;
    sigemptyset(&none);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    catch_signal(SIGUSR1, 0);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);

    open_entries();
    int lowest_free = dup(ends[0][0]);
    close(lowest_free);
    act_after(1000, raise_signal, SIGUSR1);
    assert_gives(ppoll(entries, PAIRS, &(struct timespec){5, 0}, &none), -EINTR);
    assert_clock("a ppoll that let in a signal raised at 1 s returned", 1000, 1000);

    weft_timeout(WEFT_SECOND);
    assert_gives(ppoll(entries, PAIRS, NULL, &none), -ETIMEDOUT);
    ck_assert_msg(dup(ends[0][0]) == lowest_free, "a ppoll left a descriptor open");
}
