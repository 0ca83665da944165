/* Step 4.2: read, write, accept, connect and poll, on the program's own descriptors.
 *
 * Most of these tests have one worker. If a call blocks its thread, nothing else can happen, and
 * the test ends at its time limit. */
#include <before_main.h>
#include <connections.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>

enum { LARGE = 1 << 20 }; /* more than a Unix socket or a pipe holds */
#define SHORT (3 * WEFT_MS)

static char large[LARGE], received[LARGE];
static atomic_int finished;

/* A pipe or a pair of sockets. The tests read from the first end, and write to the second. */
static int ends[2];
static const char *kind;

static void open_ends(bool as_pipe)
{
    kind = as_pipe ? "pipe" : "socket";
    finished = 0;
    if (as_pipe)
        expect_result(pipe(ends), 0);
    else
        socket_pair(ends);
}

static void close_ends(void)
{
    close(ends[0]);
    close(ends[1]);
}

static void make_nonblocking(int fd)
{
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}

static void expect_mode(int fd, bool nonblocking, const char *when)
{
    expect(!(fcntl(fd, F_GETFL) & O_NONBLOCK) == !nonblocking,
           "%s: expected that the descriptor is %sblocking, but it is not", when,
           nonblocking ? "non-" : "");
}

/* ---- read and write ---- */

static void read_text(void *text)
{
    char buffer[64] = "";
    expect_result(read(ends[0], buffer, sizeof buffer - 1), strlen(text));
    expect_text("what read gave", buffer, text);
    finished++;
}

/* A fiber reads from a blocking socket, and from a pipe. First data comes, and later the end.
 * Expected: Other fibers run meanwhile. The reads give what has come, and then 0. The descriptor
 * stays blocking. */
FIBER_TEST(read_makes_only_its_fiber_wait, 1)
{
    for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
        open_ends(as_pipe);
        weft_fiber *reader = spawn(read_text, "hello");
        weft_sleep(WEFT_MS);
        expect_mode(ends[0], false, "while a fiber waits in read");
        put_text(ends[1], "hello");
        join(reader);
        expect_mode(ends[0], false, "after a read");

        reader = spawn(read_text, "");
        let_others_run();
        close(ends[1]);
        sleep_until_count(&finished, 2, "read returns 0 when the other end is closed");
        join(reader);
        close(ends[0]);
    }
}

static void write_large(void *arg)
{
    (void)arg;
    fill_pattern(large, LARGE, 1);
    expect_result(write(ends[1], large, LARGE), LARGE);
    finished++;
}

/* A fiber writes 1 MiB to a blocking socket, and to a pipe. Another fiber of its worker reads.
 * Expected: The write returns the whole size, and every byte arrives. The descriptor stays
 * blocking. */
FIBER_TEST(write_goes_on_until_everything_is_written, 1)
{
    for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
        open_ends(as_pipe);
        weft_fiber *writer = spawn(write_large, NULL);
        let_others_run();
        expect_mode(ends[1], false, "while a fiber waits in write");
        for (ssize_t total = 0, got; total < LARGE; total += got) {
            got = read(ends[0], received + total, LARGE - total < 9000 ? LARGE - total : 9000);
            expect(got > 0, "after %zd bytes, read on a %s returned %zd", total, kind, got);
        }
        join(writer);
        expect_equal("the offset of the first wrong byte", pattern_differs(received, LARGE, 1), -1);
        expect_mode(ends[1], false, "after a write");
        close_ends();
    }
}

/* The program makes a socket and a pipe non-blocking, after it has waited on them. Later it makes
 * them blocking again.
 * Expected: Calls fail with EAGAIN or write a part while the mode is non-blocking, and only
 * then. */
FIBER_TEST(nonblocking_descriptor_never_waits, 1)
{
    for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
        open_ends(as_pipe);
        for (int round = 0; round < 2; round++) {
            weft_fiber *reader = spawn(read_text, "hello");
            let_others_run();
            expect_result(write(ends[1], "hello", 5), 5);
            join(reader);

            make_nonblocking(ends[0]);
            make_nonblocking(ends[1]);
            assert_fails(read(ends[0], received, 1), EAGAIN);
            ssize_t part = write(ends[1], large, LARGE);
            expect(part > 0 && part < LARGE,
                   "write of 1 MiB to a non-blocking %s: expected the "
                   "size of a part, but it returned %zd",
                   kind, part);
            assert_fails(write(ends[1], large, LARGE), EAGAIN);
            expect_result(read(ends[0], received, LARGE), part);

            for (int i = 0; i < 2; i++) {
                expect_mode(ends[i], true, "after calls on a non-blocking descriptor");
                fcntl(ends[i], F_SETFL, 0);
            }
        }
        close_ends();
    }
}

/* A deadline comes during a read, and during a write of 1 MiB. Another write has no room at all.
 * Expected: The large write returns the size of the part that it wrote. The others fail with
 * ETIMEDOUT. */
FIBER_TEST(deadline_ends_a_hooked_read_or_write, 1)
{
    for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
        open_ends(as_pipe);
        weft_scope scope = weft_timeout(SHORT);
        assert_fails(read(ends[0], received, 1), ETIMEDOUT);
        weft_scope_end(scope);
        expect_mode(ends[0], false, "after a read that timed out");

        ssize_t part = -1;
        for (weft_time time = SHORT; part < 0 && time < WEFT_SECOND; time *= 4) {
            scope = weft_timeout(time); /* on a slow machine it may pass before the call begins */
            part = write(ends[1], large, LARGE);
            weft_scope_end(scope);
        }
        expect(part > 0, "a write to a %s timed out after a part, and returned %zd", kind, part);
        expect_mode(ends[1], false, "after a write that timed out");
        make_nonblocking(ends[0]);
        expect_equal("bytes in the stream", read(ends[0], received, LARGE), part);

        make_nonblocking(ends[1]);
        while (write(ends[1], large, 4096) > 0)
            continue;
        fcntl(ends[1], F_SETFL, 0);
        scope = weft_timeout(SHORT);
        assert_fails(write(ends[1], large, 4096), ETIMEDOUT);
        weft_scope_end(scope);
        close_ends();
    }
}

static volatile sig_atomic_t broken_pipes;

static void count_broken_pipe(int signo)
{
    (void)signo;
    broken_pipes++;
}

static void write_until_broken(void *arg)
{
    (void)arg;
    ssize_t part = write(ends[1], large, LARGE);
    expect(part > 0 && part < LARGE,
           "the reader of a %s left after a part of a write: expected the "
           "size of that part, but write returned %zd",
           kind, part);
    broken_pipes = 0;
    assert_fails(write(ends[1], "x", 1), EPIPE);
    expect(broken_pipes > 0, "write to a %s without a reader raised no SIGPIPE", kind);
    finished++;
}

/* The reader closes its end in the middle of a large write. The writer then writes again.
 * Expected: The first write returns the size of its part. The second fails with EPIPE and raises
 * SIGPIPE, as on a thread. */
FIBER_TEST(write_reports_its_part_when_the_reader_goes, 1)
{
    signal(SIGPIPE, count_broken_pipe);
    for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
        open_ends(as_pipe);
        weft_fiber *writer = spawn(write_until_broken, NULL);
        expect_result(read(ends[0], received, 1), 1);
        close(ends[0]);
        sleep_until_count(&finished, 1, "write returns when the other end is closed");
        join(writer);
        close(ends[1]);
    }
}

/* A regular file is written and read to its end.
 * Expected: The calls work, although epoll cannot watch such a file. */
FIBER_TEST(regular_file_works, 1)
{
    char path[200];
    snprintf(path, sizeof path, "%s/file", test_dir());
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    fill_pattern(large, LARGE, 2);
    expect_result(write(fd, large, LARGE), LARGE);
    lseek(fd, 0, SEEK_SET);
    expect_result(read(fd, received, LARGE), LARGE);
    expect_result(read(fd, received, 1), 0);
    expect_equal("the offset of the first wrong byte", pattern_differs(received, LARGE, 2), -1);

    struct pollfd entry = {fd, POLLIN | POLLOUT, 0};
    expect_result(poll(&entry, 1, -1), 1);
    expect_equal("revents of a regular file", entry.revents, POLLIN | POLLOUT);
    expect_mode(fd, false, "after calls on a file");
}

/* Calls are made on closed descriptors, on the wrong end of a pipe, and for 0 bytes.
 * Expected: They return at once, with what they give on a thread. */
FIBER_TEST(calls_that_cannot_work_do_not_wait, 1)
{
    struct sockaddr_in address = loopback(refusing_port());
    weft_scope scope = weft_timeout(PATIENCE_MS * WEFT_MS);
    for (int fd = -1; fd <= 900; fd += 901) {
        assert_fails(read(fd, received, 1), EBADF);
        assert_fails(write(fd, "x", 1), EBADF);
        assert_fails(accept(fd, NULL, NULL), EBADF);
        assert_fails(connect(fd, (struct sockaddr *)&address, sizeof address), EBADF);
    }
    open_ends(true);
    assert_fails(read(ends[1], received, 1), EBADF);
    assert_fails(write(ends[0], "x", 1), EBADF);

    expect_result(read(ends[0], received, 0), 0);
    open_ends(false);
    expect_result(read(ends[0], received, 0), 0);
    expect_result(write(ends[1], "", 0), 0);

    weft_scope_end(scope);
}

static void wait_on_new_descriptor(bool as_pipe)
{
    open_ends(as_pipe);
    weft_fiber *reader = spawn(read_text, "hello");
    weft_yield();
    expect_result(write(ends[1], "hello", 5), 5);
    sleep_until_count(&finished, 1, "a read ends on a descriptor whose number was used before");
    join(reader);
    close_ends();
}

/* A descriptor is waited for and closed. Its number comes back as a socket, a pipe, a non-blocking
 * socket and a handle.
 * Expected: Each new descriptor is treated as what it is now. */
FIBER_TEST(descriptor_number_can_come_back, 1)
{
    for (int i = 0; i < 6; i++) {
        wait_on_new_descriptor(i % 4 >= 2);
        if (i % 2 == 0)
            continue;
        expect_result(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
        assert_fails(read(ends[0], received, 1), EAGAIN);
        weft_io io = adopt(ends[0]);
        weft_scope scope = weft_timeout(WEFT_MS);
        assert_fails(weft_read(io, received, 1), ETIMEDOUT);
        weft_scope_end(scope);
        close_connection((struct connection){io, ends[1]});
    }
}

static void read_one_byte(void *arg)
{
    expect_result(read(ends[0], &arg, 1), 1);
    finished++;
}

/* Three fibers read from one socket, or one pipe. One byte comes, and later two.
 * Expected: The fibers that find nothing go on waiting, without blocking the worker. */
FIBER_TEST(several_readers_share_a_descriptor, 1)
{
    for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
        open_ends(as_pipe);
        for (int i = 0; i < 3; i++)
            weft_detach(spawn(read_one_byte, NULL));
        let_others_run();
        put_text(ends[1], "a");
        sleep_until_count(&finished, 1, "one reader gets the first byte");
        weft_sleep(WEFT_MS);
        put_text(ends[1], "bc");
        sleep_until_count(&finished, 3, "the other two readers get a byte each");
        close_ends();
    }
}

static void write_back(void *arg)
{
    (void)arg;
    expect_result(write(ends[0], "x", 1), 1);
    finished++;
}

/* One fiber waits to read and another to write, on one socket.
 * Expected: Each goes on when its own direction is ready, whichever is first. */
FIBER_TEST(hooked_reader_and_writer_share_a_socket, 1)
{
    for (int order = 0; order < 4; order++) {
        open_ends(false);
        fill_socket(ends[0]);
        weft_detach(spawn(order & 1 ? read_one_byte : write_back, NULL));
        weft_detach(spawn(order & 1 ? write_back : read_one_byte, NULL));
        let_others_run();
        for (int turn = 0; turn < 2; turn++) {
            bool reading = turn == order / 2;
            if (reading)
                put_text(ends[1], "x");
            else
                drain_socket(ends[1]);
            sleep_until_count(&finished, turn + 1,
                              reading ? "the reader goes on" : "the writer goes on");
        }
        close_ends();
    }
}

/* ---- accept and connect ---- */

static int listener;

static void accept_one(void *arg)
{
    (void)arg;
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;
    int fd = accept(listener, (struct sockaddr *)&peer, &size);
    expect(fd >= 0, "accept failed with %s", error_name(errno));
    expect(size == sizeof(struct sockaddr_in) && peer.ss_family == AF_INET,
           "accept did not store the peer's address");
    expect_mode(fd, false, "after accept has returned it");
    expect_equal("close-on-exec of a descriptor from accept", fcntl(fd, F_GETFD), 0);
    close(fd);
    finished++;
}

static int connect_to(int fd, int port)
{
    struct sockaddr_in address = loopback(port);
    return connect(fd, (struct sockaddr *)&address, sizeof address);
}

/* Two fibers wait in accept on one listener, and a third connects twice.
 * Expected: Each connection ends one accept. All the descriptors are blocking, before and after. */
FIBER_TEST(accept_and_connect_work_on_one_worker, 1)
{
    int port;
    listener = tcp_listen(&port);
    weft_detach(spawn(accept_one, NULL));
    weft_detach(spawn(accept_one, NULL));
    for (int i = 1; i <= 2; i++) {
        weft_sleep(WEFT_MS);
        expect_mode(listener, false, "while a fiber waits in accept");
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        expect_result(connect_to(fd, port), 0);
        expect_mode(fd, false, "after connect");
        sleep_until_count(&finished, i, "accept returns when a client has connected");
    }
    expect_mode(listener, false, "after accept");
}

/* A blocking socket connects, and then connects again.
 * Expected: The second call fails with EISCONN, as it does on a thread. */
FIBER_TEST(connected_socket_cannot_connect_again, 1)
{
    int port;
    listener = tcp_listen(&port);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    expect_result(connect_to(fd, port), 0);
    assert_fails(connect_to(fd, port), EISCONN);
}

/* accept is called when no client comes: with a deadline, and on a non-blocking listener.
 * Expected: It fails with ETIMEDOUT, and with EAGAIN. */
FIBER_TEST(accept_can_end_without_a_client, 1)
{
    int port;
    listener = tcp_listen(&port);
    weft_scope scope = weft_timeout(SHORT);
    assert_fails(accept(listener, NULL, NULL), ETIMEDOUT);
    weft_scope_end(scope);
    expect_mode(listener, false, "after an accept that timed out");
    make_nonblocking(listener);
    assert_fails(accept(listener, NULL, NULL), EAGAIN);
    expect_mode(listener, true, "after an accept that failed with EAGAIN");
}

/* A blocking socket connects to a port where nobody listens. Another is given a wrong address.
 * Expected: The calls fail with ECONNREFUSED and EINVAL, and the sockets stay blocking. */
FIBER_TEST(hooked_connect_reports_why_it_failed, 1)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_fails(connect_to(fd, refusing_port()), ECONNREFUSED);
    expect_mode(fd, false, "after a connect that was refused");
    fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = loopback(refusing_port());
    assert_fails(connect(fd, (struct sockaddr *)&address, 1), EINVAL);
    expect_mode(fd, false, "after a connect with a wrong address");
}

static void look_at_mode(void *fd)
{
    expect_mode(AS_NUMBER(fd), false, "while a fiber waits in connect");
}

/* A blocking socket with a deadline, and a non-blocking one, connect to a port that does not
 * answer.
 * Expected: They fail with ETIMEDOUT and EINPROGRESS. Nobody finds their modes changed. */
FIBER_TEST(connect_waits_only_if_the_socket_is_blocking, 1)
{
    int port = silent_port(&listener), fd = socket(AF_INET, SOCK_STREAM, 0);
    weft_fiber *other = spawn(look_at_mode, AS_ARG(fd));
    weft_scope scope = weft_timeout(4 * SHORT);
    assert_fails(connect_to(fd, port), ETIMEDOUT);
    weft_scope_end(scope);
    expect_mode(fd, false, "after a connect that timed out");
    join(other);

    fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    scope = weft_timeout(PATIENCE_MS * WEFT_MS);
    assert_fails(connect_to(fd, port), EINPROGRESS);
    weft_scope_end(scope);
    expect_mode(fd, true, "after a connect that is in progress");
}

/* ---- poll ---- */

static struct pollfd entries[200];
static int peers[COUNT(entries)];
static int entry_count, poll_result;

static void open_entries(int count)
{
    entry_count = count;
    for (int i = 0; i < count; i++) {
        open_ends(i % 2);
        entries[i] = (struct pollfd){ends[0], POLLIN, -1};
        peers[i] = ends[1];
    }
}

static void close_entries(void)
{
    for (int i = 0; i < entry_count; i++) {
        close(entries[i].fd);
        close(peers[i]);
    }
}

static void poll_entries(void *timeout)
{
    poll_result = poll(entries, entry_count, AS_NUMBER(timeout));
    expect(poll_result >= 0, "poll failed with %s", error_name(errno));
    finished++;
}

static weft_fiber *begin_poll(int timeout)
{
    finished = 0;
    weft_fiber *fiber = spawn(poll_entries, AS_ARG(timeout));
    let_others_run();
    expect(!finished, "poll with a timeout of %d returned %d when nothing was ready", timeout,
           poll_result);
    return fiber;
}

static void end_poll(weft_fiber *fiber, int expected)
{
    sleep_until_count(&finished, 1, "poll returns when one of its descriptors is ready");
    join(fiber);
    expect_equal("the result of poll", poll_result, expected);
}

/* A fiber polls 1, 3 and 200 descriptors, with a long timeout or none. The last becomes ready. Then
 * the first and the last do.
 * Expected: poll waits, and then reports exactly those that are ready. */
FIBER_TEST(poll_waits_for_the_first_of_many, 1)
{
    static const int counts[] = {1, 3, COUNT(entries)}, timeouts[] = {-1, 2000000000, -5};
    for (int c = 0; c < COUNT(counts); c++) {
        int last = counts[c] - 1;
        open_entries(counts[c]);
        for (int both = 0; both < (last ? 2 : 1); both++) {
            weft_fiber *fiber = begin_poll(timeouts[c]);
            put_text(peers[last], "x");
            if (both)
                put_text(peers[0], "x");
            end_poll(fiber, 1 + both);
            for (int i = 0; i <= last; i++)
                expect(entries[i].revents == (i == last || (both && i == 0) ? POLLIN : 0),
                       "entry %d of %d has the wrong revents %#x", i, last + 1, entries[i].revents);
            expect_result(read(entries[last].fd, received, 1), 1);
        }
        close_entries();
    }
}

/* poll is called with timeouts of 0 and 5 ms: on descriptors that are not ready, and on none.
 * Expected: It returns 0, not early, and clears revents. */
FIBER_TEST(poll_returns_0_at_its_timeout, 1)
{
    open_entries(2);
    for (int i = 0; i < 4; i++) {
        int timeout = i % 2 * 5, count = i / 2 * 2;

        double start = clock_ms();
        entries[0].revents = entries[1].revents = -1;
        expect_result(poll(count ? entries : NULL, count, timeout), 0);
        expect_not_early("poll", start, timeout * WEFT_MS);
        expect(!count || !(entries[0].revents | entries[1].revents), "poll did not clear revents");
    }
    put_text(peers[1], "x");
    expect_result(poll(entries, 2, 0), 1);
    weft_sleep(WEFT_MS);
    expect_result(poll(entries, 2, -1), 1);
}

/* A deadline comes before the timeout of a poll. Then a poll's timeout comes before a deadline.
 * Expected: The first poll fails with ETIMEDOUT, and the second returns 0. */
FIBER_TEST(poll_tells_its_timeout_from_a_deadline, 1)
{
    open_entries(1);
    for (int i = 0; i < 4; i++) {
        weft_scope scope = weft_timeout(SHORT);
        assert_fails(poll(entries, i / 2, i % 2 ? -1 : 60000), ETIMEDOUT);
        weft_scope_end(scope);
    }
    weft_scope scope = weft_timeout(HOUR);
    expect_result(poll(entries, 1, 2), 0);
    expect_result(weft_sleep(WEFT_MS), 0);
    weft_scope_end(scope);
}

/* A poll has entries with negative descriptors, and one descriptor twice. Later one is not open.
 * Expected: Negative ones are skipped, both twins are reported, and the last gets POLLNVAL. */
FIBER_TEST(poll_takes_unusual_entries, 1)
{
    open_entries(4);
    entries[0].fd = -1;
    entries[2].fd = -7;
    entries[3].fd = entries[1].fd;
    weft_fiber *fiber = begin_poll(-1);
    put_text(peers[1], "x");
    end_poll(fiber, 2);
    expect(!entries[0].revents && !entries[2].revents, "a negative descriptor has revents");

    struct pollfd closed = {900, POLLIN, 0};
    expect_result(poll(&closed, 1, -1), 1);
    expect_equal("revents of a descriptor that is not open", closed.revents, POLLNVAL);
}

/* A poll lists one socket twice: for data, and for room to write. Each of the two comes first once.
 * Expected: poll returns, and reports only the entry that asked for it. */
FIBER_TEST(poll_keeps_the_events_of_twin_entries, 1)
{
    for (int ready = 0; ready < 2; ready++) {
        open_entries(2);
        fill_socket(entries[0].fd);
        entries[1] = (struct pollfd){entries[0].fd, POLLOUT, 0};
        weft_fiber *fiber = begin_poll(-1);
        if (ready == 0)
            put_text(peers[0], "x");
        else
            drain_socket(peers[0]);
        end_poll(fiber, 1);
        expect_equal("revents", entries[ready].revents, entries[ready].events);
    }
}

/* A poll waits for room to write, then for either direction, and then for no event at all while the
 * other end is closed.
 * Expected: It returns with POLLOUT, with POLLIN, and with POLLHUP. */
FIBER_TEST(poll_waits_for_any_kind_of_event, 1)
{
    static const short asked[] = {POLLOUT, POLLIN | POLLOUT, POLLIN | POLLOUT, 0};
    static const short given[] = {POLLOUT, POLLOUT, POLLIN, POLLHUP};
    for (int i = 0; i < COUNT(asked); i++) {
        open_entries(1);
        if (asked[i])
            fill_socket(entries[0].fd);
        entries[0].events = asked[i];
        weft_fiber *fiber = begin_poll(-1);
        if (given[i] == POLLOUT)
            drain_socket(peers[0]);
        else if (given[i] == POLLIN)
            put_text(peers[0], "x");
        else
            shutdown(peers[0], SHUT_RDWR);
        end_poll(fiber, 1);
        expect_equal("revents", entries[0].revents, given[i]);
        close_entries();
    }
}

static void read_all_day(void *arg)
{
    while (read(entries[0].fd, &arg, 1) == 1)
        continue;
}

/* A fiber polls with a timeout of 20 ms. Bytes keep coming, but another fiber may take them first.
 * Expected: poll reports a byte, or returns 0 at its timeout: neither earlier nor never. */
FIBER_TEST(poll_keeps_its_timeout_when_it_is_woken_in_vain, 1)
{
    open_entries(1);
    weft_fiber *reader = spawn(read_all_day, NULL);
    let_others_run();
    double start = clock_ms();
    weft_fiber *poller = spawn(poll_entries, AS_ARG(20));
    while (!finished) {
        expect(clock_ms() - start < PATIENCE_MS, "a poll with a timeout of 20 ms never ends");
        weft_yield();
        put_text(peers[0], "x");
        weft_sleep(WEFT_MS);
    }
    if (poll_result == 0)
        expect_not_early("a poll that returned 0", start, 20 * WEFT_MS);
    close(peers[0]);
    join(reader);
    join(poller);
}

static void poll_then_sleep(void *timeout)
{
    poll_entries(timeout);
    double start = clock_ms();
    expect_result(weft_sleep(10 * WEFT_MS), 0);
    expect_not_early("a sleep after a poll", start, 10 * WEFT_MS);
}

static void *watch_then_wake(void *fiber)
{
    expect_idle("after a poll has returned, with data in its descriptors");
    weft_wake(fiber);
    return NULL;
}

/* A poll of three descriptors returns, for one of them or at its timeout. Later all become ready.
 * Expected: That ends no later wait of the fiber, and the worker sleeps. */
FIBER_TEST(poll_leaves_no_wait_behind, 1)
{
    for (int timeout = -1; timeout <= 1; timeout += 2) {
        open_entries(3);
        weft_fiber *fiber = spawn(poll_then_sleep, AS_ARG(timeout));
        let_others_run();
        if (timeout < 0)
            put_text(peers[1], "x");
        sleep_until_count(&finished, 1, "poll returns");
        put_text(peers[0], "x");
        join(fiber);
        put_text(peers[2], "x");
    }
    pthread_t thread = start_thread(watch_then_wake, weft_self());
    park_once(NULL);
    pthread_join(thread, NULL);
}

static void start_every_wait(void)
{
    int port;
    listener = tcp_listen(&port);
    open_entries(1);
    fill_socket(entries[0].fd);
    put_text(peers[0], "unread");
    entries[0].events = POLLOUT;
    open_ends(false);
    fill_socket(ends[0]);
    weft_detach(spawn(read_one_byte, NULL));
    weft_detach(spawn(write_back, NULL));
    weft_detach(spawn(accept_one, NULL));
    weft_detach(spawn(poll_entries, AS_ARG(-1)));
}

/* Fibers wait in read, write, accept and poll. The descriptor of the poll has data, but the poll
 * asks for room to write.
 * Expected: The worker sleeps. */
TEST(hooked_waits_use_no_cpu_time)
{
    run_in_background(1, start_every_wait);
    expect_idle("while fibers wait in read, write, accept and poll");
    expect_equal("calls that returned", finished, 0);
}

static void wait_in_read_and_poll(void)
{
    open_entries(40);
    weft_fiber *fiber = begin_poll(60000);
    put_text(peers[0], "x");
    join(fiber);
    weft_scope scope = weft_timeout(20 * WEFT_US);
    assert_fails(poll(entries + 1, entry_count - 1, -1), ETIMEDOUT);
    weft_scope_end(scope);
    close_entries();

    open_ends(false);
    fiber = spawn(read_one_byte, NULL);
    weft_yield();
    put_text(ends[1], "x");
    join(fiber);
    close_ends();
}

/* Fibers wait in read and poll again and again, with and without success.
 * Expected: The process does not grow. */
FIBER_TEST(hooked_waits_leave_nothing_behind, 1)
{
    expect_no_leak("a read and two polls that wait", wait_in_read_and_poll, 30);
}

/* ---- The rest of the program ---- */

static void *use_descriptors_outside(void *arg)
{
    int port, server = tcp_listen(&port), client = tcp_connect(port);
    int accepted = accept(server, NULL, NULL);
    expect(accepted >= 0, "accept failed with %s", error_name(errno));
    expect_result(poll(&(struct pollfd){accepted, POLLIN, 0}, 1, 1), 0);
    expect_result(write(client, "hello", 5), 5);
    expect_result(read(accepted, received, 10), 5);
    return arg;
}

static void *read_outside(void *arg)
{
    use_descriptors_outside(arg);
    read_text("late");
    return arg;
}

static void have_a_thread_read(void)
{
    open_ends(false);
    pthread_t thread = start_thread(read_outside, NULL);
    block_thread(10);
    put_text(ends[1], "late");
    pthread_join(thread, NULL);
}

/* The calls are made before a run, on another thread during it, and after it.
 * Expected: They work as libc's own do. */
TEST(descriptors_work_outside_fibers)
{
    use_descriptors_outside(NULL);
    run_on_fibers(1, have_a_thread_read);
    use_descriptors_outside(NULL);
}

BEFORE_MAIN(use_descriptors_before_main)
{
    struct sockaddr_in address = loopback(0);
    return pipe(ends) == 0 && write(ends[1], "x", 1) == 1 &&
           poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1) == 1 &&
           read(ends[0], received, 1) == 1 && accept(ends[0], NULL, NULL) < 0 &&
           connect(ends[0], (struct sockaddr *)&address, sizeof address) < 0;
}

/* The calls are made by a constructor that runs before all others.
 * Expected: They work. */
TEST(descriptors_work_before_main)
{
    expect_before_main("use_descriptors_before_main");
}

static void park_then_read(void *arg)
{
    park_once(arg);
    finished++;
    read_one_byte(arg);
}

static void write_later(void *arg)
{
    (void)arg;
    until_others_sleep();
    expect_result(write(ends[1], "x", 1), 1);
}

/* A fiber whose deadline has passed wakes a fiber of a sleeping worker. Then fibers of two workers
 * wait in read, in turn.
 * Expected: The hooks do not get in the way of the runtime's own calls, and work on both
 * workers. */
FIBER_TEST(hooks_work_with_several_workers, 2)
{
    open_ends(false);
    weft_fiber *other = spawn_elsewhere(park_then_read, NULL);
    until_others_sleep();
    weft_scope scope = weft_timeout(0);
    weft_wake(other);
    weft_scope_end(scope);
    block_until(&finished, 1, "a weft_wake wakes the other worker");
    until_others_sleep();
    expect_result(write(ends[1], "x", 1), 1);
    join(other);

    other = spawn_elsewhere(write_later, NULL);
    read_one_byte(NULL);
    join(other);
}

/* examples/through_a_pipe.c is run.
 * Expected: The whole MiB goes through. */
TEST(example_through_a_pipe_works)
{
    expect_text("the output", run_example("stage4/through_a_pipe"),
                "one write took 1048576 bytes\nread 1048576 bytes\n");
}
