/* Step 5.2: one HTTP request on each connection. */
#include <clients.h>

/* A string and its size, so that it may hold a NUL. */
struct bytes {
    const char *data;
    size_t size;
};
#define BYTES(text)                                                                                \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

#define GET "GET / HTTP/1.1\r\nHost: a\r\n"
#define POST "POST / HTTP/1.1\r\nHost: a\r\n"

static int port;

/* Says that no more requests come. Nothing more may come back. */
static void hang_up(const char *what, int fd)
{
    shutdown(fd, SHUT_WR);
    expect_end(what, fd);
    close(fd);
}

static struct answer ask(const char *request, int status)
{
    const char *what = printable(request, strlen(request));
    int fd = dial(port);
    send_text(fd, request);
    struct answer answer = expect_answer_at(HERE, what, fd, status, strncmp(request, "HEAD ", 5));
    hang_up("after the answer", fd);
    return answer;
}

static void expect_described(const char *request, const char *description)
{
    const char *content = ask(request, 200).content;
    expect(!strcmp(content, description),
           "%s: expected that the handler sees \"%s\", but it saw "
           "\"%s\"",
           printable(request, strlen(request)), description, printable(content, strlen(content)));
}

/* Requests of HTTP/1.1 and HTTP/1.0 are sent, with usual and unusual methods and targets.
 * Expected: The handler sees each method, and its text comes back with the status 200. */
TEST(request_reaches_the_handler)
{
    port = serve_http(describe_request, NULL);
    expect_text("Content-Type", field_of(ask(GET "\r\n", 200), "Content-Type"),
                "text/plain; charset=utf-8");
    expect_described(GET "\r\n", "GET [-] ");
    expect_described("GET / HTTP/1.0\r\n\r\n", "GET [-] ");
    expect_described("DELETE /a/b.c?d=e:f&g=%20 HTTP/1.1\r\nHost: a:80\r\n\r\n", "DELETE [-] ");
    expect_described("M-SEARCH /x HTTP/1.1\r\nhOsT: a\r\n\r\n", "M-SEARCH [-] ");
    expect_described(POST "\r\n", "POST [-] ");
}

/* Fields are sent in other letter cases, with and without spaces, empty, twice, and with similar
 * names.
 * Expected: weft_http_header gives the first value of exactly that name, without the spaces around
 * it. */
TEST(fields_are_found_by_name)
{
    static const char *const cases[][2] = {
        {GET "X-Test: plain\r\n\r\n", "GET [plain] "},
        {GET "x-tEST: Mixed Case\r\n\r\n", "GET [Mixed Case] "},
        {GET "X-Test:tight\r\n\r\n", "GET [tight] "},
        {GET "X-Test: \t a \t b\t \t\r\n\r\n", "GET [a \t b] "},
        {GET "X-Test:\r\n\r\n", "GET [] "},
        {GET "X-Test: \t \r\nOther: b\r\n\r\n", "GET [] "},
        {GET "X-Test: 12:30: x\r\n\r\n", "GET [12:30: x] "},
        {GET "X-Test: caf\xc3\xa9 100%s\r\n\r\n", "GET [caf\xc3\xa9 100%s] "},
        {GET "X-Test: first\r\nX-Test: second\r\n\r\n", "GET [first] "},
        {GET "X-Tes: a\r\nX-Tests: b\r\nMy-X-Test: c\r\nD: X-Test: d\r\n\r\n", "GET [-] "},
        {GET "!#$%&'*+-.^_`|~09: a\r\nX-Test: b\r\n\r\n", "GET [b] "},
        {GET "Hostname: b\r\nContent-Lengths: x\r\n\r\n", "GET [-] "},
        {"GET / HTTP/1.1\r\nX-Test: before\r\nHost: a\r\n\r\n", "GET [before] "},
    };
    port = serve_http(describe_request, NULL);
    for (int i = 0; i < COUNT(cases); i++)
        expect_described(cases[i][0], cases[i][1]);
}

/* Bodies are sent whose length is written in several ways, or that look like a head.
 * Expected: The handler gets exactly as many bytes as Content-Length says. */
TEST(body_has_the_announced_length)
{
    port = serve_http(describe_request, NULL);
    expect_described(POST "Content-Length: 5\r\n\r\nhello", "POST [-] hello");
    expect_described(POST "content-length:  010 \r\n\r\n0123456789", "POST [-] 0123456789");
    expect_described(POST "Content-Length: 0\r\n\r\n", "POST [-] ");
    expect_described(GET "Content-Length: 15\r\n\r\nX-Test: a\r\n\r\n\n\r",
                     "GET [-] X-Test: a\r\n\r\n\n\r");
    expect_described(POST "Connection: close\r\nContent-Length: 2\r\n\r\nhello", "POST [-] he");
}

/* A request with a body arrives cut in two at every place, and one byte at a time.
 * Expected: The handler sees the same request each time. */
TEST(request_can_be_split_anywhere)
{
    static const char request[] = POST "X-Test: v\r\nContent-Length: 4\r\n\r\nbody";
    port = serve_http(describe_request, NULL);
    for (size_t cut = 0; cut < strlen(request); cut++) {
        char what[100] = "a request that came one byte at a time";
        int fd = dial(port);
        if (cut > 0) {
            snprintf(what, sizeof what, "a request that was cut after %zu bytes", cut);
            send_piece(fd, request, cut);
            send_text(fd, request + cut);
        }
        for (size_t i = 0; cut == 0 && request[i]; i++)
            send_piece(fd, request + i, 1);
        expect_text(what, expect_answer(what, fd, 200).content, "POST [v] body");
        close(fd);
    }
}

static int echo_body(weft_http_request *request, void *arg)
{
    (void)arg;
    const char *method = weft_http_method(request), *value = weft_http_header(request, "X-Test");
    size_t size = 12345, again = 12345;
    const char *body = weft_http_body(request, &size);
    expect(body, "weft_http_body failed with %s", error_name(errno));
    expect(body[size] == '\0', "no NUL follows a body of %zu bytes", size);
    const char *second = weft_http_body(request, &again);
    expect(second && again == size && !memcmp(second, body, size),
           "a second weft_http_body gave something else");
    weft_sleep(WEFT_MS);
    expect_text("the method, after the body was read", method, "POST");
    expect_text("a field's value, after the body was read", value, "kept");
    return weft_http_respond(request, 201, "application/octet-stream", body, size);
}

/* Bodies of 0 bytes to 5 MB, with bytes of every value, are sent back by a handler that also
 * sleeps.
 * Expected: They come back unchanged, and the strings of the request stay valid meanwhile. */
TEST(large_bodies_go_both_ways)
{
    static char body[5000000];
    static const int sizes[] = {0, 1, 4096, 70000, sizeof body};
    fill_pattern(body, sizeof body, 1);
    port = serve_http(echo_body, NULL);
    for (int i = 0; i < COUNT(sizes); i++) {
        int fd = dial(port);
        dprintf(fd, POST "X-Test: kept\r\nContent-Length: %d\r\n\r\n", sizes[i]);
        send_bytes(fd, body, sizes[i]);
        struct answer answer = expect_answer("a request with a body", fd, 201);
        expect_equal("the size of the content", answer.size, sizes[i]);
        expect(!memcmp(answer.content, body, sizes[i]), "a body of %d bytes was changed", sizes[i]);
        expect_text("Content-Type", field_of(answer, "Content-Type"), "application/octet-stream");
        hang_up("after the answer", fd);
    }
}

/* A client's stream ends in the middle of a head, and in the middle of a body.
 * Expected: No handler gets such a request, and the server closes and goes on serving. */
TEST(unfinished_request_is_not_served)
{
    static const char request[] = POST "Content-Length: 4\r\n\r\nbody";
    port = serve_http(describe_request, NULL);
    for (size_t cut = 0; cut < strlen(request); cut++) {
        char ignored[4096];
        int fd = dial(port);
        send_bytes(fd, request, cut);
        shutdown(fd, SHUT_WR);
        hear(fd, ignored, sizeof ignored); /* an answer with an error status is allowed */
        expect(!requests_handled, "the handler was given the unfinished request \"%s\"",
               printable(request, cut));
        expect_end("after an unfinished request", fd);
        close(fd);
    }
    expect_described(request, "POST [-] body");
}

static int count_and_answer(weft_http_request *request, void *arg)
{
    (void)arg;
    requests_handled++;
    return weft_http_text(request, 200, "served");
}

static void expect_refused(const struct bytes *requests, int count, int status, int other_status)
{
    if (!port)
        port = serve_http(count_and_answer, NULL);
    for (int i = 0; i < count; i++) {
        char what[500];
        snprintf(what, sizeof what, "\"%s\"", printable(requests[i].data, requests[i].size));
        int fd = dial(port);
        send_bytes(fd, requests[i].data, requests[i].size);
        int seen = expect_answer(what, fd, 0).status;
        expect(seen == status || seen == other_status, "%s: expected the status %d, but got %d",
               what, status, seen);
        expect(!requests_handled, "%s: the handler ran", what);
        expect_end(what, fd);
        close(fd);
    }
}

#define REST "\r\nHost: a\r\n\r\n"

/* Request lines are sent with missing, extra or wrong parts.
 * Expected: Each is refused with 400, or 505 for a version. No handler runs, and the server
 * closes. */
TEST(wrong_request_line_is_refused)
{
    static const struct bytes wrong[] = {
        BYTES("GET" REST),
        BYTES("GET /" REST),
        BYTES(" / HTTP/1.1" REST),
        BYTES(" GET / HTTP/1.1" REST),
        BYTES("GET  / HTTP/1.1" REST),
        BYTES("GET /  HTTP/1.1" REST),
        BYTES("GET  HTTP/1.1" REST),
        BYTES("GET\t/ HTTP/1.1" REST),
        BYTES("GET /a b HTTP/1.1" REST),
        BYTES("GET index.html HTTP/1.1" REST),
        BYTES("G(T / HTTP/1.1" REST),
        BYTES("G\xc3\xa9T / HTTP/1.1" REST),
        BYTES("G\0T / HTTP/1.1" REST),
        BYTES("GET /a\0b HTTP/1.1" REST),
        BYTES("GET /a\rb HTTP/1.1" REST),
        BYTES("GET / HTTP/1.1\nHost: a\r\n\r\n"),
    };
    static const struct bytes versions[] = {
        BYTES("GET / HTTP/2.0" REST),   BYTES("GET / HTTP/0.9" REST),
        BYTES("GET / HTTP/1.11" REST),  BYTES("GET / HTTP/1." REST),
        BYTES("GET / http/1.1" REST),   BYTES("GET / HTTP/1.1 " REST),
        BYTES("GET / " REST),           BYTES("GET / HTTP/1.1 x" REST),
        BYTES("GET / HTTP/1.1\0" REST),
    };
    expect_refused(wrong, COUNT(wrong), 400, 400);
    expect_refused(versions, COUNT(versions), 400, 505);
}

/* Field lines are sent with a wrong name, no colon, a stray CR or NUL, or a wrong line end. Host is
 * left out, or sent twice.
 * Expected: Each request is refused with 400. No handler runs, and the server closes. */
TEST(wrong_field_is_refused)
{
    static const struct bytes wrong[] = {
        BYTES(GET "No colon\r\n\r\n"),
        BYTES(GET "Nocolon\r\nNext: a\r\n\r\n"),
        BYTES(GET ": empty name\r\n\r\n"),
        BYTES(GET "Name : a\r\n\r\n"),
        BYTES(GET "Name\t: a\r\n\r\n"),
        BYTES(GET "Two words: a\r\n\r\n"),
        BYTES(GET "Name: a\r\n folded: b\r\n\r\n"),
        BYTES(GET "Na[me: a\r\n\r\n"),
        BYTES(GET "Na\xffme: a\r\n\r\n"),
        BYTES(GET "Na\0me: a\r\n\r\n"),
        BYTES(GET "Name: a\0b\r\n\r\n"),
        BYTES(GET "\0Name: a\r\n\r\n"),
        BYTES(GET "Name: a\rb\r\n\r\n"),
        BYTES(GET "Name: a\r\r\n\r\n"),
        BYTES(GET "Name: a\nOther: b\r\n\r\n"),
        BYTES(GET "Name: a\r\n\n"),
        BYTES("GET / HTTP/1.1\nHost: a\n\n"),
        BYTES("GET / HTTP/1.1\r\n\r\n"),
        BYTES("GET / HTTP/1.1\r\nHostname: a\r\n\r\n"),
        BYTES(GET "host: b\r\n\r\n"),
        BYTES(GET "Other: b\r\nHost: a\r\n\r\n"),
    };
    expect_refused(wrong, COUNT(wrong), 400, 400);
}

/* Requests leave it unclear where their body ends: Content-Length is no number, or contradicts
 * another field.
 * Expected: Each is refused with 400. An unknown Transfer-Encoding gets 501. */
TEST(unclear_length_is_refused)
{
    static const struct bytes wrong[] = {
        BYTES(POST "Content-Length:\r\n\r\n"),
        BYTES(POST "Content-Length: five\r\n\r\nhello"),
        BYTES(POST "Content-Length: 5x\r\n\r\nhello"),
        BYTES(POST "Content-Length: +5\r\n\r\nhello"),
        BYTES(POST "Content-Length: -1\r\n\r\nhello"),
        BYTES(POST "Content-Length: 0x5\r\n\r\nhello"),
        BYTES(POST "Content-Length: 1 2\r\n\r\nhello, world"),
        BYTES(POST "Content-Length: 5\r\ncontent-length: 4\r\n\r\nhello"),
        BYTES(POST "Content-Length: 0\r\nContent-Length: 5\r\n\r\nhello"),
        BYTES(POST "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
        BYTES(POST "transfer-encoding: chunked\r\nContent-Length: 0\r\n\r\n0\r\n\r\n"),
    };
    static const struct bytes unknown[] = {
        BYTES(POST "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"),
    };
    expect_refused(wrong, COUNT(wrong), 400, 400);
    expect_refused(unknown, COUNT(unknown), 501, 501);
}

/* A body is sent in chunks.
 * Expected: The request is refused with 501, or the handler gets the body without the chunks'
 * sizes. */
TEST(chunked_body_is_refused_or_decoded)
{
    port = serve_http(describe_request, NULL);
    struct answer answer = ask(POST "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", 0);
    expect(answer.status == 501 || (answer.status == 200 && !strcmp(answer.content, "POST [-] hi")),
           "expected 501 or the body \"hi\", but got %d and \"%s\"", answer.status,
           printable(answer.content, answer.size));
}

/* A client goes on to send 8 MB after a request that is refused.
 * Expected: The server closes in stages, so the client can finish and then read the answer. */
TEST(refusal_reaches_a_client_that_is_still_sending)
{
    static char more[8000000];
    int fd = dial(serve_http(count_and_answer, NULL));
    double start = clock_ms();
    send_piece(fd, POST "No colon\r\n\r\n", strlen(POST "No colon\r\n\r\n"));
    expect(send_bytes(fd, more, sizeof more) || clock_ms() - start > 1000,
           "the server stopped reading within a second: the client's send failed with %s",
           error_name(errno));
    expect_answer("a field line without a colon", fd, 400);
}

/* Answers with the status that X-Test gives. */
static int answer_as_told(weft_http_request *request, void *arg)
{
    (void)arg;
    int status = (int)strtol(weft_http_header(request, "X-Test"), NULL, 10);
    if (status == 299)
        return weft_http_respond(request, status, NULL, "", 0);
    if (status == 204 || status == 304)
        return weft_http_respond(request, status, NULL, "unsent", 6);
    return weft_http_respond(request, status, "text/x-test", "a\0b", 3);
}

/* A handler answers with several statuses, with and without a type, and also to HEAD.
 * Expected: The fields are right. The answer to HEAD has no content, and 204 and 304 have neither
 * content nor Content-Length. */
TEST(answer_has_the_right_fields)
{
    static const int statuses[] = {200, 204, 299, 304, 404, 418, 599};
    port = serve_http(answer_as_told, NULL);
    for (int i = 0; i < 2 * COUNT(statuses); i++) {
        char request[100];
        int status = statuses[i / 2];
        bool bare = status == 204 || status == 304, empty = bare || status == 299;
        snprintf(request, sizeof request, "%s / HTTP/1.1\r\nHost: a\r\nX-Test: %d\r\n\r\n",
                 i % 2 ? "HEAD" : "GET", status);
        struct answer answer = ask(request, status);
        expect_text("Content-Length", field_of(answer, "Content-Length"),
                    bare    ? NULL
                    : empty ? "0"
                            : "3");
        expect_text("Content-Type", field_of(answer, "Content-Type"), empty ? NULL : "text/x-test");
        expect(i % 2 || empty || !memcmp(answer.content, "a\0b", 3), "the content was changed");
    }
}

static int answer_with_digits(weft_http_request *request, void *arg)
{
    (void)arg;
    static char type[2000] = "text/";
    int size = (int)strtol(weft_http_header(request, "X-Test"), NULL, 10);
    if (size > 0)
        return weft_http_text(request, 200, "%0*d", size, 7);
    memset(type + 5, 'x', sizeof type - 6);
    return weft_http_respond(request, 200, type, "", 0);
}

/* weft_http_text formats texts of up to 131,073 bytes, at and around each power of two. Another
 * answer has a type of 1,999 bytes.
 * Expected: Nothing is cut off. */
TEST(text_and_type_can_have_any_length)
{
    port = serve_http(answer_with_digits, NULL);
    for (int i = 0; i < 3 * 12; i++) {
        char request[100];
        int size = (64 << i / 3) + i % 3 - 1;
        snprintf(request, sizeof request, GET "X-Test: %d\r\n\r\n", size);
        struct answer answer = ask(request, 200);
        expect_equal("the size of the text", answer.size, size);
        expect(strspn(answer.content, "0") == (size_t)size - 1 && answer.content[size - 1] == '7',
               "a text of %d bytes is wrong: it should be zeros and then a 7", size);
    }
    const char *type = field_of(ask(GET "X-Test: 0\r\n\r\n", 200), "Content-Type");
    expect_equal("the length of the type", type ? strlen(type) : 0, 1999);
}

static int answer_wrongly(weft_http_request *request, void *arg)
{
    (void)arg;
    assert_fails(weft_http_respond(request, 199, NULL, "", 0), EINVAL);
    assert_fails(weft_http_respond(request, 600, NULL, "", 0), EINVAL);
    assert_fails(weft_http_text(request, 0, "text"), EINVAL);
    assert_fails(weft_http_respond(request, 200, "a\r\nSet-Cookie: b", "", 0), EINVAL);
    assert_fails(weft_http_respond(request, 200, "a\nb", "", 0), EINVAL);
    assert_fails(weft_http_respond(request, 200, "a\rb", "", 0), EINVAL);
    const char *plan = weft_http_header(request, "X-Test");
    if (strstr(plan, "answer")) {
        char text[] = "first";
        expect_result(weft_http_respond(request, 202, NULL, text, 5), 0);
        memset(text, '#', 5); /* the content is the handler's own again */
        assert_fails(weft_http_respond(request, 200, NULL, text, 5), EALREADY);
        assert_fails(weft_http_text(request, 200, "second"), EALREADY);
    }
    return strstr(plan, "fail") ? -1 : 0;
}

/* A handler tries wrong statuses and types. Then it answers twice or not at all, and returns 0 or
 * -1.
 * Expected: The wrong calls fail with EINVAL or EALREADY. The client gets one answer: the first, or
 * else 500. */
TEST(each_request_gets_exactly_one_answer)
{
    port = serve_http(answer_wrongly, NULL);
    expect_text("the content", ask(GET "X-Test: answer\r\n\r\n", 202).content, "first");
    expect_text("the content", ask(GET "X-Test: answer, fail\r\n\r\n", 202).content, "first");
    ask(GET "X-Test: return\r\n\r\n", 500);
    ask(GET "X-Test: fail\r\n\r\n", 500);
}

static int wait_for_the_others(weft_http_request *request, void *arg)
{
    (void)arg;
    const char *value = weft_http_header(request, "X-Test"), *body = weft_http_body(request, NULL);
    requests_handled++;
    sleep_until_count(&requests_handled, 8, "eight handlers run at the same time");
    return weft_http_text(request, 200, "%s %s", value, body);
}

/* Eight handlers on two workers wait for each other before they answer.
 * Expected: Each still has its own request. */
TEST(requests_do_not_share_memory)
{
    int fds[8];
    server_workers = 2;
    port = serve_http(wait_for_the_others, NULL);
    for (int i = 0; i < COUNT(fds); i++)
        dprintf(fds[i] = dial(port), POST "X-Test: %d\r\nContent-Length: 1\r\n\r\n%d", i, i);
    for (int i = 0; i < COUNT(fds); i++) {
        char expected[32];
        snprintf(expected, sizeof expected, "%d %d", i, i);
        expect_text("the content", expect_answer("one of eight", fds[i], 200).content, expected);
    }
}

static void send_good_and_bad_requests(void)
{
    ask(POST "X-Test: a\r\nContent-Length: 4\r\n\r\nbody", 200);
    ask(POST "X-Test: a\r\nNo colon\r\n\r\n", 400);
    for (int in_body = 0; in_body < 2; in_body++) {
        int fd = dial(port);
        send_text(fd, POST "X-Test: a\r\nContent-Length: 400\r\n");
        send_piece(fd, "\r\nhalf", in_body ? 6 : 0);
        reset_connection(fd);
    }
    until_others_sleep();
}

/* Many requests are served, refused, or broken off in the head or in the body.
 * Expected: The process does not grow. */
TEST(requests_leave_nothing_behind)
{
    port = serve_http(describe_request, NULL);
    expect_no_leak("one good, one refused and two broken requests", send_good_and_bad_requests, 40);
}

static void make_wrong_calls(void)
{
    weft_http_router *router = weft_http_router_create();
    assert_fails(weft_http_route(NULL, "/*", describe_request, NULL), EINVAL);
    assert_fails(weft_http_route(router, "", describe_request, NULL), EINVAL);
    assert_fails(weft_http_route(router, "about", describe_request, NULL), EINVAL);
    expect_null(weft_http_server_create(NULL, NULL), EINVAL);
    router = weft_http_router_create();
    expect_result(weft_http_route(router, "/*", describe_request, NULL), 0);
    weft_http_server *server = weft_http_server_create(router, NULL);
    assert_fails(weft_http_server_listen(server, "127.0.0.1", NULL), EINVAL);
}

/* A route is added without a router or without a path. A server is made without a router, and
 * another gets an address without a port.
 * Expected: Each call fails with EINVAL. */
TEST(wrong_calls_fail)
{
    on_a_fiber(make_wrong_calls);
}

/* examples/mirror.c gets a request with a body.
 * Expected: It describes the request. */
TEST(example_mirror_works)
{
    port = server_start("\"$TEST_BUILD\"/stage5/mirror").port;
    expect_described(POST "User-Agent: test\r\nContent-Length: 2\r\n\r\nhi",
                     "POST from test, with 2 bytes\n");
}
