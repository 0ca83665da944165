/* Step 5.1: the TCP server, and streams. */
#include <clients.h>
#include <sys/resource.h>

enum { LINE_SIZE = 8192, LARGE = 8 << 20 };

static char large[LARGE];
static atomic_int progress;

static void write_text(weft_stream *stream, const char *text)
{
    expect_result(weft_stream_write(stream, text, strlen(text)), 0);
}

/* Sends `arg` as a greeting, and then every line back. */
static enum weft_tcp_next echo_lines(weft_tcp_connection *connection, weft_stream *stream,
                                     void *arg)
{
    (void)connection;
    char line[LINE_SIZE];
    if (arg)
        write_text(stream, arg);
    for (ssize_t size; (size = weft_stream_read_line(stream, line, sizeof line)) > 0;) {
        expect(size < LINE_SIZE && line[size] == '\0', "no NUL follows a line of %zd bytes", size);
        expect(!memchr(line, '\n', size - 1), "weft_stream_read_line gave more than one line");
        if (weft_stream_write(stream, line, size) < 0)
            break;
    }
    return WEFT_TCP_CLOSE;
}

/* For the tests whose handler needs only the stream: what it does, and what it returns. */
static void (*script)(weft_stream *);
static _Atomic enum weft_tcp_next ending = WEFT_TCP_CLOSE;

static enum weft_tcp_next follow_script(weft_tcp_connection *connection, weft_stream *stream,
                                        void *arg)
{
    (void)connection, (void)arg;
    script(stream);
    progress++;
    return ending;
}

static int dial_script(void (*fn)(weft_stream *))
{
    script = fn;
    return dial(serve_tcp(follow_script, NULL));
}

static void expect_line(weft_stream *stream, size_t size, const char *expected)
{
    char line[LINE_SIZE + 1];
    memset(line, '#', sizeof line);
    expect_result(weft_stream_read_line(stream, line, size), strlen(expected));
    expect(line[size] == '#', "weft_stream_read_line wrote more than %zu bytes", size);
    if (*expected)
        expect_text("the line", line, expected);
}

static void finish_talk(int fd)
{
    shutdown(fd, SHUT_WR);
    expect_end("after the handler has returned", fd);
    close(fd);
}

/* Two servers listen on port 0. A client of each gets a greeting, sends a line and ends its stream.
 * Expected: Each handler gets its own `arg`. What it writes arrives before it waits for input, and
 * the server closes when it returns. */
TEST(server_calls_the_handler_for_a_connection)
{
    static char *const greetings[] = {"first\n", "second\n"};
    int ports[] = {serve_tcp(echo_lines, greetings[0]), serve_tcp(echo_lines, greetings[1])};
    for (int i = 0; i < 4; i++) {
        int fd = dial(ports[i % 2]);
        expect_to_hear("the greeting", fd, greetings[i % 2]);
        send_text(fd, "hello\n");
        expect_to_hear("the echo", fd, "hello\n");
        finish_talk(fd);
    }
}

/* Three clients each send half a line, and then the rest in the opposite order.
 * Expected: No client waits for another, and each gets its own line back. */
TEST(connections_are_served_at_the_same_time)
{
    static const char *const lines[] = {"aaaa\n", "bbbb\n", "cccc\n"};
    int port = serve_tcp(echo_lines, NULL), fds[3];
    for (int i = 0; i < 3; i++)
        send_piece(fds[i] = dial(port), lines[i], 2);
    for (int i = 2; i >= 0; i--) {
        send_text(fds[i], lines[i] + 2);
        expect_to_hear("the echo", fds[i], lines[i]);
    }
}

static void read_four_lines(weft_stream *stream)
{
    static const char *const lines[] = {"one\n", "\n", "t\rwo\r\n", "no end", "", ""};
    for (int i = 0; i < COUNT(lines); i++)
        expect_line(stream, 100, lines[i]);
    write_text(stream, "done");
}

/* Four lines arrive together, and cut in two at every place. The last has no line end.
 * Expected: weft_stream_read_line gives one whole line each time, and then 0. */
TEST(lines_can_be_split_anywhere)
{
    static const char text[] = "one\n\nt\rwo\r\nno end";
    script = read_four_lines;
    int port = serve_tcp(follow_script, NULL);
    for (size_t cut = 0; cut < strlen(text); cut++) {
        int fd = dial(port);
        send_piece(fd, text, cut);
        send_text(fd, text + cut);
        shutdown(fd, SHUT_WR);
        expect_to_hear("the handler's last words", fd, "done");
        close(fd);
    }
}

static void mix_reads(weft_stream *stream)
{
    char bytes[100] = "";
    expect_line(stream, 100, "line\n");
    size_t total = 0;
    for (ssize_t got; total < 3; total += got)
        expect((got = weft_stream_read(stream, bytes + total, 3 - total)) > 0,
               "weft_stream_read returned %zd when bytes had arrived", got);
    expect_text("the three bytes after the first line", bytes, "abc");
    expect_line(stream, 100, "def\n");
    expect_result(weft_stream_read(stream, bytes, sizeof bytes), 1);
    expect_equal("the last byte", bytes[0], 'z');
    write_text(stream, "waiting");
    expect_result(weft_stream_read(stream, bytes, sizeof bytes), 0);
}

/* Bytes that arrived together are taken by weft_stream_read_line and weft_stream_read in turn.
 * Expected: No byte is lost, and a read gives what there is without waiting for more. */
TEST(lines_and_bytes_can_be_mixed)
{
    int fd = dial_script(mix_reads);
    send_text(fd, "line\nabcdef\nz");
    expect_to_hear("after the handler has read everything", fd, "waiting");
    finish_talk(fd);
}

static void read_long_lines(weft_stream *stream)
{
    char line[20];
    expect_line(stream, 6, "1234\n");
    assert_fails(weft_stream_read_line(stream, line, 6), EMSGSIZE);
    expect_line(stream, 7, "12345\n");
    assert_fails(weft_stream_read_line(stream, line, 6), EMSGSIZE);
    write_text(stream, "refused");
    expect_line(stream, 20, "123456789\n");
    expect_line(stream, 6, "12345");
}

/* Lines fit their buffer exactly, or are one byte too long. One of those is still unfinished.
 * Expected: A line that is too long fails with EMSGSIZE at once, and can still be read with more
 * room. */
TEST(long_line_is_refused_and_kept)
{
    int fd = dial_script(read_long_lines);
    send_text(fd, "1234\n12345\n123456");
    expect_to_hear("when 6 bytes without a line end have come, with room for 6", fd, "refused");
    send_text(fd, "789\n12345");
    finish_talk(fd);
}

/* 400 KB of lines with up to 8,191 bytes of any value are sent, in pieces that end inside lines.
 * Expected: Every line is read, also those that cross the end of a buffer. */
TEST(long_stream_of_lines_is_read)
{
    enum { SIZE = 400000, PIECE = 50000 };
    static char back[PIECE + LINE_SIZE];
    unsigned seed = 1;
    fill_pattern(large, SIZE, 1);
    for (size_t i = 0; i < SIZE; i++)
        if (large[i] == '\n')
            large[i] = '\0';
    for (size_t i = 0; i < SIZE; i += test_random(&seed, 3) ? 1 + test_random(&seed, 3000) : 8191)
        large[i] = '\n';

    int fd = dial(serve_tcp(echo_lines, NULL));
    for (size_t sent = 0, heard = 0; sent < SIZE; sent += PIECE) {
        send_bytes(fd, large + sent, PIECE);
        size_t size = (char *)memrchr(large, '\n', sent + PIECE) + 1 - large - heard;
        expect(hear(fd, back, size) == size && !memcmp(back, large + heard, size),
               "the echo is wrong or missing, somewhere after the first %zu bytes", heard);
        heard += size;
    }
}

static void write_in_many_sizes(weft_stream *stream)
{
    static const size_t sizes[] = {1, 100, 0, 4096, 3, 70000, 10, 16384, 16385, 5};
    size_t done = 0;
    for (int i = 0; i < 3 * COUNT(sizes); done += sizes[i++ % COUNT(sizes)])
        expect_result(weft_stream_write(stream, large + done, sizes[i % COUNT(sizes)]), 0);
    expect_result(weft_stream_write(stream, large + done, LARGE - 7 - done), 0);
    expect_result(weft_stream_write(stream, large + LARGE - 7, 7), 0);
}

/* A handler writes 8 MiB, in small and large writes, and returns. The client begins to read late.
 * Expected: All of it arrives in order, and then the end of the stream. */
TEST(everything_that_is_written_arrives)
{
    static char heard[LARGE];
    fill_pattern(large, LARGE, 2);
    int fd = dial_script(write_in_many_sizes);
    until_others_sleep();
    expect_equal("bytes that arrived", hear(fd, heard, LARGE), LARGE);
    expect(!memcmp(heard, large, LARGE), "the byte at offset %ld is wrong",
           pattern_differs(heard, LARGE, 2));
    expect_end("after all that was written", fd);
}

static void read_everything(weft_stream *stream)
{
    size_t total = 0;
    unsigned seed = 1;
    for (ssize_t got = 1; got > 0; total += got) {
        size_t size = 1 + test_random(&seed, test_random(&seed, 2) ? 100 : 100000);
        got = weft_stream_read(stream, large + total, size);
        expect(got >= 0 && (size_t)got <= size, "a read of %zu bytes returned %zd", size, got);
    }
    expect_equal("bytes that were read", total, 1 << 20);
    expect_equal("the offset of the first wrong byte", pattern_differs(large, total, 3), -1);
}

/* A handler reads 1 MiB, in small and large reads.
 * Expected: It gets every byte in order, and then 0. */
TEST(everything_that_is_sent_is_read)
{
    static char sent[1 << 20];
    fill_pattern(sent, sizeof sent, 3);
    int fd = dial_script(read_everything);
    send_bytes(fd, sent, sizeof sent);
    finish_talk(fd);
}

static void time_out_in_a_line(weft_stream *stream)
{
    char line[20];
    expect_line(stream, sizeof line, "first\n");
    weft_scope scope = weft_timeout(3 * WEFT_MS);
    assert_fails(weft_stream_read_line(stream, line, sizeof line), ETIMEDOUT);
    weft_scope_end(scope);
    write_text(stream, "timed out");
    expect_line(stream, sizeof line, "second\n");
    scope = weft_timeout(3 * WEFT_MS);
    assert_fails(weft_stream_read(stream, line, sizeof line), ETIMEDOUT);
    weft_scope_end(scope);
}

/* A deadline comes in the middle of a line. The rest of the line arrives later.
 * Expected: The call fails with ETIMEDOUT, and the next one gives the whole line. */
TEST(timeout_in_a_line_loses_nothing)
{
    int fd = dial_script(time_out_in_a_line);
    send_text(fd, "first\nsec");
    expect_to_hear("after the deadline", fd, "timed out");
    send_text(fd, "ond\n");
    expect_end("after the handler has returned", fd);
}

static void meet_a_reset(weft_stream *stream)
{
    char line[20];
    write_text(stream, "ready");
    assert_fails(weft_stream_read_line(stream, line, sizeof line), ECONNRESET);
    expect(weft_stream_write(stream, large, LARGE) < 0 || weft_stream_write(stream, "x", 1) < 0,
           "writing 8 MiB to a client that has gone did not fail");
}

/* Clients reset their connections in the middle of a line. The handler then writes.
 * Expected: Its calls fail, and the server goes on serving. */
TEST(client_that_vanishes_harms_nobody)
{
    script = meet_a_reset;
    int port = serve_tcp(follow_script, NULL);
    for (int i = 1; i <= 3; i++) {
        int fd = dial(port);
        expect_to_hear("the greeting", fd, "ready");
        send_piece(fd, "half", 4);
        reset_connection(fd);
        block_until(&progress, i, "the handler's calls fail after a reset");
    }
}

static void say_goodbye(weft_stream *stream)
{
    expect_line(stream, 100, "hello\n");
    write_text(stream, "goodbye");
}

/* A handler answers and returns WEFT_TCP_LINGER, while its client goes on to send 8 MiB.
 * Expected: The client gets the answer and the end of the stream, and no reset. The server closes
 * its descriptor once the client has. */
TEST(lingering_close_loses_no_answer)
{
    ending = WEFT_TCP_LINGER;
    script = say_goodbye;
    int port = serve_tcp(follow_script, NULL);
    long before = usage_now().descriptors;
    int fd = dial(port);
    double start = clock_ms();
    send_text(fd, "hello\nand more");
    expect_to_hear("the answer", fd, "goodbye");
    expect_end("after the answer", fd);
    block_thread(20);
    expect(send_bytes(fd, large, LARGE) || clock_ms() - start > 1000,
           "the server stopped reading within a second: the client's send failed with %s",
           error_name(errno));
    close(fd);
    for (start = clock_ms(); usage_now().descriptors > before; block_thread(1))
        expect(clock_ms() - start < PATIENCE_MS, "the server keeps the connection's descriptor");
}

/* After WEFT_TCP_LINGER a client never closes, and sends a byte now and then.
 * Expected: The server gives up within 10 s, and closes its descriptor. */
TEST_WITH_LIMIT(lingering_close_does_not_last_for_ever, 20)
{
    ending = WEFT_TCP_LINGER;
    script = say_goodbye;
    int port = serve_tcp(follow_script, NULL);
    long with_client = usage_now().descriptors + 1;
    int fd = dial(port);
    send_text(fd, "hello\n");
    expect_to_hear("the answer", fd, "goodbye");
    for (int turn = 1; usage_now().descriptors > with_client; turn++) {
        expect(turn < 130, "after 13 s the server still keeps the connection's descriptor");
        if (turn % 15 == 0)
            send_text(fd, "x");
        block_thread(100);
    }
}

static void hold_the_worker(void *arg)
{
    (void)arg;
    progress = 1;
    block_until(&progress, 2, "120 clients connect while the server is busy");
}

static void start_holding(void)
{
    weft_detach(spawn(hold_the_worker, NULL));
}

static void serve_a_crowd(bool held)
{
    int port = serve_tcp(echo_lines, NULL), fds[300] = {0}, count = scaled(COUNT(fds));
    if (held) {
        on_a_fiber(start_holding);
        block_until(&progress, 1, "a new fiber starts");
    }
    for (int i = 0; i < count; i++) {
        fds[i] = dial(port);
        dprintf(fds[i], "client %d\n", i);
        if (i == count * 2 / 5)
            progress = 2;
    }
    for (int i = count - 1; i >= 0; i--) {
        char line[32];
        snprintf(line, sizeof line, "client %d\n", i);
        expect_to_hear("the echo", fds[i], line);
        finish_talk(fds[i]);
    }
}

/* 300 clients connect, 120 of them while the only worker is busy.
 * Expected: None is turned away, and each gets its own answer. */
TEST(hundreds_of_clients_connect_at_once)
{
    serve_a_crowd(true);
}

/* 300 clients connect to a server with four workers.
 * Expected: Each gets its own answer. */
TEST(server_works_on_several_workers)
{
    server_workers = 4;
    serve_a_crowd(false);
}

/* A client connects while the process is out of descriptors. Later there are some again.
 * Expected: The server does not spin meanwhile, and serves the next client. */
TEST(server_outlasts_a_lack_of_descriptors)
{
    if (test_is_instrumented())
        skip_test("sanitizers and Valgrind need descriptors themselves");
    int port = serve_tcp(echo_lines, "welcome\n"), fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = loopback(port);
    until_others_sleep();
    limit_descriptors();
    int connected = connect(fd, (struct sockaddr *)&address, sizeof address);
    struct rusage before, after;
    double start = cpu_ms();
    getrusage(RUSAGE_SELF, &before);
    block_thread(150);
    getrusage(RUSAGE_SELF, &after);
    double used = cpu_ms() - start;
    bool slept =
        after.ru_nvcsw - before.ru_nvcsw > 2; /* on a busy machine, a spin gets little time */
    restore_descriptors();
    expect_equal("the result of the client's connect", connected, 0);
    expect(used < (slept ? 30 : 3),
           "without descriptors, the server used %.0f ms of CPU time in 150 ms", used);
    expect_to_hear("when there are descriptors again", dial(port), "welcome\n");
    until_others_sleep();
}

static int port_in_use;

static void talk_once(void)
{
    int fd = dial(port_in_use);
    send_text(fd, "hello\n");
    expect_to_hear("the answer", fd, "goodbye");
    expect_end("after the answer", fd);
    close(fd);
    until_others_sleep();
}

/* Many clients come and go, with both ways of closing.
 * Expected: The process does not grow: memory, stacks and descriptors are freed. */
TEST(connections_leave_nothing_behind)
{
    script = say_goodbye;
    port_in_use = serve_tcp(follow_script, NULL);
    expect_no_leak("a connection that ends with WEFT_TCP_CLOSE", talk_once, 50);
    ending = WEFT_TCP_LINGER;
    expect_no_leak("a connection that ends with WEFT_TCP_LINGER", talk_once, 50);
}

static weft_tcp_server *server;
static char address[40];

static void listen_in_vain(void)
{
    assert_fails(weft_tcp_server_listen(server, address, NULL), EADDRINUSE);
}

static void try_wrong_addresses(void)
{
    static const char *const wrong[] = {"127.0.0.1",       "127.0.0.1:",   "127.0.0.1:65536",
                                        "127.0.0.1:0x",    "127.0.0.1:-1", "127.0.0.1:4294967296",
                                        "127.0.0.1:eighty"};
    server = weft_tcp_server_create(echo_lines, NULL, NULL);
    for (int i = 0; i < COUNT(wrong); i++) {
        char call[100];
        snprintf(call, sizeof call, "weft_tcp_server_listen on \"%s\"", wrong[i]);
        assert_fails_at(HERE, call, weft_tcp_server_listen(server, wrong[i], NULL), EINVAL);
    }
    snprintf(address, sizeof address, "127.0.0.1:%d", port_in_use);
    expect_no_leak("a weft_tcp_server_listen that fails", listen_in_vain, 100);
}

/* A server is told to listen on wrong addresses, and on the port of another server.
 * Expected: The calls fail with EINVAL and EADDRINUSE, and keep nothing. */
TEST(listen_reports_a_wrong_address)
{
    port_in_use = serve_tcp(echo_lines, NULL);
    on_a_fiber(try_wrong_addresses);
}

static void listen_on_given_port(void)
{
    snprintf(address, sizeof address, "127.0.0.1:%d", port_in_use);
    server = weft_tcp_server_create(echo_lines, "welcome\n", NULL);
    expect_result(weft_tcp_server_listen(server, address, NULL), 0);

    weft_address bound;
    struct sockaddr_in got;
    memset(&bound, 0, sizeof bound);
    server = weft_tcp_server_create(echo_lines, NULL, NULL);
    expect_result(weft_tcp_server_listen(server, "127.0.0.1:0", &bound), 0);
    memcpy(&got, &bound.storage, sizeof got);
    expect_equal("the size in `bound`", bound.size, sizeof got);
    expect(got.sin_addr.s_addr == htonl(INADDR_LOOPBACK), "the server is not bound to 127.0.0.1");
}

/* A server listens on a port that another has just left, after closing a connection there. A second
 * server asks for its address.
 * Expected: The first gets the port and serves. The second is bound to the address that it
 * named. */
TEST(server_can_start_again_on_the_same_port)
{
    struct sockaddr_in local = loopback(0);
    socklen_t size = sizeof local;
    int old = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(old, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    expect_result(bind(old, (struct sockaddr *)&local, size), 0);
    listen(old, 1);
    getsockname(old, (struct sockaddr *)&local, &size);
    port_in_use = ntohs(local.sin_port);
    dial(port_in_use);
    close(accept(old, NULL, NULL));
    close(old);

    on_a_fiber(listen_on_given_port);
    expect_to_hear("the greeting", dial(port_in_use), "welcome\n");
}

/* examples/number_lines.c gets two lines.
 * Expected: They come back with their numbers. */
TEST(example_number_lines_works)
{
    int fd = dial(server_start("\"$TEST_BUILD\"/stage5/number_lines").port);
    send_text(fd, "one\ntwo\n");
    expect_to_hear("the answer", fd, "1: one\n2: two\n");
}
