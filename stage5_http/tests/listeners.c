/* Serving on a listener that exists, and sharing a port. */
#include "support/peers.h"

#include <fcntl.h>
#include <signal.h>
#include <weft/socket.h>

static weft_io listen_on_fd(int fd)
{
    char text[32];
    snprintf(text, sizeof text, "fd:%d", fd);
    return weft_listen(text);
}

FIBER_TEST(listener_is_taken_over_only_if_it_listens, 1)
{
    int port, fd = tcp_listen(&port), client = tcp_connect(port), ends[2];
    assert_fails(listen_on_fd(client), EINVAL);
    ck_assert_int_eq(pipe(ends), 0);
    assert_fails(listen_on_fd(ends[0]), ENOTSOCK);
    ck_assert_int_eq(close(ends[0]), 0); /* it is still ours */
    const char *bad[] = {"fd:", "fd:x", "fd:3x", "fd:-1", "fd:4294967299", "fd:99999"};
    for (int i = 0; i < COUNT(bad); i++)
        assert_fails(weft_listen(bad[i]), EBADF);

    weft_io listener = listen_on_fd(fd);
    ck_assert_int_eq(weft_io_fd(listener), fd);
    ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
    assert_fails(listen_on_fd(fd), EEXIST);
    ck_assert_int_eq(weft_close(weft_accept(listener, NULL, NULL)), 0);
    weft_close(listener);
}

FIBER_TEST(listener_shares_its_port_only_when_asked, 1)
{
    weft_io first = weft_listen("reuseport:127.0.0.1:0");
    weft_address bound;
    ck_assert_int_eq(weft_address_local(&bound, first), 0);
    char plain[WEFT_ADDRESS_TEXT_MAX], shared[2 * WEFT_ADDRESS_TEXT_MAX];
    snprintf(shared, sizeof shared, "reuseport:%s", weft_address_format(&bound, plain));
    assert_fails(weft_listen(plain), EADDRINUSE);
    ck_assert_int_eq(weft_close(weft_listen(shared)), 0);
    weft_close(first);
}

TEST(listener_variables_count_only_for_the_process_that_they_name)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    setenv("LISTEN_FDS", "2", 1);
    setenv("LISTEN_PID", "0", 1);
    ck_assert_int_eq(weft_activated_sockets(), 0);
    setenv("LISTEN_PID", pid, 1);
    ck_assert_int_eq(weft_activated_sockets(), 2);
    setenv("LISTEN_FDS", "two", 1);
    ck_assert_int_eq(weft_activated_sockets(), 0);
}

/* The client connects while no server runs, as one does in the middle of a restart. */
TEST(listener_from_socket_activation_keeps_its_clients_between_servers)
{
    int port, fd = tcp_listen(&port);
    ck_assert_int_eq(fcntl(fd, F_SETFD, 0), 0);
    const char *programs[] = {"bin/weft-httpd --workers 1", "stage5/hello"};
    for (int i = 0; i < COUNT(programs); i++) {
        int client = tcp_connect(port);
        dprintf(client, "GET /hello HTTP/1.0\r\n\r\n");
        struct server server = server_start(
            "sh -c 'LISTEN_PID=$$ LISTEN_FDS=1 exec $TEST_BUILD/%s' 3<&%d", programs[i], fd);
        ck_assert_int_eq(server.port, port);
        char answer[512] = "";
        ck_assert_int_gt(recv(client, answer, sizeof answer - 1, MSG_WAITALL), 0);
        assert_contains(answer, "Hello, World!");
        close(client);
        ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
    }
}
