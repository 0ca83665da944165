/* weft_library_timeout: a hooked call fails only as it could on a thread. */
#include "twin.h"

#include <netdb.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <weft/group.h>
#include <weft/hooks.h>
#include <weft/internal/hooks.h>

static bool is_broken(int fd)
{
    struct pollfd entry = {fd, POLLIN, 0};
    return poll(&entry, 1, 0) == 1 && entry.revents & POLLHUP;
}

static void wait_in_one_way(int way, int fd)
{
    char byte;
    fd_set set;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    int epoll = epoll_create1(0);
    assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}));

    if (way == 0)
        ck_assert_int_eq(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1), 1);
    else if (way == 1)
        ck_assert_int_eq(select(fd + 1, &set, NULL, NULL, &(struct timeval){60, 0}), 1);
    else if (way == 2)
        ck_assert_int_eq(epoll_wait(epoll, &(struct epoll_event){0}, 1, -1), 1);
    else if (way == 3)
        ck_assert_int_lt(write(fd, pattern(), BIG), BIG);
    /* Not the end of the stream, which would pass for a whole answer, and no SIGPIPE. */
    assert_fails(read(fd, &byte, 1), ECONNRESET);
    assert_fails(write(fd, "x", 1), EPIPE);
}

FIBER_TEST(a_library_timeout_breaks_the_connection, 1)
{
    for (int way = 0; way < 5; way++) {
        int ends[2];
        narrow_pair(ends);
        unsigned interruptions = hook_interruptions();
        weft_time began = weft_now();
        weft_scope scope = weft_library_timeout(2 * WEFT_MS);
        wait_in_one_way(way, ends[0]);
        weft_scope_end(scope);
        assert_took(began, 2);
        ck_assert(is_broken(ends[0]));
        ck_assert_uint_ne(hook_interruptions(), interruptions);
    }
}

static void poll_in_child(void *fd)
{
    wait_in_one_way(0, *(int *)fd);
}

FIBER_TEST(children_of_a_group_inherit_a_library_timeout, 1)
{
    int ends[2];
    socket_pair(ends);
    weft_scope scope = weft_library_timeout(2 * WEFT_MS);
    weft_group *group = weft_group_open();
    assert_ok(weft_group_spawn(group, poll_in_child, ends, NULL));
    assert_fails(weft_group_close(group), ETIMEDOUT);
    weft_scope_end(scope);
    ck_assert(is_broken(ends[0]));
}

static void read_in_scope(void *fd)
{
    weft_scope scope = weft_library_timeout(WEFT_FOREVER);
    wait_in_one_way(0, *(int *)fd);
    assert_fails(weft_sleep(WEFT_SECOND), ECANCELED);
    weft_scope_end(scope);
    assert_fails(poll(NULL, 0, 1), ECANCELED);
}

FIBER_TEST(so_does_a_cancellation_in_its_scope, 1)
{
    int ends[2];
    socket_pair(ends);
    weft_fiber *reader = spawn(read_in_scope, ends);
    until_parked(reader);
    weft_cancel(reader);
    join(reader);
}

FIBER_TEST(library_scopes_nest_with_others, 1)
{
    int first[2], second[2];
    socket_pair(first);
    socket_pair(second);
    weft_scope outer = weft_library_timeout(WEFT_FOREVER);
    weft_scope_end(weft_library_timeout(0));
    weft_scope_end(weft_shield());
    weft_scope inner = weft_timeout(WEFT_MS);
    assert_fails(read(first[0], &(char){0}, 1), ECONNRESET);
    weft_scope_end(inner);
    weft_scope_end(outer);
    ck_assert(weft_current_deadline() == WEFT_FOREVER);

    outer = weft_timeout(WEFT_MS);
    assert_fails(read(second[0], &(char){0}, 1), ETIMEDOUT);
    inner = weft_library_timeout(WEFT_FOREVER);
    ck_assert(!is_broken(second[0]));
    assert_fails(read(second[0], &(char){0}, 1), ECONNRESET);
    weft_scope_end(inner);
    assert_fails(read(second[1], &(char){0}, 1), ETIMEDOUT);
    weft_scope_end(outer);
}

FIBER_TEST(an_overdue_call_that_need_not_wait_breaks_nothing, 1)
{
    int ends[2];
    tcp_pair(ends);
    write_x(ends[1]);
    ck_assert_int_eq(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1), 1);
    weft_scope scope = weft_library_timeout(0);
    write_x(ends[0]);
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 1);
    assert_fails(recv(ends[0], &(char){0}, 1, MSG_DONTWAIT), EAGAIN);
    ck_assert(!is_broken(ends[0]));
    weft_scope_end(scope);
}

FIBER_TEST(an_overdue_poll_spares_what_is_shared, 1)
{
    int port, connection[2], pair[2], listener = tcp_listen(&port), datagrams = udp_socket();
    tcp_pair(connection);
    socket_pair(pair);
    struct pollfd entries[] = {{connection[0], POLLIN, 0},
                               {pair[0], POLLIN, 0},
                               {listener, POLLIN, 0},
                               {datagrams, POLLIN, 0},
                               {-1, POLLIN, 0}};
    weft_scope scope = weft_library_timeout(WEFT_MS);
    ck_assert_int_eq(poll(entries, COUNT(entries), -1), 1);
    ck_assert(entries[0].revents & POLLHUP);
    assert_fails(accept(listener, NULL, NULL), ECONNABORTED);
    assert_fails(recv(datagrams, &(char){0}, 1, 0), ECONNREFUSED);
    weft_scope_end(scope);
    tcp_connect(port);
    assert_ok(accept(listener, NULL, NULL));
}

FIBER_TEST(an_overdue_connect_times_out, 1)
{
    struct sockaddr_un address = {AF_UNIX, ""};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", test_dir());
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), result;
    assert_ok(bind(listener, (struct sockaddr *)&address, sizeof address));
    assert_ok(listen(listener, 0));
    weft_scope scope = weft_library_timeout(WEFT_MS);
    do
        result = connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address);
    while (result == 0);
    assert_fails(result, ETIMEDOUT);
    weft_scope_end(scope);
}

FIBER_TEST(a_wait_with_no_such_failure_goes_on, 1)
{
    int ends[2];
    assert_ok(pipe(ends));
    pid_t child = fork();
    if (child == 0)
        _exit(usleep(5 * PAUSE_MS * 1000));
    struct task *writer = later(write_x, ends[1]);
    weft_scope scope = weft_library_timeout(WEFT_MS);
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 1);
    weft_time began = weft_now();
    ck_assert_int_eq(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 3), 0);
    assert_took(began, 3);
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    weft_scope_end(scope);
    finish(writer);
}

FIBER_TEST(an_overdue_sleep_or_look_up_fails_as_on_a_thread, 1)
{
    struct addrinfo *found;
    struct timespec left = {3600, 0};
    weft_scope scope = weft_library_timeout(WEFT_MS);
    assert_fails(nanosleep(&left, &left), EINTR);
    ck_assert_int_gt(left.tv_sec, 3500);
    ck_assert_int_eq(usleep(1000), 0);
    ck_assert_int_eq(getaddrinfo("localhost", NULL, NULL, &found), EAI_AGAIN);
    weft_scope_end(scope);
}
