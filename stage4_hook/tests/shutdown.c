/* shutdown is how one thread ends another's wait on a socket. */
#include "twin.h"

#include <sys/un.h>

/* It fails on a socket that is not connected, but takes effect all the same. */
static void shut_down(int fd)
{
    shutdown(fd, SHUT_RDWR);
}

TWIN_TEST(shutdown_ends_a_wait_for_datagrams)
{
    char byte;
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1}};
    int fds[] = {udp_socket(), socket(AF_UNIX, SOCK_DGRAM, 0)};
    for (int i = 0; i < 2; i++) {
        struct task *stopper = later(shut_down, fds[i]);
        ck_assert_int_eq(recv(fds[i], &byte, 1, 0), 0);
        finish(stopper);
        ck_assert_int_eq(read(fds[i], &byte, 1), 0);
        ck_assert_int_eq(recvmmsg(fds[i], &message, 1, 0, NULL), 1);
        ck_assert_int_eq(message.msg_len, 0);
        assert_fails(recv(fds[i], &byte, 1, MSG_DONTWAIT), EAGAIN);
    }
}

TWIN_TEST(shutdown_ends_an_accept_on_a_unix_socket)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un any = {.sun_family = AF_UNIX};
    assert_ok(bind(fd, (struct sockaddr *)&any, sizeof any.sun_family));
    assert_ok(listen(fd, 1));
    struct task *stopper = later(shut_down, fd);
    assert_fails(accept(fd, NULL, NULL), EINVAL);
    finish(stopper);
}

/* A socket that has not begun to connect reports a hang-up. */
static void shut_down_once_connecting(int fd)
{
    while (poll(&(struct pollfd){fd, 0, 0}, 1, 0) == 1)
        usleep(1000);
    shut_down(fd);
}

TWIN_TEST(shutdown_ends_a_connect)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *to = (struct sockaddr *)&address;
    int server = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_ok(bind(server, to, sizeof address));
    assert_ok(listen(server, 0));
    address = address_of(server);
    assert_ok(connect(socket(AF_INET, SOCK_STREAM, 0), to, sizeof address));
    poll(&(struct pollfd){server, POLLIN, 0}, 1, -1); /* now its backlog is full */

    struct task *stopper = later(shut_down_once_connecting, fd);
    ck_assert_int_eq(connect(fd, to, sizeof address), -1);
    ck_assert(errno == ECONNRESET || errno == EPIPE); /* kernels differ */
    finish(stopper);
}

TWIN_TEST(shutdown_ends_a_write)
{
    for (int kind = 0; kind < 2; kind++) {
        int ends[2];
        (kind ? narrow_pair : socket_pair)(ends);
        write_x(ends[0]);
        struct task *stopper = later(shut_down, ends[0]);
        ck_assert_int_lt(write(ends[0], pattern(), BIG), BIG);
        assert_fails(write(ends[0], "x", 1), EPIPE);
        finish(stopper);
    }
}
