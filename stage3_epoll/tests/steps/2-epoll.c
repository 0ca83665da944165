/* Step 3.2: sockets, on one worker. */
#include <connections.h>
#include <fcntl.h>
#include <sys/resource.h>

enum { LARGE = 1 << 20 }; /* more than a Unix socket holds */

static struct connection connection;
static atomic_int finished;
static char large[LARGE], received[LARGE];

static void read_text(void *text)
{
    expect_read(connection.io, text);
    finished++;
}

static void write_large(void *arg)
{
    (void)arg;
    fill_pattern(large, LARGE, 1);
    expect_result(weft_write(connection.io, large, LARGE), LARGE);
    finished++;
}

static void take_large(void)
{
    double start = clock_ms();
    for (size_t total = 0; total < LARGE; weft_sleep(10 * WEFT_US)) {
        total += take_bytes(connection.peer, received + total, LARGE - total);
        expect(clock_ms() - start < PATIENCE_MS,
               "the peer takes all that comes, but weft_write "
               "sent only %zu of %d bytes",
               total, LARGE);
    }
    expect_equal("the offset of the first wrong byte", pattern_differs(received, LARGE, 1), -1);
}

/* A socket is adopted, and a few bytes go each way. Then the handle is closed.
 * Expected: weft_io_fd gives the descriptor, the bytes arrive, and the descriptor is closed. */
FIBER_TEST(adopted_socket_reads_writes_and_closes, 1)
{
    int ends[2];
    char text[8] = "";
    socket_pair(ends);
    weft_io io = adopt(ends[0]);
    expect_result(weft_io_fd(io), ends[0]);
    put_text(ends[1], "hello");
    expect_read(io, "hello");
    expect_result(weft_write(io, "world", 5), 5);
    take_bytes(ends[1], text, sizeof text - 1);
    expect_text("what the peer received", text, "world");
    expect_result(weft_write(io, "", 0), 0);
    expect_result(weft_close(io), 0);
    expect(fcntl(ends[0], F_GETFD) < 0, "weft_close left the descriptor open");
}

/* A fiber reads from a socket that was blocking when it was adopted. The data comes later. This is
 * done three times.
 * Expected: Other fibers run meanwhile, and each read returns the data when it comes. */
FIBER_TEST(read_waits_for_data, 1)
{
    connection = new_connection();
    for (int i = 0; i < 3; i++) {
        weft_fiber *reader = spawn(read_text, "late");
        weft_sleep(2 * WEFT_MS);
        expect_equal("reads that have returned", finished, i);
        put_text(connection.peer, "late");
        sleep_until_count(&finished, i + 1, "weft_read returns when data has come");
        join(reader);
    }
}

static void read_in_pieces(void *arg)
{
    (void)arg;
    char piece[4] = "";
    for (int i = 0; i < 3; i++) {
        expect_result(weft_read(connection.io, piece, 2), 2);
        note(piece);
    }
    expect_result(weft_read(connection.io, piece, 3), 1);
    for (int i = 0; i < 2; i++)
        expect_result(weft_read(connection.io, piece, 3), 0);
    finished++;
}

/* Seven bytes and the end of the stream arrive together, and are read in small pieces.
 * Expected: The reads give all the bytes and then 0, although nothing more arrives. */
FIBER_TEST(read_gives_the_rest_and_then_the_end, 1)
{
    connection = new_tcp_connection();
    weft_fiber *reader = spawn(read_in_pieces, NULL);
    let_others_run();
    put_text(connection.peer, "abcdefg");
    shutdown(connection.peer, SHUT_WR);
    sleep_until_count(&finished, 1, "the reader gets all the bytes and the end of the stream");
    join(reader);
    expect_notes("ab, cd, ef");
    expect_result(weft_write(connection.io, "still open", 10), 10);
}

/* A fiber writes 1 MiB in one call, and the peer takes it little by little.
 * Expected: The call waits, and returns the whole size. Every byte arrives once, in order. */
FIBER_TEST(write_sends_everything, 1)
{
    connection = new_connection();
    weft_fiber *writer = spawn(write_large, NULL);
    let_others_run();
    expect(!finished, "weft_write returned before the socket had taken everything");
    take_large();
    join(writer);
    expect_equal("extra bytes that were sent", drain_socket(connection.peer), 0);
}

static void read_until_reset(void *arg)
{
    assert_fails(weft_read(connection.io, &arg, 1), ECONNRESET);
    finished++;
}

/* While a fiber waits to read, the peer closes the connection. Then the same with a reset.
 * Expected: The read returns 0, or fails with ECONNRESET. */
FIBER_TEST(read_ends_when_the_peer_goes, 1)
{
    for (int reset = 0; reset < 2; reset++) {
        connection = new_tcp_connection();
        weft_fiber *reader = spawn(reset ? read_until_reset : read_text, "");
        let_others_run();
        if (reset)
            reset_connection(connection.peer);
        else
            close(connection.peer);
        sleep_until_count(&finished, reset + 1, "weft_read returns when the peer has gone");
        join(reader);
    }
}

static void write_until_broken(void *arg)
{
    (void)arg;
    ssize_t result = weft_write(connection.io, large, LARGE);
    expect(result == -1, "weft_write to a peer that has gone returned %zd, and not -1", result);
    expect(errno == EPIPE || errno == ECONNRESET, "weft_write failed with %s", error_name(errno));
    assert_fails(weft_write(connection.io, "x", 1), EPIPE);
    finished++;
}

/* While a fiber waits in the middle of a write, the peer closes. The fiber then writes again.
 * Expected: Both writes fail, the second with EPIPE, and no SIGPIPE ends the process. */
FIBER_TEST(write_fails_when_the_peer_goes, 1)
{
    connection = new_connection();
    weft_fiber *writer = spawn(write_until_broken, NULL);
    let_others_run();
    close(connection.peer);
    sleep_until_count(&finished, 1, "weft_write fails when the peer has gone");
    join(writer);
}

static weft_io listener;

static void accept_and_greet(void *arg)
{
    (void)arg;
    struct sockaddr_storage seen = {0}, actual = {0};
    socklen_t size = sizeof seen;
    weft_io io = weft_accept(listener, (struct sockaddr *)&seen, &size);
    expect(io >= 0, "weft_accept failed with %s", error_name(errno));
    expect_equal("the size of the peer's address", size, sizeof(struct sockaddr_in));
    getpeername(weft_io_fd(io), (struct sockaddr *)&actual, &size);
    expect(!memcmp(&seen, &actual, size), "weft_accept did not store the peer's address");
    finished++;
    expect_read(io, "hello");
    expect_result(weft_close(io), 0);
}

/* Three fibers wait to accept. One client connects, and later two at once. They send only when all
 * have been accepted.
 * Expected: Each fiber gets one connection and its address, and can wait for its data. */
FIBER_TEST(accept_waits_for_a_connection, 1)
{
    int port, clients[3];
    weft_fiber *fibers[3];
    listener = adopt(tcp_listen(&port));
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn(accept_and_greet, NULL);
    let_others_run();
    clients[0] = tcp_connect(port);
    sleep_until_count(&finished, 1, "weft_accept returns when a client has connected");
    clients[1] = tcp_connect(port);
    clients[2] = tcp_connect(port);
    sleep_until_count(&finished, 3, "each waiting fiber accepts one of the clients");
    for (int i = 0; i < COUNT(clients); i++)
        put_text(clients[i], "hello");
    join_all(fibers, COUNT(fibers));
}

/* Calls are made on a descriptor that is not open, and on a socket that is not connected.
 * Expected: They fail at once, with the errors of the system calls. */
FIBER_TEST(errors_of_the_system_calls_come_through, 1)
{
    char byte;
    assert_fails(weft_io_adopt(-1), EBADF);
    assert_fails(weft_io_adopt(900), EBADF);
    weft_io io = adopt(socket(AF_INET, SOCK_STREAM, 0));
    assert_fails(weft_accept(io, NULL, NULL), EINVAL);
    assert_fails(weft_read(io, &byte, 1), ENOTCONN);
    assert_fails(weft_write(io, "x", 1), EPIPE);
}

/* A fiber accepts while the process is out of descriptors, and again when it has some.
 * Expected: The first call fails with EMFILE, and the second gets the connection. */
FIBER_TEST(accept_reports_that_there_are_no_descriptors, 1)
{
    if (test_is_instrumented())
        skip_test("sanitizers and Valgrind need descriptors themselves");
    int port;
    listener = adopt(tcp_listen(&port));
    tcp_connect(port);
    weft_sleep(WEFT_MS);
    limit_descriptors();
    weft_io io = weft_accept(listener, NULL, NULL);
    restore_descriptors();
    assert_fails(io, EMFILE);
    expect(weft_accept(listener, NULL, NULL) >= 0, "weft_accept failed with %s", error_name(errno));
}

/* One fiber waits to read and another to write, on one socket. They begin in either order, and the
 * socket becomes ready in either order.
 * Expected: Each goes on when its own direction is ready. */
FIBER_TEST(reader_and_writer_share_a_socket, 1)
{
    for (int order = 0; order < 4; order++) {
        finished = 0;
        connection = new_connection();
        weft_fiber *first = spawn(order & 1 ? read_text : write_large, "hello");
        weft_fiber *second = spawn(order & 1 ? write_large : read_text, "hello");
        weft_sleep(WEFT_MS);
        for (int turn = 0; turn < 2; turn++) {
            bool reading = turn == order / 2;
            if (reading)
                put_text(connection.peer, "hello");
            else
                take_large();
            sleep_until_count(&finished, turn + 1,
                              reading ? "the reader goes on" : "the writer goes on");
        }
        join(first);
        join(second);
        close_connection(connection);
    }
}

static void read_one_byte(void *arg)
{
    expect_result(weft_read(connection.io, &arg, 1), 1);
    finished++;
}

static void write_one_byte(void *arg)
{
    (void)arg;
    expect_result(weft_write(connection.io, "x", 1), 1);
    finished++;
}

/* Four fibers wait to read a byte from one socket. One byte comes, and later three at once. Then
 * three fibers wait to write to it.
 * Expected: Each byte reaches one reader while the others go on waiting. All the writers go on. */
FIBER_TEST(several_fibers_wait_in_one_direction, 1)
{
    connection = new_connection();
    for (int i = 0; i < 4; i++)
        weft_detach(spawn(read_one_byte, NULL));
    let_others_run();
    put_text(connection.peer, "a");
    sleep_until_count(&finished, 1, "one of four readers gets the first byte");
    weft_sleep(WEFT_MS);
    put_text(connection.peer, "bcd");
    sleep_until_count(&finished, 4, "three waiting readers get three bytes that came together");

    fill_socket(weft_io_fd(connection.io));
    for (int i = 0; i < 3; i++)
        weft_detach(spawn(write_one_byte, NULL));
    let_others_run();
    drain_socket(connection.peer);
    sleep_until_count(&finished, 7, "three waiting writers go on when there is room");
}

/* A socket is waited for and closed, and a new socket gets its number, again and again.
 * Expected: A fiber can wait on each new socket. */
FIBER_TEST(descriptor_number_can_be_used_again, 1)
{
    for (int i = 1; i <= 6; i++) {
        connection = new_connection();
        if (i % 3 == 0)
            fill_socket(weft_io_fd(connection.io));
        weft_fiber *fiber = spawn(i % 3 ? read_one_byte : write_one_byte, NULL);
        let_others_run();
        put_text(connection.peer, "x");
        drain_socket(connection.peer);
        sleep_until_count(&finished, i, "a wait ends on a socket whose number was used before");
        join(fiber);
        close_connection(connection);
    }
}

static void read_own_number(void *arg)
{
    struct connection *own = arg;
    int number = 0;
    expect_result(weft_read(own->io, &number, sizeof number), sizeof number);
    expect_equal("the number that was sent on this socket", number, own->peer);
    finished++;
}

/* 400 fibers wait on a socket each, and all the sockets become ready at once.
 * Expected: Each fiber gets its own data. */
FIBER_TEST(hundreds_of_sockets_are_ready_at_once, 1)
{
    static struct connection many[400];
    int count = scaled(COUNT(many));
    for (int i = 0; i < count; i++) {
        many[i] = new_connection();
        weft_detach(spawn(read_own_number, &many[i]));
        weft_yield();
    }
    for (int i = 0; i < count; i++)
        put_bytes(many[i].peer, &many[i].peer, sizeof many[i].peer);
    sleep_until_count(&finished, count, "all the readers get their data");
}

/* Sockets with the descriptor 0, and with the highest one that is possible, wait for data.
 * Expected: They work like any other, and do not disturb a wait that began before. */
FIBER_TEST(any_descriptor_number_works, 1)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max < 65536 ? limit.rlim_max : 65536;
    setrlimit(RLIMIT_NOFILE, &limit);

    struct connection pair[2];
    int numbers[] = {0, (int)limit.rlim_cur - 1};
    for (int i = 0; i < 2; i++) {
        int ends[2];
        socket_pair(ends);
        pair[i] = (struct connection){adopt(dup2(ends[0], numbers[i])), ends[1]};
        weft_detach(spawn(read_own_number, &pair[i]));
        let_others_run();
    }
    for (int i = 0; i < 2; i++)
        put_bytes(pair[i].peer, &pair[i].peer, sizeof pair[i].peer);
    sleep_until_count(&finished, 2, "both readers get their data");
}

static void read_then_park(void *text)
{
    read_text(text);
    park_once(NULL);
    finished++;
}

/* One fiber gets a weft_wake while it waits to read, and one gets none. Each parks after its read,
 * and more data comes.
 * Expected: The wake does not end the read, and is kept for the park. Data ends no park. */
FIBER_TEST(socket_waits_and_wakes_do_not_mix, 1)
{
    connection = new_connection();
    weft_fiber *reader = spawn(read_then_park, "first");
    let_others_run();
    weft_wake(reader);
    let_others_run();
    put_text(connection.peer, "first");
    sleep_until_count(&finished, 2, "the wake is kept, and ends the park after the read");
    join(reader);

    reader = spawn(read_then_park, "second");
    let_others_run();
    put_text(connection.peer, "second");
    sleep_until_count(&finished, 3, "the read returns");
    put_text(connection.peer, "more");
    weft_sleep(2 * WEFT_MS);
    expect(finished == 3, "after a read, weft_park returned with no weft_wake");
    weft_wake(reader);
    join(reader);
}

static void *watch_then_send(void *when)
{
    expect_idle(when);
    put_text(connection.peer, "wake up");
    return NULL;
}

static void read_while_watched(char *when)
{
    pthread_t thread = start_thread(watch_then_send, when);
    expect_read(connection.io, "wake up");
    pthread_join(thread, NULL);
}

static void sleep_an_hour(void *arg)
{
    (void)arg;
    weft_sleep(HOUR);
}

/* A fiber waits to read, and another thread sends later. The second time, a fiber sleeps for an
 * hour as well.
 * Expected: The worker sleeps meanwhile, and wakes for the data. */
ENDLESS_TEST(worker_sleeps_until_a_socket_is_ready, 1)
{
    connection = new_connection();
    read_while_watched("while the only fiber waits to read");
    weft_detach(spawn(sleep_an_hour, NULL));
    read_while_watched("while one fiber waits to read and another sleeps");
}

/* Fibers have waited on three sockets, but no longer do. One has unread data, one has room to
 * write, and the peer of the third has gone.
 * Expected: The worker sleeps. */
FIBER_TEST(ready_socket_that_nobody_waits_for_costs_nothing, 1)
{
    for (int i = 0; i < 3; i++) {
        connection = new_connection();
        fill_socket(weft_io_fd(connection.io));
        weft_fiber *reader = spawn(read_one_byte, NULL), *writer = spawn(write_one_byte, NULL);
        let_others_run();
        put_text(connection.peer, i == 0 ? "more than is read" : "x");
        drain_socket(connection.peer);
        join(reader);
        join(writer);
        if (i == 1)
            close(connection.peer);
    }
    read_while_watched("with ready sockets that nobody waits for");
}

static void *watch_then_drain(void *arg)
{
    expect_idle("while a fiber waits to write to a socket that has unread data");
    drain_socket(connection.peer);
    return arg;
}

/* A fiber waits to write to a socket that has unread data.
 * Expected: The worker sleeps until there is room. */
FIBER_TEST(writer_is_not_woken_by_unread_data, 1)
{
    connection = new_connection();
    fill_socket(weft_io_fd(connection.io));
    put_text(connection.peer, "unread");
    pthread_t thread = start_thread(watch_then_drain, NULL);
    write_one_byte(NULL);
    pthread_join(thread, NULL);
}

/* A signal interrupts the worker every millisecond while one fiber waits to read and another
 * sleeps.
 * Expected: Both go on waiting, and both calls succeed. */
FIBER_TEST(signal_does_not_disturb_the_worker, 1)
{
    connection = new_connection();
    weft_fiber *reader = spawn(read_text, "late");
    double start = clock_ms();
    start_signals();
    expect_result(weft_sleep(20 * WEFT_MS), 0);
    stop_signals();
    expect_not_early("weft_sleep", start, 20 * WEFT_MS);
    put_text(connection.peer, "late");
    join(reader);
}

/* Data comes for a waiting fiber while another yields without pause.
 * Expected: The read returns, although the worker is never idle. */
FIBER_TEST(read_ends_while_others_are_always_ready, 1)
{
    connection = new_connection();
    weft_fiber *reader = spawn(read_text, "hello");
    let_others_run();
    put_text(connection.peer, "hello");
    for (double start = clock_ms(); !finished; weft_yield())
        expect(clock_ms() - start < PATIENCE_MS, "a read does not end while another fiber yields");
    join(reader);
}

static void sleep_then_send(void *text)
{
    weft_sleep(WEFT_MS);
    put_text(connection.peer, text);
}

/* One fiber reads in a loop from a socket that always has data. Then it writes to one that always
 * has room.
 * Expected: Meanwhile new fibers start, a sleep ends, and a wait on another socket ends. */
FIBER_TEST(busy_socket_starves_nobody, 1)
{
    struct connection busy = new_connection();
    connection = new_connection();
    for (int writing = 0; writing < 2; writing++) {
        finished = 0;
        weft_detach(spawn(read_text, "hello"));
        weft_detach(spawn(sleep_then_send, "hello"));
        for (double start = clock_ms(); !finished;) {
            expect(clock_ms() - start < PATIENCE_MS,
                   "the other fibers get nowhere while one calls "
                   "%s in a loop and never has to wait",
                   writing ? "weft_write" : "weft_read");
            if (writing) {
                expect_result(weft_write(busy.io, "x", 1), 1);
                drain_socket(busy.peer);
            } else {
                put_text(busy.peer, "x");
                expect_result(weft_read(busy.io, &(char){0}, 1), 1);
            }
        }
    }
}

static void wait_once(void *arg)
{
    (void)arg;
    weft_fiber *reader = spawn(read_text, "hello");
    weft_yield();
    put_text(connection.peer, "hello");
    join(reader);
}

/* A socket is adopted before any run, waited for in two runs, and closed after them.
 * Expected: It works in both, and the process then has the descriptors that it had before. */
TEST(handle_outlives_a_run)
{
    long before = usage_now().descriptors;
    connection = new_connection();
    for (int i = 0; i < 2; i++)
        expect_result(weft_run(1, wait_once, NULL), 0);
    close_connection(connection);
    expect_equal("descriptors that were left open", usage_now().descriptors - before, 0);
}

static void serve_one_connection(void)
{
    connection = new_connection();
    wait_once(NULL);
    close_connection(connection);
}

/* Hundreds of sockets are adopted, waited for and closed.
 * Expected: The process does not grow. */
FIBER_TEST(closed_sockets_leave_nothing_behind, 1)
{
    expect_no_leak("adopting a socket, waiting on it and closing it", serve_one_connection, 100);
}

enum { CLIENTS = 8, MESSAGE = 100000 };

static void echo(void *arg)
{
    weft_io io = weft_accept(listener, NULL, NULL);
    expect(io >= 0, "weft_accept failed with %s", error_name(errno));
    char buffer[3000];
    for (ssize_t got; (got = weft_read(io, buffer, sizeof buffer)) > 0;)
        expect_result(weft_write(io, buffer, got), got);
    weft_close(io);
    (void)arg;
}

static void send_and_shut_down(void *io)
{
    expect_result(weft_write(*(weft_io *)io, large, MESSAGE), MESSAGE);
    shutdown(weft_io_fd(*(weft_io *)io), SHUT_WR);
}

static void echo_client(void *port)
{
    weft_io io = adopt(tcp_connect(AS_NUMBER(port)));
    weft_fiber *writer = spawn(send_and_shut_down, &io);
    char buffer[5000];
    ssize_t total = 0;
    for (ssize_t got; (got = weft_read(io, buffer, sizeof buffer)) > 0; total += got)
        expect(total + got <= MESSAGE && !memcmp(buffer, large + total, got),
               "the echo is wrong after %zd bytes", total);
    expect_equal("bytes that came back", total, MESSAGE);
    join(writer);
    weft_close(io);
}

/* Eight clients send 100,000 bytes each to an echo server, all on one thread.
 * Expected: Each gets its bytes back. */
FIBER_TEST(echo_server_serves_many_clients, 1)
{
    int port;
    listener = adopt(tcp_listen(&port));
    fill_pattern(large, MESSAGE, 2);
    for (int i = 0; i < CLIENTS; i++) {
        weft_detach(spawn(echo, NULL));
        weft_detach(spawn(echo_client, AS_ARG(port)));
    }
}

/* examples/echo.c gets a line from each of two clients.
 * Expected: Each gets its own line back. */
TEST(example_echo_works)
{
    struct server echo = server_start("\"$TEST_BUILD\"/stage3/echo 0");
    int clients[] = {tcp_connect(echo.port), tcp_connect(echo.port)};
    for (int i = 1; i >= 0; i--) {
        char line[5] = "";
        put_text(clients[i], i ? "two\n" : "one\n");
        recv(clients[i], line, 4, MSG_WAITALL);
        expect_text("the echo", line, i ? "two\n" : "one\n");
    }
}
