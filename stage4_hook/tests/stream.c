/* When a read from a stream socket has had enough. */
#include "twin.h"

#include <linux/net_tstamp.h>
#include <sys/uio.h>

static void set_option(int fd, int option, int value)
{
    assert_ok(setsockopt(fd, SOL_SOCKET, option, &value, sizeof value));
}

/* Leaves one byte waiting at ends[0]. */
static void send_first_byte(const int ends[2])
{
    write_x(ends[1]);
    ck_assert_int_eq(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1), 1);
}

static void write_abc(int fd)
{
    ck_assert_int_eq(write(fd, "abc", 3), 3);
}

TWIN_TEST(reads_wait_for_the_low_water_mark)
{
    for (int call = 0; call < 5; call++) {
        int ends[2];
        char text[8] = "";
        (call < 3 ? tcp_pair : socket_pair)(ends);
        send_first_byte(ends);
        set_option(ends[0], SO_RCVLOWAT, 3);
        struct task *writer = later(write_abc, ends[1]);
        ssize_t got = call % 3 == 0 ? read(ends[0], text, 7)
                                    : recv(ends[0], text, 7, call == 2 ? MSG_PEEK : 0);
        ck_assert_msg(got == 4, "call %d gave %zd", call, got);
        ck_assert_str_eq(text, "xabc");
        finish(writer);
    }
}

TWIN_TEST(low_water_mark_has_its_exceptions)
{
    int ends[2];
    char text[8];
    socket_pair(ends);
    set_option(ends[0], SO_RCVLOWAT, 6);
    write_abc(ends[1]);
    ck_assert_int_eq(recv(ends[0], text, 8, MSG_PEEK), 3);
    ck_assert_int_eq(read(ends[0], text, 2), 2);
    ck_assert_int_eq(recv(ends[0], text, 8, MSG_DONTWAIT), 1);
    write_x(ends[1]);
    struct task *closer = later(close_fd, ends[1]);
    ck_assert_int_eq(read(ends[0], text, 8), 1);
    finish(closer);

    assert_ok(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    set_option(ends[0], SO_RCVLOWAT, 6);
    write_abc(ends[1]);
    ck_assert_int_eq(read(ends[0], text, 8), 3);
}

TWIN_TEST(waitall_stops_at_the_urgent_mark)
{
    int ends[2];
    char text[4];
    tcp_pair(ends);
    ck_assert_int_eq(send(ends[1], "x!", 2, MSG_OOB), 2);
    write_abc(ends[1]);
    ck_assert_int_eq(recv(ends[0], text, 4, MSG_WAITALL), 1);
    ck_assert_int_eq(recv(ends[0], text, 4, MSG_WAITALL | MSG_OOB), 1);
    ck_assert_int_eq(text[0], '!');
}

TWIN_TEST(waitall_peeks_from_the_peek_offset)
{
    int ends[2];
    char text[5] = "";
    tcp_pair(ends);
    if (setsockopt(ends[0], SOL_SOCKET, SO_PEEK_OFF, &(int){0}, sizeof(int)) < 0)
        skip_test("this kernel has SO_PEEK_OFF only for Unix sockets");
    send_first_byte(ends);
    struct task *writer = later(write_abc, ends[1]);
    ck_assert_int_eq(recv(ends[0], text, 4, MSG_WAITALL | MSG_PEEK), 4);
    ck_assert_str_eq(text, "xabc");
    finish(writer);
}

TWIN_TEST(waitall_goes_on_when_credentials_are_dropped)
{
    int ends[2];
    char text[4];
    socket_pair(ends);
    set_option(ends[0], SO_PASSCRED, 1);
    send_first_byte(ends);
    struct task *writer = later(write_abc, ends[1]);
    ck_assert_int_eq(recv(ends[0], text, 4, MSG_WAITALL), 4);
    finish(writer);
}

TWIN_TEST(waitall_takes_one_entry_of_the_error_queue)
{
    int ends[2];
    char text[1024];
    tcp_pair(ends);
    int stamps = SOF_TIMESTAMPING_TX_SCHED | SOF_TIMESTAMPING_TX_SOFTWARE;
    if (setsockopt(ends[0], SOL_SOCKET, SO_TIMESTAMPING, &stamps, sizeof stamps) < 0)
        skip_test("SO_TIMESTAMPING is missing, as in some emulators");
    write_x(ends[0]); /* which queues a report for each of the two */
    ck_assert_int_eq(read(ends[1], text, 1), 1);
    struct msghdr message = {.msg_iov = &(struct iovec){text, sizeof text},
                             .msg_iovlen = 1,
                             .msg_control = (long[64]){0}};
    for (int entry = 0; entry < 2; entry++) {
        message.msg_controllen = sizeof(long[64]);
        ck_assert_int_gt(recvmsg(ends[0], &message, MSG_ERRQUEUE | MSG_WAITALL), 0);
    }
}

TWIN_TEST(unix_socket_ignores_the_error_queue_flag)
{
    int ends[2];
    socket_pair(ends);
    struct task *writer = later(write_x, ends[1]);
    ck_assert_int_eq(recv(ends[0], &(char){0}, 1, MSG_ERRQUEUE), 1);
    finish(writer);
}
