/* Step 5.3: keep-alive, pipelining, limits and timeouts. */
#include <clients.h>
#include <poll.h>

#define GET "GET / HTTP/1.1\r\nHost: a\r\n"
#define POST "POST / HTTP/1.1\r\nHost: a\r\n"

enum { LINE_LIMIT = 8192, FIELDS_LIMIT = 100, FIELD_BYTES_LIMIT = 32768, BODY_LIMIT = 16 << 20 };

static char large[24 << 20];

static void expect_described(int fd, const char *description)
{
    struct answer answer = expect_answer(description, fd, 200);
    expect_text("what the handler saw", answer.content, description);
    const char *connection = field_of(answer, "Connection");
    expect(!connection || strcasecmp(connection, "close"),
           "an answer says \"Connection: close\", but its request was not the last");
}

/* Expects the last answer on a connection, and closes it. */
static void expect_last(const char *what, int fd, int status)
{
    const char *connection = field_of(expect_answer(what, fd, status), "Connection");
    expect(connection && !strcasecmp(connection, "close"),
           "%s: the answer does not say \"Connection: close\"", what);
    expect_end(what, fd);
    close(fd);
}

static const char *const exchanges[][2] = {
    {POST "X-Test: one\r\nContent-Length: 11\r\n\r\nlonger body", "POST [one] longer body"},
    {GET "\r\n", "GET [-] "},
    {"PUT / HTTP/1.1\r\nHost: b\r\nContent-Length: 2\r\n\r\nhi", "PUT [-] hi"},
    {GET "Connection: keep-alive\r\nX-Test: close\r\n\r\n", "GET [close] "},
};

/* A client sends several requests on one connection, each after the answer to the one before.
 * Expected: Each is answered, and has no field or body of an earlier one. */
TEST(connection_serves_one_request_after_another)
{
    int fd = dial(serve_http(describe_request, NULL));
    for (int i = 0; i < 2 * COUNT(exchanges); i++) {
        send_text(fd, exchanges[i % COUNT(exchanges)][0]);
        expect_described(fd, exchanges[i % COUNT(exchanges)][1]);
    }
    send_text(fd, "GET / HTTP/1.1\r\n\r\n");
    expect_last("a request without Host, after some that had one", fd, 400);
}

/* Four requests are sent without waiting: together, and cut in two at every third place.
 * Expected: The four answers come in order. Those to whole requests come before the rest is
 * sent. */
TEST(pipelined_requests_are_answered_in_order)
{
    char all[500];
    size_t ends[COUNT(exchanges)], size = 0;
    for (int i = 0; i < COUNT(exchanges); i++)
        ends[i] = size += snprintf(all + size, sizeof all - size, "%s", exchanges[i][0]);
    int fd = dial(serve_http(describe_request, NULL));
    for (size_t cut = 0; cut < size; cut += 3) {
        int answered = 0;
        send_piece(fd, all, cut);
        for (; ends[answered] <= cut; answered++)
            expect_described(fd, exchanges[answered][1]);
        send_text(fd, all + cut);
        for (; answered < COUNT(exchanges); answered++)
            expect_described(fd, exchanges[answered][1]);
    }
    send_text(fd, all);
    shutdown(fd, SHUT_WR);
    for (int i = 0; i < COUNT(exchanges); i++)
        expect_text("an answer after the client has ended its stream",
                    expect_answer("a pipelined request", fd, 200).content, exchanges[i][1]);
    expect_end("after the last answer", fd);
}

/* 600 requests, about 100 KB in all, are sent on one connection in batches of 200.
 * Expected: Each is answered: the limits count for one request, and not for the connection. */
TEST(connection_can_serve_any_number_of_requests)
{
    int fd = dial(serve_http(describe_request, NULL)), count = scaled(200);
    for (int batch = 0; batch < 3; batch++) {
        size_t size = 0;
        for (int i = 0; i < count; i++)
            size += sprintf(large + size, GET "X-Test: %d\r\nPadding: %0*d\r\n\r\n", i, i + 20, 0);
        send_bytes(fd, large, size);
        for (int i = 0; i < count; i++) {
            char description[32];
            snprintf(description, sizeof description, "GET [%d] ", i);
            expect_described(fd, description);
        }
    }
}

static int ignore_body(weft_http_request *request, void *arg)
{
    (void)arg;
    const char *status = weft_http_header(request, "X-Status");
    requests_handled++;
    return weft_http_text(request, status ? (int)strtol(status, NULL, 10) : 200, "%s",
                          weft_http_method(request));
}

/* A handler does not read the body, which looks like a request or has 50,000 bytes. Other answers
 * have no content, or an error status.
 * Expected: The next request on the connection is still the next to be served. */
TEST(next_request_begins_where_the_last_one_ended)
{
    static const char disguised[] = "DELETE / HTTP/1.1\r\nHost: a\r\n\r\n";
    int fd = dial(serve_http(ignore_body, NULL));
    dprintf(fd, POST "Content-Length: %zu\r\n\r\n%s", strlen(disguised), disguised);
    dprintf(fd, POST "Content-Length: 50000\r\n\r\n%050000d", 0);
    send_text(fd, "HEAD / HTTP/1.1\r\nHost: a\r\n\r\n" GET "X-Status: 204\r\n\r\n");
    send_text(fd, GET "X-Status: 404\r\n\r\n" GET "\r\n");
    expect_described(fd, "POST");
    expect_described(fd, "POST");
    expect_head("HEAD", fd, 200);
    expect_answer("the request after HEAD", fd, 204);
    expect_answer("the request after a 204", fd, 404);
    expect_described(fd, "GET");
}

/* A request that must be the last is sent between two others: it lists "close" in some way, is of
 * HTTP/1.0, or is refused.
 * Expected: Its answer says "Connection: close" and arrives safely, and the one after it is not
 * served. */
TEST(last_request_ends_the_connection)
{
    static const struct {
        const char *request;
        int status;
    } cases[] = {
        {GET "Connection: close\r\n\r\n", 200},
        {GET "connection: CLOSE\r\n\r\n", 200},
        {GET "Connection: keep-alive, Close\r\n\r\n", 200},
        {GET "Connection: close , other\r\n\r\n", 200},
        {GET "Connection: one,close,two\r\n\r\n", 200},
        {GET "Connection: one\r\nConnection: close\r\nConnection: two\r\n\r\n", 200},
        {"GET / HTTP/1.0\r\n\r\n", 200},
        {GET "No colon\r\n\r\n", 400},
        {POST "Content-Length: x\r\n\r\n", 400},
    };
    int port = serve_http(describe_request, NULL);
    for (int i = 0; i < COUNT(cases); i++) {
        char what[500];
        snprintf(what, sizeof what, "\"%s\"",
                 printable(cases[i].request, strlen(cases[i].request)));
        requests_handled = 0;
        int fd = dial(port), size = sprintf(large, GET "\r\n%s", cases[i].request);
        for (int more = 0; more < 2000; more++) /* more than a server reads at once */
            size += sprintf(large + size, GET "\r\n");
        send_piece(fd, large, size);
        expect_described(fd, "GET [-] ");
        expect_last(what, fd, cases[i].status);
        expect_equal("requests that the handler got", requests_handled,
                     1 + (cases[i].status == 200));
    }
}

/* Writes a head into `large`, without its empty line. Its request line and its field lines have
 * these sizes, and the last field is X-Test. */
static size_t make_head(int line_size, int fields, int field_bytes)
{
    int size =
        sprintf(large, "GET /%0*d HTTP/1.1\r\n", line_size - (int)strlen("GET / HTTP/1.1"), 0);
    int end = size + field_bytes - (int)strlen("X-Test: end\r\n");
    size += sprintf(large + size, "Host: a\r\n");
    for (int left = fields - 2; left > 0; left--)
        size +=
            sprintf(large + size, "F: %0*d\r\n", (end - size) / left - (int)strlen("F: \r\n"), 0);
    return size + sprintf(large + size, "X-Test: end\r\n");
}

static void try_head(int port, int line_size, int fields, int field_bytes, int status)
{
    char what[200];
    snprintf(what, sizeof what, "a request line of %d bytes, and %d fields with %d bytes",
             line_size, fields, field_bytes);
    size_t size = make_head(line_size, fields, field_bytes);
    for (int split = 0; split < 2; split++) {
        int fd = dial(port);
        size_t first = split ? (size_t)line_size + 1 : 0; /* between the CR and the LF */
        send_piece(fd, large, first);
        send_bytes(fd, large + first, size - first);
        send_piece(fd, "\r", 1);
        send_text(fd, "\n");
        if (status == 200) {
            expect_text(what, expect_answer(what, fd, 200).content, "GET [end] ");
            close(fd);
        } else {
            expect_last(what, fd, status);
        }
    }
}

/* Heads are sent that are exactly at each limit, at all of them together, and one over each.
 * Expected: Those at the limits are served. The others are refused with 414 or 431. */
TEST(head_has_exact_limits)
{
    int port = serve_http(describe_request, NULL);
    try_head(port, LINE_LIMIT, 3, 100, 200);
    try_head(port, LINE_LIMIT + 1, 3, 100, 414);
    try_head(port, 100, FIELDS_LIMIT, 2000, 200);
    try_head(port, 100, FIELDS_LIMIT + 1, 2000, 431);
    for (int fields = 3; fields <= 50; fields += 47) {
        try_head(port, 100, fields, FIELD_BYTES_LIMIT, 200);
        try_head(port, 100, fields, FIELD_BYTES_LIMIT + 1, 431);
    }
    try_head(port, LINE_LIMIT, FIELDS_LIMIT, FIELD_BYTES_LIMIT, 200);
}

/* A request line, a field line and a list of fields go far over their limits, and never end.
 * Expected: They are refused with 414 or 431, without waiting for the rest. */
TEST(endless_head_is_refused_early)
{
    int port = serve_http(describe_request, NULL), fd = dial(port);
    dprintf(fd, "GET /%09000d", 0);
    expect_last("an unfinished request line of 9,005 bytes", fd, 414);
    fd = dial(port);
    dprintf(fd, GET "F: %034000d", 0);
    expect_last("an unfinished field line of 34,003 bytes", fd, 431);
    fd = dial(port);
    send_bytes(fd, large, make_head(100, 50, 34000));
    expect_last("an unfinished head with 34,000 bytes of fields", fd, 431);
    fd = dial(port);
    send_bytes(fd, large, make_head(100, 150, 3000));
    expect_last("an unfinished head with 150 fields", fd, 431);
}

static int tell_body_size(weft_http_request *request, void *arg)
{
    (void)arg;
    size_t size;
    return weft_http_body(request, &size) ? weft_http_text(request, 200, "%zu", size) : -1;
}

/* A body of exactly 16 MiB is sent. Larger ones are only announced, some with a length that does
 * not fit 32 or 64 bits.
 * Expected: The first is served. The others are refused with 413, without waiting for the body. */
TEST(body_has_an_exact_limit)
{
    static const char *const lengths[] = {"16777217",
                                          "2147483648",
                                          "4294967296",
                                          "9223372036854775808",
                                          "18446744073709551615",
                                          "18446744073709551616",
                                          "100000000000000000000000"};
    int port = serve_http(tell_body_size, NULL), fd = dial(port);
    dprintf(fd, POST "Content-Length: %d\r\n\r\n", BODY_LIMIT);
    send_bytes(fd, large, BODY_LIMIT);
    expect_described(fd, "16777216");
    for (int i = 0; i < COUNT(lengths); i++) {
        char what[100];
        snprintf(what, sizeof what, "Content-Length: %s", lengths[i]);
        dprintf(fd = dial(port), POST "%s\r\n\r\n", what);
        expect_last(what, fd, 413);
    }
}

#define SHORT (30 * WEFT_MS)

/* Sends a request until one is answered, because on a busy machine a short timeout can end the
 * connection first. Returns the connection, and in `start` a moment before the answer was made. */
static int dial_and_be_served(int port, double *start)
{
    for (int tries = 0;; tries++) {
        char text[12] = "";
        int fd = dial(port);
        *start = clock_ms();
        send_text(fd, GET "\r\n");
        recv(fd, text, sizeof text, MSG_PEEK | MSG_WAITALL);
        if (!memcmp(text, "HTTP/1.1 200", sizeof text) || tries == 20) {
            expect_answer("a request under a short timeout", fd, 200);
            return fd;
        }
        close(fd);
    }
}

/* With an idle timeout of 30 ms, one client sends nothing, and one nothing after its first request.
 * Expected: The server closes both connections without an answer, and not early. */
TEST(idle_connection_is_closed)
{
    int port = serve_http(describe_request, &(struct weft_http_options){.idle_timeout = SHORT});
    double start = clock_ms();
    expect_end("a connection on which nothing was sent", dial(port));
    expect_not_early("the idle timeout", start, SHORT);
    expect_end("a connection that is idle after a request", dial_and_be_served(port, &start));
    expect_not_early("the idle timeout", start, SHORT);
}

static bool has_input(int fd, int milliseconds)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, milliseconds) > 0;
}

/* With a header timeout of 30 ms, one head stops halfway. On a second connection, the second
 * request's head keeps coming, a byte every 5 ms.
 * Expected: Both get 408, and not early. */
TEST(slow_head_gets_408)
{
    int port = serve_http(describe_request, &(struct weft_http_options){.header_timeout = SHORT});
    double start = clock_ms();
    int fd = dial(port);
    send_text(fd, "GET / HT");
    expect_last("a head that stops halfway", fd, 408);
    expect_not_early("the header timeout", start, SHORT);

    fd = dial_and_be_served(port, &start);
    expect(!has_input(fd, 60), "the header timeout ran while the connection was idle");
    start = clock_ms();
    send_text(fd, GET "X-Test: ");
    while (!has_input(fd, 5)) {
        expect(clock_ms() - start < PATIENCE_MS, "a head that comes byte by byte never times out");
        send_text(fd, "x");
    }
    expect_last("a head that comes byte by byte", fd, 408);
    expect_not_early("the header timeout", start, SHORT);
}

/* With a body timeout of 30 ms, one body never begins, and one stops halfway.
 * Expected: Both get 408, and not early. */
TEST(stalled_body_gets_408)
{
    int port = serve_http(describe_request, &(struct weft_http_options){.body_timeout = SHORT});
    for (int begun = 0; begun < 2; begun++) {
        double start = clock_ms();
        int fd = dial(port);
        dprintf(fd, POST "Content-Length: 10\r\n\r\n%s", begun ? "half" : "");
        expect_last("a body that stops", fd, 408);
        expect_not_early("the body timeout", start, SHORT);
    }
}

static int send_large(weft_http_request *request, void *arg)
{
    (void)arg;
    return weft_http_respond(request, 200, NULL, large, sizeof large);
}

/* Reads with a pause after each MiB, and returns whether as much as `large` came. */
static bool takes_everything(int fd, double pause_ms)
{
    static char piece[1 << 20];
    for (size_t total = 0; total < sizeof large; total += sizeof piece) {
        if (hear(fd, piece, sizeof piece) < sizeof piece)
            return false;
        block_thread(pause_ms);
    }
    return true;
}

static int ask_for_large(int port)
{
    int fd = dial(port);
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){128 << 10}, sizeof(int));
    send_text(fd, GET "\r\n");
    return fd;
}

/* With a send timeout of 30 ms, a client asks for 24 MiB and reads nothing for a long time.
 * Expected: The server gives up, and closes the connection. */
TEST(client_that_does_not_read_is_dropped)
{
    int port = serve_http(send_large, &(struct weft_http_options){.send_timeout = SHORT});
    for (int pause = 150;; pause *= 3) { /* a busy machine may need a longer pause to notice */
        int fd = ask_for_large(port);
        has_input(fd, PATIENCE_MS);
        block_thread(pause);
        if (!takes_everything(fd, 0)) {
            expect(has_input(fd, 0),
                   "the server gave up on the answer, but kept the connection open");
            return;
        }
        expect(pause < 1000, "the client read nothing for %d ms, but then got everything", pause);
    }
}

/* An attempt takes longer than the timeouts, but must not be ended by them. On a busy machine it
 * can fail by bad luck, so it is repeated more slowly. */
static void expect_to_succeed(bool (*attempt)(int timeout_ms), const char *otherwise)
{
    for (int timeout_ms = 80; !attempt(timeout_ms); timeout_ms *= 3)
        expect(timeout_ms < 2000, "%s", otherwise);
}

static bool gets_200(int fd)
{
    char text[12] = "";
    hear(fd, text, sizeof text);
    close(fd);
    return !memcmp(text, "HTTP/1.1 200", sizeof text);
}

static int serve_with_timeouts(weft_http_handler *handler, int timeout_ms)
{
    weft_time time = timeout_ms * WEFT_MS;
    return serve_http(handler, &(struct weft_http_options){.idle_timeout = time,
                                                           .header_timeout = time,
                                                           .body_timeout = time,
                                                           .send_timeout = time});
}

static bool send_body_steadily(int timeout_ms)
{
    int fd = dial(serve_with_timeouts(tell_body_size, timeout_ms));
    send_text(fd, POST "Content-Length: 16384\r\n\r\n");
    for (int i = 0; i < 8; i++) {
        block_thread(timeout_ms / 5.0);
        send_bytes(fd, large, 2048);
    }
    return gets_200(fd);
}

/* A body comes slowly but steadily, and takes longer than every timeout.
 * Expected: The request is served. */
TEST_WITH_LIMIT(steady_body_is_not_cut_off, 20)
{
    expect_to_succeed(send_body_steadily, "a body that came steadily was cut off");
}

static bool read_answer_steadily(int timeout_ms)
{
    return takes_everything(ask_for_large(serve_with_timeouts(send_large, timeout_ms)),
                            timeout_ms / 12.0);
}

/* A client reads 24 MiB slowly but steadily, and takes longer than every timeout.
 * Expected: It gets everything. */
TEST_WITH_LIMIT(steady_reader_is_not_cut_off, 20)
{
    expect_to_succeed(read_answer_steadily, "a client that read steadily was cut off");
}

static atomic_int handler_ms;

static int answer_late(weft_http_request *request, void *arg)
{
    weft_http_body(request, NULL);
    expect(weft_sleep(handler_ms * WEFT_MS) == 0,
           "a timeout of the server ended a handler's sleep");
    return describe_request(request, arg);
}

static bool wait_for_slow_handler(int timeout_ms)
{
    handler_ms = timeout_ms * 5 / 4;
    int fd = dial(serve_with_timeouts(answer_late, timeout_ms));
    send_text(fd, POST "Content-Length: 2\r\n\r\nhi");
    return gets_200(fd);
}

/* A handler sleeps for longer than every timeout.
 * Expected: Its sleep succeeds, and its answer arrives. */
TEST_WITH_LIMIT(no_timeout_limits_a_handler, 20)
{
    expect_to_succeed(wait_for_slow_handler, "the answer of a slow handler did not arrive");
}

static bool pause_in_a_head(int timeout_ms)
{
    int fd = dial(serve_http(describe_request,
                             &(struct weft_http_options){.idle_timeout = timeout_ms * WEFT_MS}));
    send_text(fd, GET);
    block_thread(timeout_ms * 1.25);
    send_text(fd, "\r\n");
    return gets_200(fd);
}

/* A client pauses inside a head, for longer than the idle timeout.
 * Expected: It is served, because the idle timeout ends with the first byte of a request. */
TEST_WITH_LIMIT(idle_timeout_ends_with_the_first_byte, 20)
{
    expect_to_succeed(pause_in_a_head, "the idle timeout ended a request that had begun");
}

static bool keep_connection_busy(int timeout_ms)
{
    int fd = dial(serve_with_timeouts(describe_request, timeout_ms));
    requests_handled = 0;
    for (int i = 0; i < 8; i++) {
        send_text(fd, GET "\r\n");
        block_thread(timeout_ms / 5.0);
    }
    shutdown(fd, SHUT_WR);
    takes_everything(fd, 0);
    return requests_handled == 8;
}

/* Requests follow each other closely, on a connection that lasts longer than every timeout.
 * Expected: All are served, because the timeouts begin anew for each request. */
TEST_WITH_LIMIT(timeouts_begin_anew_for_each_request, 20)
{
    expect_to_succeed(keep_connection_busy, "a connection was closed while requests kept coming");
}

/* All timeouts are WEFT_FOREVER, or all are 0. A client pauses before, in and after its head.
 * Expected: It is served. */
TEST(timeouts_can_be_endless_or_left_out)
{
    static const char *const pieces[] = {"", POST, "Content-Length: 2\r\n\r\nh", "i"};
    for (int endless = 0; endless < 2; endless++) {
        weft_time time = endless ? WEFT_FOREVER : 0;
        int fd =
            dial(serve_http(describe_request, &(struct weft_http_options){.idle_timeout = time,
                                                                          .header_timeout = time,
                                                                          .body_timeout = time,
                                                                          .send_timeout = time}));
        for (int i = 0; i < COUNT(pieces); i++) {
            send_text(fd, pieces[i]);
            block_thread(5);
        }
        expect_described(fd, "POST [-] hi");
    }
}

static int kept_alive, port_in_use;

static void ask_again(void)
{
    send_text(kept_alive, exchanges[0][0]);
    expect_described(kept_alive, exchanges[0][1]);
}

static void run_into_limits(void)
{
    int stalled = dial(port_in_use), too_large = dial(port_in_use);
    send_text(stalled, POST "X-Test: a\r\nContent-Length: 1000\r\n\r\nhalf");
    send_text(too_large, POST "X-Test: a\r\nContent-Length: 99999999\r\n\r\n");
    expect_last("a body that stops", stalled, 408);
    expect_last("a body that is too large", too_large, 413);
    until_others_sleep();
}

/* Many requests are served on one connection. Many others time out, or are over a limit.
 * Expected: The process does not grow. */
TEST(finished_requests_are_freed)
{
    kept_alive = dial(serve_http(describe_request, NULL));
    expect_no_leak("a request on a connection that stays open", ask_again, 300);
    port_in_use =
        serve_http(describe_request, &(struct weft_http_options){.body_timeout = WEFT_MS});
    expect_no_leak("a request that times out and one that is too large", run_into_limits, 30);
}
