/* The hooked connect, and borrowing O_NONBLOCK. */
#include <fcntl.h>
#include <lab_checks.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <weft/internal/errors.h>

static struct sockaddr_storage address;
static socklen_t address_size;

/* A socket with an address that the kernel chose, which connect_to_it then uses. */
static int bound_socket(int family)
{
    struct sockaddr_in any = {.sin_family = family, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(family, SOCK_STREAM, 0);
    socklen_t size = family == AF_UNIX ? sizeof(sa_family_t) : sizeof any;
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&any, size), 0);
    address_size = sizeof address;
    ck_assert_int_eq(getsockname(fd, (struct sockaddr *)&address, &address_size), 0);
    return fd;
}

static int connect_to_it(int fd)
{
    return connect(fd, (struct sockaddr *)&address, address_size);
}

/* A listener whose queue is full, so that a connect to it has to wait. */
static int full_listener(int family)
{
    int listener = bound_socket(family);
    ck_assert_int_eq(listen(listener, 0), 0);
    assert_gives(connect_to_it(socket(family, SOCK_STREAM, 0)), 0);
    /* The client is done a step before the listener is. poll itself is a later task. */
    ck_assert_int_eq(SYSCALL(SYS_ppoll, &(struct pollfd){listener, POLLIN, 0}, 1L, NULL, NULL, 0L),
                     1);
    return listener;
}

static void assert_blocking(int fd, const char *when)
{
    ck_assert_msg(!(fcntl(fd, F_GETFL) & O_NONBLOCK), "a blocking socket has O_NONBLOCK set %s",
                  when);
}

static void connect_and_be_refused(void)
{
    int listener = bound_socket(AF_INET), fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_gives(connect_to_it(fd), -ECONNREFUSED);
    assert_blocking(fd, "after a connect that failed");
    ck_assert_int_eq(listen(listener, 1), 0);
    assert_gives(connect_to_it(fd), 0);
    assert_gives(connect_to_it(fd), -EISCONN);
    close(listener);
}

TEST_WITH_LIMIT(lab_connect_reports_a_refusal, 3)
{
    run_on_fibers(1, connect_and_be_refused);
}

static void connect_and_talk(void)
{
    int listener = bound_socket(AF_INET), fd = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(listen(listener, 1), 0);
    assert_gives(connect_to_it(fd), 0);
    assert_blocking(fd, "after a connect that succeeded");
    put_byte(accept(listener, NULL, NULL));
    assert_blocking(listener, "after an accept");
    assert_gives(read(fd, &(char){0}, 1), 1);
}

TEST_WITH_LIMIT(lab_connect_leaves_a_blocking_socket, 3)
{
    run_on_fibers(1, connect_and_talk);
}

static void connect_without_waiting(void)
{
    full_listener(AF_INET);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_gives(connect_to_it(fd), -EINPROGRESS);
    ck_assert_msg(fcntl(fd, F_GETFL) & O_NONBLOCK, "connect cleared the program's own O_NONBLOCK");
    assert_gives(connect_to_it(fd), -EALREADY);
}

TEST_WITH_LIMIT(lab_connect_keeps_the_programs_flag, 3)
{
    run_on_fibers(1, connect_without_waiting);
}

static void look_at_flags(int fd)
{
    assert_blocking(fd, "while its connect is parked");
}

static void connect_and_time_out(void)
{
    full_listener(AF_INET);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0, 20000}, sizeof(struct timeval));
    act_after(0, look_at_flags, fd);
    weft_time began = weft_now();
    assert_gives(connect_to_it(fd), -EINPROGRESS);
    ck_assert_msg(weft_now() - began >= 20 * WEFT_MS, "connect gave up before its SO_SNDTIMEO");
    assert_blocking(fd, "after a connect that timed out");
}

TEST_WITH_LIMIT(lab_connect_times_out_with_einprogress, 3)
{
    run_on_fibers(1, connect_and_time_out);
}

static void take_client(int listener)
{
    ck_assert_int_ge(accept(listener, NULL, NULL), 0);
}

CLOCKED_LAB_TEST(lab_connect_waits_for_room_in_a_backlog)
{
    act_after(100, take_client, full_listener(AF_UNIX));
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_gives(connect_to_it(fd), 0);
    assert_clock("a connect to a queue that had room from 100 ms on returned", 100, 200);
    assert_gives(write(fd, "x", 1), 1);
}
