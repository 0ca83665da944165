#include <arpa/inet.h>
#include <fcntl.h>
#include <handles.h>
#include <sys/resource.h>
#include <weft/generator.h>

static struct sockaddr_in address;

static weft_io bound_socket(int type)
{
    weft_io io = weft_socket(AF_INET, type, 0);
    address = (struct sockaddr_in){AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    ck_assert_int_eq(bind(weft_io_fd(io), (struct sockaddr *)&address, size), 0);
    getsockname(weft_io_fd(io), (struct sockaddr *)&address, &size);
    return io;
}

static void greet(void *arg)
{
    weft_io io = weft_socket(AF_INET, *(int *)arg, 0);
    ck_assert_int_eq(weft_connect(io, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(weft_write(io, "", 0), 0);
    ck_assert_int_eq(weft_write(io, "hello", 5), 5);
    weft_close(io);
}

FIBER_TEST(connect_is_refused_and_then_accepted, 1)
{
    weft_io listener = bound_socket(SOCK_STREAM), early = weft_socket(AF_INET, SOCK_STREAM, 0);
    assert_fails(weft_connect(early, (struct sockaddr *)&address, sizeof address), ECONNREFUSED);
    listen(weft_io_fd(listener), 1);
    weft_fiber *client = spawn(greet, &(int){SOCK_STREAM});
    expect_text(weft_accept(listener, NULL, NULL), "hello");
    join(client);
}

FIBER_TEST(accept_takes_every_client_of_one_event_and_then_waits, 1)
{
    weft_io listener = bound_socket(SOCK_STREAM);
    listen(weft_io_fd(listener), 3);
    for (int i = 0; i < 3; i++)
        send_text(tcp_connect(ntohs(address.sin_port)), "early");
    for (int i = 0; i < 3; i++)
        expect_text(weft_accept(listener, NULL, NULL), "early");
    weft_fiber *client = spawn(greet, &(int){SOCK_STREAM});
    expect_text(weft_accept(listener, NULL, NULL), "hello");
    join(client);
}

FIBER_TEST(accept_recovers_from_a_lack_of_descriptors, 1)
{
    weft_io listener = bound_socket(SOCK_STREAM);
    listen(weft_io_fd(listener), 2);
    weft_sleep(0);
    for (int i = 0; i < 2; i++) /* Valgrind drops the connection that it refuses */
        send_text(tcp_connect(ntohs(address.sin_port)), "hello");
    int spare = dup(2);
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){spare + 1, before.rlim_max});
    assert_fails(weft_accept(listener, NULL, NULL), EMFILE);
    close(spare);
    expect_text(weft_accept(listener, NULL, NULL), "hello");
    setrlimit(RLIMIT_NOFILE, &before);
}

FIBER_TEST(datagrams_keep_their_borders, 1)
{
    weft_io io = bound_socket(SOCK_DGRAM);
    weft_fiber *client = spawn(greet, &(int){SOCK_DGRAM});
    char byte;
    struct sockaddr_in from = {0};
    socklen_t size = sizeof from;
    ck_assert_int_eq(weft_recvfrom(io, &byte, 1, 0, (struct sockaddr *)&from, &size), 0);
    ck_assert_int_eq(from.sin_addr.s_addr, htonl(INADDR_LOOPBACK));
    expect_text(io, "hello");
    join(client);
    assert_fails(weft_recvfrom(io, &byte, 1, MSG_DONTWAIT, NULL, NULL), EAGAIN);
}

static void wait_readable(void *fd)
{
    ck_assert_int_eq(weft_wait_fd(*(int *)fd, POLLIN), POLLIN);
}

FIBER_TEST(wait_fd_wakes_every_worker_and_leaves_the_mode, 2)
{
    int ends[2];
    socket_pair(ends);
    weft_fiber *waiters[4];
    for (int i = 0; i < COUNT(waiters); i++)
        until_parked(waiters[i] = spawn_on(i % 2, wait_readable, &ends[0]));
    ck_assert_int_eq(weft_wait_fd(ends[0], POLLOUT), POLLOUT);
    send_text(ends[1], "x");
    for (int i = 0; i < COUNT(waiters); i++)
        join(waiters[i]);
    ck_assert(!(fcntl(ends[0], F_GETFL) & O_NONBLOCK));
    close(ends[0]);
    assert_fails(weft_wait_fd(ends[0], POLLIN), EBADF);
}

struct wish {
    int fd, events;
};

static void wait_for_wish(void *arg)
{
    const struct wish *wish = arg;
    ck_assert_int_eq(weft_wait_fd(wish->fd, wish->events), wish->events);
}

FIBER_TEST(wait_fd_takes_each_of_polls_bits_on_a_handle, 1)
{
    static const int bits[] = {POLLIN, POLLRDNORM, POLLOUT, POLLWRNORM, POLLWRBAND};
    for (int i = 0; i < COUNT(bits); i++) {
        struct wire wire = unix_wire();
        fill_socket(wire.io);
        weft_fiber *waiter = spawn(wait_for_wish, &(struct wish){weft_io_fd(wire.io), bits[i]});
        until_parked(waiter);
        send_text(wire.peer, "x");
        for (char bytes[4096]; recv(wire.peer, bytes, sizeof bytes, MSG_DONTWAIT) > 0;)
            continue;
        join(waiter);
        weft_close(wire.io);
        close(wire.peer);
    }
}

static void note_outcome(void *arg, int error)
{
    ck_assert_int_eq(error, *(int *)arg);
    mark_step('x');
}

FAKE_CLOCK_TEST(when_ready_calls_once_for_data_close_or_deadline)
{
    int outcomes[] = {0, EBADF, ETIMEDOUT};
    struct wire wires[3];
    for (int i = 0; i < 3; i++) {
        wires[i] = unix_wire();
        weft_when_ready(wires[i].io, POLLIN, weft_after(WEFT_SECOND), note_outcome, &outcomes[i]);
    }
    send_text(wires[0].peer, "x");
    weft_close(wires[1].io);
    weft_sleep(WEFT_MS);
    ck_assert_str_eq(marked_steps(), "xx");
    weft_sleep(2 * WEFT_SECOND);
    weft_close(wires[2].io);
    weft_sleep(WEFT_SECOND);
    ck_assert_str_eq(marked_steps(), "xxx");
    assert_fails(weft_when_ready(wires[1].io, POLLIN, WEFT_FOREVER, note_outcome, NULL), EBADF);
}

static void emit_bytes(weft_generator *self, void *io)
{
    char byte;
    while (weft_read(*(weft_io *)io, &byte, 1) == 1 && weft_generator_emit(self, &byte) == 0)
        continue;
}

static void dribble(void *peer)
{
    for (int i = 0; i < 3; i++) {
        weft_sleep(WEFT_SECOND);
        send_text(*(int *)peer, "g");
    }
    close(*(int *)peer);
}

FAKE_CLOCK_TEST(a_generator_may_wait_for_a_socket)
{
    struct wire wire = unix_wire();
    weft_fiber *sender = spawn(dribble, &wire.peer);
    weft_generator *bytes = weft_generator_create(emit_bytes, &wire.io, 1, 0);
    for (char byte; weft_generator_next(bytes, &byte);)
        mark_step(byte);
    ck_assert_str_eq(marked_steps(), "ggg");
    weft_generator_destroy(bytes);
    join(sender);
}
