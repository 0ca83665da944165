/* The retry loop. Only Unix sockets are used. They need no connect, and what is written has arrived
 * when the write returns, so the fake clock cannot overtake it. */
#include <fcntl.h>
#include <lab_checks.h>
#include <signal.h>
#include <sys/socket.h>

static int ends[2];
static char buffer[16], sent[1 << 20], received[sizeof sent];

static void open_ends(int timeout_option, int seconds)
{
    socket_pair(ends);
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){32768}, sizeof(int));
    setsockopt(ends[0], SOL_SOCKET, timeout_option, &(struct timeval){seconds, 0},
               sizeof(struct timeval));
}

CLOCKED_LAB_TEST(lab_read_parks_until_there_is_something)
{
    open_ends(SO_RCVTIMEO, 0);
    act_after(1000, put_byte, ends[1]);
    act_after(2000, hang_up, ends[1]);
    assert_gives(read(ends[0], buffer, sizeof buffer), 1);
    assert_clock("the read of a byte sent at 1 s returned", 1000, 1000);
    assert_gives(read(ends[0], buffer, sizeof buffer), 0);
    assert_clock("the read of the end, which came at 2 s, returned", 2000, 2000);
    assert_gives(send(ends[0], "x", 1, MSG_NOSIGNAL), -EPIPE);
}

CLOCKED_LAB_TEST(lab_read_does_not_wait_if_told_not_to)
{
    open_ends(SO_RCVTIMEO, 0);
    act_after(1000, put_byte, ends[1]);
    assert_gives(recv(ends[0], buffer, sizeof buffer, MSG_DONTWAIT), -EAGAIN);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    assert_gives(read(ends[0], buffer, sizeof buffer), -EAGAIN);
    assert_clock("reads that must not wait returned", 0, 0);
}

static void receive_all(void *total)
{
    size_t *done = total;
    for (ssize_t got; (got = read(ends[1], received + *done, sizeof received - *done)) > 0;)
        *done += got;
}

CLOCKED_LAB_TEST(lab_write_sends_everything)
{
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (char)test_random(&seed, 256);
    open_ends(SO_SNDTIMEO, 0);
    size_t total = 0;
    weft_fiber *reader = spawn(receive_all, &total);
    assert_gives(write(ends[0], sent, sizeof sent), sizeof sent);
    close(ends[0]);
    join(reader);
    ck_assert_msg(total == sizeof sent && memcmp(sent, received, total) == 0,
                  "the %zu bytes that arrived are not the %zu that were sent", total, sizeof sent);
}

CLOCKED_LAB_TEST(lab_socket_timeout_gives_eagain)
{
    open_ends(SO_RCVTIMEO, 2);
    assert_gives(read(ends[0], buffer, sizeof buffer), -EAGAIN);
    assert_clock("a read with an SO_RCVTIMEO of 2 s returned", 2000, 2001);
}

CLOCKED_LAB_TEST(lab_socket_timeout_covers_the_whole_call)
{
    open_ends(SO_RCVTIMEO, 2);
    act_after(1500, put_byte, ends[1]);
    assert_gives(recv(ends[0], buffer, sizeof buffer, MSG_WAITALL), 1);
    assert_clock("a recv with an SO_RCVTIMEO of 2 s, which got a byte at 1.5 s, returned", 2000,
                 2001);
}

CLOCKED_LAB_TEST(lab_partial_result_outranks_the_error)
{
    open_ends(SO_SNDTIMEO, 1);
    ssize_t written = write(ends[0], sent, sizeof sent);
    ssize_t arrived = recv(ends[1], received, sizeof received, MSG_DONTWAIT);
    ck_assert_msg(written > 0 && written == arrived,
                  "a write sent %zd bytes and then timed out, but it returned %zd", arrived,
                  written);

    put_byte(ends[1]);
    act_after(1000, hang_up, ends[1]);
    assert_gives(recv(ends[0], buffer, sizeof buffer, MSG_WAITALL), 1);
}

CLOCKED_LAB_TEST(lab_read_obeys_the_fibers_deadline)
{
    open_ends(SO_RCVTIMEO, 5);
    weft_scope scope = weft_timeout(WEFT_SECOND);
    assert_gives(read(ends[0], buffer, sizeof buffer), -ETIMEDOUT);
    assert_clock("a read under a deadline of 1 s returned", 1000, 1001);
    put_byte(ends[1]);
    assert_gives(read(ends[0], buffer, sizeof buffer), -ETIMEDOUT);
    weft_scope_end(scope);
    assert_gives(read(ends[0], buffer, sizeof buffer), 1);
}

CLOCKED_LAB_TEST(lab_read_restarts_as_the_kernel_would)
{
    catch_signal(SIGUSR1, SA_RESTART);
    open_ends(SO_RCVTIMEO, 0);
    act_after(1000, raise_signal, SIGUSR1);
    act_after(2000, put_byte, ends[1]);
    assert_gives(read(ends[0], buffer, sizeof buffer), 1);

    open_ends(SO_RCVTIMEO, 5);
    act_after(1000, raise_signal, SIGUSR1);
    assert_gives(read(ends[0], buffer, sizeof buffer), -EINTR);

    open_ends(SO_RCVTIMEO, 0);
    put_byte(ends[1]);
    act_after(1000, raise_signal, SIGUSR1);
    act_after(2000, put_byte, ends[1]);
    assert_gives(recv(ends[0], buffer, 2, MSG_WAITALL), 1);
}
