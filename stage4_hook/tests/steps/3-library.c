/* Step 4.3: an unmodified shared library, libclient.c, and the calls that such libraries make.
 *
 * These tests have one worker. If a call blocks its thread, the test ends at its time limit. */
#include "client.h"

#include <before_main.h>
#include <connections.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>

enum { LARGE = 1 << 20 };

static char large[LARGE], received[LARGE];
static int ends[2];
static atomic_int finished;
static const struct client *client;

static void load_client(void)
{
    void *library = dlopen(beside_the_tests("libclient.so"), RTLD_NOW);
    expect(library, "cannot load the client library: %s", dlerror());
    client = dlsym(library, "client");
}

/* One receive, made on a fiber of its own. It uses the library's __recv_chk if that is loaded. */
static struct {
    size_t size;
    int flags;
    ssize_t result;
    char text[17];
} call;

static void make_call(void *arg)
{
    (void)arg;
    errno = EDOM;
    call.result = client ? client->recv(ends[0], call.text, call.size, call.flags)
                         : recv(ends[0], call.text, call.size, call.flags);
    expect(call.result >= 0, "recv failed with %s", error_name(errno));
    expect(errno == EDOM, "recv succeeded, but changed errno to %s", error_name(errno));
    finished++;
}

static void begin_recv(size_t size, int flags)
{
    finished = 0;
    memset(&call, 0, sizeof call);
    call.size = size;
    call.flags = flags;
    weft_detach(spawn(make_call, NULL));
    let_others_run();
}

static void send_part(const char *text)
{
    expect(!finished, "recv returned \"%s\" when it should still have waited", call.text);
    put_text(ends[1], text);
    weft_sleep(WEFT_MS);
}

static void end_recv(const char *expected)
{
    sleep_until_count(&finished, 1, "recv returns");
    expect_text("what recv gave", call.text, expected);
    expect_equal("the result of recv", call.result, strlen(expected));
}

static void try_recv_flags(void)
{
    socket_pair(ends);
    begin_recv(16, 0);
    send_part("plain");
    end_recv("plain");

    begin_recv(16, MSG_PEEK);
    send_part("peek");
    end_recv("peek");
    begin_recv(16, MSG_DONTWAIT);
    end_recv("peek");

    begin_recv(8, MSG_WAITALL);
    send_part("ab");
    send_part("cde");
    send_part("fghij");
    end_recv("abcdefgh");

    begin_recv(8, MSG_WAITALL);
    send_part("k");
    close(ends[1]);
    end_recv("ijk");
    begin_recv(8, MSG_WAITALL);
    end_recv("");
}

/* recv waits with no flag, with MSG_PEEK and with MSG_WAITALL.
 * Expected: MSG_PEEK leaves the data. MSG_WAITALL waits for the whole size, or the end of the
 * stream. */
FIBER_TEST(recv_waits_as_its_flags_say, 1)
{
    try_recv_flags();
}

/* recv and send are called with MSG_DONTWAIT, and on a non-blocking socket, also with MSG_WAITALL.
 * Expected: They do what they can at once, or fail with EAGAIN. */
FIBER_TEST(recv_and_send_can_refuse_to_wait, 1)
{
    weft_scope scope = weft_timeout(PATIENCE_MS * WEFT_MS);
    for (int nonblocking = 0; nonblocking < 2; nonblocking++) {
        int flags = nonblocking ? 0 : MSG_DONTWAIT;
        expect_result(socketpair(AF_UNIX, SOCK_STREAM | nonblocking * SOCK_NONBLOCK, 0, ends), 0);
        assert_fails(recv(ends[0], received, 1, flags), EAGAIN);
        ssize_t part = send(ends[1], large, LARGE, flags);
        expect(part > 0 && part < LARGE, "a send of 1 MiB that may not wait returned %zd", part);
        assert_fails(send(ends[1], large, LARGE, flags), EAGAIN);
        expect_result(recv(ends[0], received, LARGE, flags | MSG_WAITALL), part);
        expect(weft_sleep(0) == 0, "a call that may not wait went on until the deadline");
    }
    weft_scope_end(scope);
}

static void send_large(void *arg)
{
    (void)arg;
    fill_pattern(large, LARGE, 1);
    expect_result(send(ends[1], large, LARGE, MSG_NOSIGNAL), LARGE);
}

/* One fiber sends 1 MiB in one call, and another receives it in one call with MSG_WAITALL.
 * Expected: Both return the whole size, and the sockets stay blocking. */
FIBER_TEST(send_goes_on_until_everything_is_sent, 1)
{
    socket_pair(ends);
    weft_fiber *sender = spawn(send_large, NULL);
    expect_result(recv(ends[0], received, LARGE, MSG_WAITALL), LARGE);
    join(sender);
    expect_equal("the offset of the first wrong byte", pattern_differs(received, LARGE, 1), -1);
    expect(!((fcntl(ends[0], F_GETFL) | fcntl(ends[1], F_GETFL)) & O_NONBLOCK),
           "a socket was left non-blocking");
}

/* A deadline comes while recv waits for data, while it waits for the rest with MSG_WAITALL, and
 * while send waits for room.
 * Expected: A call that has moved bytes returns how many. The others fail with ETIMEDOUT. */
FIBER_TEST(deadline_ends_recv_and_send, 1)
{
    socket_pair(ends);
    weft_scope scope = weft_timeout(3 * WEFT_MS);
    assert_fails(recv(ends[0], received, 8, 0), ETIMEDOUT);
    weft_scope_end(scope);

    put_text(ends[1], "abc");
    scope = weft_timeout(20 * WEFT_MS);
    ssize_t got = recv(ends[0], received, 8, MSG_WAITALL);
    weft_scope_end(scope);
    size_t left = drain_socket(ends[0]);
    expect((got < 0 ? 0 : got) + left == 3,
           "3 bytes had come when a recv with MSG_WAITALL timed "
           "out: it returned %zd, and left %zu",
           got, left);

    fill_socket(ends[1]);
    scope = weft_timeout(3 * WEFT_MS);
    assert_fails(send(ends[1], "x", 1, 0), ETIMEDOUT);
    weft_scope_end(scope);
}

static volatile sig_atomic_t broken_pipes;

static void count_broken_pipe(int signo)
{
    (void)signo;
    broken_pipes++;
}

/* send is called on a socket whose peer has gone, with and without MSG_NOSIGNAL. recv and send are
 * called on a pipe.
 * Expected: Only the send without the flag raises SIGPIPE. On the pipe both fail with ENOTSOCK. */
FIBER_TEST(send_and_recv_fail_as_on_a_thread, 1)
{
    signal(SIGPIPE, count_broken_pipe);
    socket_pair(ends);
    close(ends[0]);
    assert_fails(send(ends[1], "x", 1, MSG_NOSIGNAL), EPIPE);
    expect_equal("SIGPIPE signals after a send with MSG_NOSIGNAL", broken_pipes, 0);
    assert_fails(send(ends[1], "x", 1, 0), EPIPE);
    expect_equal("SIGPIPE signals after a send without flags", broken_pipes, 1);

    expect_result(pipe(ends), 0);
    assert_fails(send(ends[1], "x", 1, 0), ENOTSOCK);
    assert_fails(recv(ends[0], received, 1, 0), ENOTSOCK);
}

static void send_hello(void *arg)
{
    (void)arg;
    put_text(ends[1], "hello");
}

/* The library calls __read_chk, __poll_chk and __recv_chk, with sizes up to that of its buffer.
 * Expected: They wait as read, poll and recv do, and use the size and the flags that were given. */
FIBER_TEST(checked_calls_wait_too, 1)
{
    char text[17] = "";
    load_client();
    socket_pair(ends);
    weft_detach(spawn(send_hello, NULL));
    expect_result(client->read(ends[0], text, 2), 2);
    expect_result(client->read(ends[0], text + 2, 16), 3);
    expect_text("what __read_chk gave", text, "hello");

    expect_result(client->poll(ends[0], 1, 2), 0);
    weft_detach(spawn(send_hello, NULL));
    expect_result(client->poll(ends[0], 2, -1), 1);
    try_recv_flags();
}

static int overflowing;

static void overflow(void)
{
    char text[32];
    if (overflowing == 0)
        client->read(ends[0], text, 17);
    else if (overflowing == 1)
        client->recv(ends[0], text, 17, 0);
    else
        client->poll(ends[0], 3, 0);
    _exit(0);
}

static void overflow_on_a_fiber(void)
{
    run_on_fibers(1, overflow);
}

/* The library gives each checked call a size that is one too large for its buffer, on a fiber and
 * outside one.
 * Expected: The program prints a message and aborts. */
TEST(checked_calls_still_check)
{
    static const char *const mistakes[] = {"__read_chk of 17 bytes into 16",
                                           "__recv_chk of 17 bytes into 16",
                                           "__poll_chk of 3 entries in room for 2"};
    setenv("LIBC_FATAL_STDERR_", "1", 1); /* older glibc prints on the terminal otherwise */
    load_client();
    socket_pair(ends);
    put_text(ends[1], "x");
    for (overflowing = 0; overflowing < COUNT(mistakes); overflowing++) {
        expect_stop(mistakes[overflowing], overflow_on_a_fiber);
        expect_stop(mistakes[overflowing], overflow);
    }
}

/* The library's calls, recv and send are used outside a fiber.
 * Expected: They work as libc's own do. */
TEST(library_works_outside_fibers)
{
    char text[17] = "";
    load_client();
    socket_pair(ends);
    expect_result(send(ends[1], "hello", 5, 0), 5);
    expect_result(client->poll(ends[0], 1, -1), 1);
    expect_result(recv(ends[0], text, 16, MSG_PEEK), 5);
    expect_result(client->recv(ends[0], text, 2, 0), 2);
    expect_result(client->read(ends[0], text + 2, 16), 3);
    expect_text("what the calls gave", text, "hello");
    assert_fails(client->recv(ends[0], text, 2, MSG_DONTWAIT), EAGAIN);
}

enum { CLIENTS = 30 };
static int port;

static void ask_server(void *arg)
{
    char name[16], value[CLIENT_VALUE_SIZE + 1] = "", expected[32];
    snprintf(name, sizeof name, "k%03d", AS_NUMBER(arg));
    snprintf(expected, sizeof expected, "%s%s", name, name);
    expect_result(client->ask(port, AS_NUMBER(arg) % CLIENT_STYLES, name, value), 0);
    expect_text("the value that the library returned", value, expected);
}

/* 30 fibers on one worker ask a server through the library. The server answers only when all 30
 * questions have come, and in two pieces.
 * Expected: The waits overlap, so each fiber gets its answer. */
FIBER_TEST(library_overlaps_its_waits, 1)
{
    weft_fiber *fibers[CLIENTS];
    weft_io accepted[CLIENTS], listener = adopt(tcp_listen(&port));
    char names[CLIENTS][CLIENT_NAME_SIZE];
    load_client();
    for (int i = 0; i < CLIENTS; i++)
        fibers[i] = spawn(ask_server, AS_ARG(i));
    for (int i = 0; i < CLIENTS; i++) {
        accepted[i] = weft_accept(listener, NULL, NULL);
        expect_result(weft_read(accepted[i], names[i], CLIENT_NAME_SIZE), CLIENT_NAME_SIZE);
    }
    for (int piece = 0; piece < 2; piece++) {
        weft_sleep(WEFT_MS);
        for (int i = CLIENTS - 1; i >= 0; i--)
            expect_result(weft_write(accepted[i], names[i], CLIENT_NAME_SIZE), CLIENT_NAME_SIZE);
    }
    join_all(fibers, CLIENTS);
}
