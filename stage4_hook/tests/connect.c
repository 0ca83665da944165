#include "twin.h"

#include <sys/un.h>

static int connect_to(int fd, int server)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    assert_ok(getsockname(server, (struct sockaddr *)&address, &size));
    return connect(fd, (struct sockaddr *)&address, size);
}

static int bound_socket(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_ok(bind(fd, (struct sockaddr *)&address, sizeof address));
    return fd;
}

TWIN_TEST(connect_reports_refusal_and_can_try_again)
{
    int server = bound_socket(), fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_fails(connect_to(fd, server), ECONNREFUSED);
    ck_assert(!has_nonblock(fd));
    assert_ok(listen(server, 1));
    ck_assert_int_eq(connect_to(fd, server), 0);
    ck_assert(!has_nonblock(fd));
    assert_fails(connect_to(fd, server), EISCONN);
}

TWIN_TEST(connect_that_does_not_finish_is_in_progress)
{
    int server = bound_socket();
    assert_ok(listen(server, 0));
    assert_ok(connect_to(socket(AF_INET, SOCK_STREAM, 0), server));
    poll(&(struct pollfd){server, POLLIN, 0}, 1, -1); /* now its backlog is full */

    int fd = socket(AF_INET, SOCK_STREAM, 0);
    set_timeout(fd, SO_SNDTIMEO, 10);
    assert_fails(connect_to(fd, server), EINPROGRESS);
    assert_fails(connect_to(fd, server), EALREADY);

    fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_fails(connect_to(fd, server), EINPROGRESS);
    ck_assert(has_nonblock(fd));
}

static void accept_one(int listener)
{
    int fd = accept(listener, NULL, NULL);
    assert_ok(fd);
    ck_assert(!has_nonblock(fd));
    close(fd);
}

TWIN_TEST(unix_connect_waits_for_the_backlog_without_spinning)
{
    int server = socket(AF_UNIX, SOCK_STREAM, 0), fd = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    assert_ok(bind(server, (struct sockaddr *)&address, sizeof(sa_family_t))); /* any name */
    assert_ok(listen(server, 0));
    assert_ok(connect_to(socket(AF_UNIX, SOCK_STREAM, 0), server));

    set_timeout(fd, SO_SNDTIMEO, 100);
    clock_t before = clock();
    assert_fails(connect_to(fd, server), EAGAIN);
    ck_assert(test_is_instrumented() || clock() - before < CLOCKS_PER_SEC / 20);

    set_timeout(fd, SO_SNDTIMEO, 0);
    struct task *acceptor = later(accept_one, server);
    ck_assert_int_eq(connect_to(fd, server), 0);
    finish(acceptor);
}

static void connect_one(int port)
{
    close(tcp_connect(port));
}

TWIN_TEST(accept_waits_and_times_out)
{
    int port, listener = tcp_listen(&port);
    struct sockaddr_in peer = {0};
    struct task *client = later(connect_one, port);
    int fd = accept4(listener, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}, SOCK_NONBLOCK);
    ck_assert(has_nonblock(fd) && !has_nonblock(listener));
    ck_assert_int_eq(peer.sin_family, AF_INET);
    finish(client);

    assert_fails(accept(fd, NULL, NULL), EINVAL);
    set_timeout(listener, SO_RCVTIMEO, 10);
    assert_fails(accept(listener, NULL, NULL), EAGAIN);
}

static void shut_down(int fd)
{
    assert_ok(shutdown(fd, SHUT_RDWR));
}

TWIN_TEST(shutdown_ends_an_accept)
{
    int port, listener = tcp_listen(&port);
    struct task *stopper = later(shut_down, listener);
    assert_fails(accept(listener, NULL, NULL), EINVAL);
    finish(stopper);
}

enum { ARRIVALS = 200 };

static void accept_many(void *listener)
{
    int copy = dup(*(int *)listener);
    for (int i = 0; i < ARRIVALS; i++)
        accept_one(copy);
}

FIBER_TEST(borrowed_flag_is_never_seen_by_another_worker, 3)
{
    int port, listener = tcp_listen(&port);
    weft_fiber *one = spawn_on(1, accept_many, &listener),
               *two = spawn_on(2, accept_many, &listener);
    for (int i = 0; i < 2 * ARRIVALS; i++) {
        connect_one(port);
        int seen = 0;
        for (int look = 0; look < 20; look++)
            seen += has_nonblock(listener);
        ck_assert_int_eq(seen, 0);
    }
    join(one);
    join(two);
}
