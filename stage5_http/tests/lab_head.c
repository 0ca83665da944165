/* The first task of the lab: finding and parsing a request's head. */
#include "../src/http/head.h"

#include <harness.h>

static const struct http_limits roomy = {8192, 32768, 100, false};
static struct weft_http_field fields[100];
static struct http_head head;
static struct http_scan scan;

/* Offers `text` to a new scan, `step` more bytes each time, and each time at another address. */
static int scan_in_steps(const char *text, size_t step, const struct http_limits *limits)
{
    scan = (struct http_scan){0};
    int fault = 0;
    for (size_t size = 0, all = strlen(text); size < all && !fault && !scan.complete;) {
        size = size + step < all ? size + step : all;
        char *copy = strndup(text, size);
        fault = http_scan_head(&scan, limits, copy, size);
        memset(copy, '\n', size);
        free(copy);
    }
    return fault;
}

static void assert_scan(const char *what, const char *text, const struct http_limits *limits,
                        int expected)
{
    for (size_t step = strlen(text); step > 0; step--) {
        int fault = scan_in_steps(text, step, limits);
        ck_assert_msg(fault == expected, "%s, %zu bytes at a time: expected %d, got %d", what, step,
                      expected, fault);
    }
}

static int parse(const char *text)
{
    static char copy[512];
    int fault = scan_in_steps(text, strlen(text), &roomy);
    if (fault)
        return fault;
    ck_assert_msg(scan.complete && scan.size == strlen(text),
                  "the scan did not find the end of a whole head of %zu bytes", strlen(text));
    snprintf(copy, sizeof copy, "%s", text);
    return http_parse_request(&head, copy, scan.size, fields);
}

TEST_WITH_LIMIT(lab_head_ends_in_one_place_however_it_is_split, 3)
{
    const char *text = "\r\nPOST /a HTTP/1.1\r\nHost: x\r\nContent-Length: 6\r\n\r\nab\r\n\r\n";
    size_t size = strlen(text) - 6;
    for (size_t step = strlen(text); step > 0; step--) {
        int fault = scan_in_steps(text, step, &roomy);
        ck_assert_msg(!fault && scan.complete && scan.size == size && scan.fields == 2,
                      "a head of %zu bytes and 2 fields, %zu bytes at a time: got fault %d, "
                      "complete %d, size %zu, fields %zu",
                      size, step, fault, scan.complete, scan.size, scan.fields);
    }
    assert_scan("a head that lacks its last LF", "GET / HTTP/1.1\r\nHost: x\r\n\r", &roomy, 0);
    ck_assert_msg(!scan.complete, "a head that lacks its last LF was called complete");

    scan = (struct http_scan){0};
    ck_assert_msg(http_scan_head(&scan, &roomy, "", 0) == 0 && !scan.complete,
                  "no bytes at all should be neither a fault nor a head");
}

TEST_WITH_LIMIT(lab_head_lines_end_in_crlf, 3)
{
    assert_scan("a bare LF after the first line", "GET / HTTP/1.1\nHost: x\r\n\r\n", &roomy, 400);
    assert_scan("a bare LF after a field", "GET / HTTP/1.1\r\nHost: x\n\r\n", &roomy, 400);
    assert_scan("a bare LF as the empty line", "GET / HTTP/1.1\r\nHost: x\r\n\n", &roomy, 400);
    assert_scan("the first bytes of TLS", "\x16\x03\x01", &roomy, 400);
}

TEST_WITH_LIMIT(lab_head_limits_hold_before_a_line_ends, 3)
{
    const struct http_limits tight = {.line = 14, .field_bytes = 18, .fields = 2};
    assert_scan("a head just at all three limits", "GET / HTTP/1.1\r\nHost: x\r\nAbcd: y\r\n\r\n",
                &tight, 0);
    assert_scan("a first line one byte too long", "GET /a HTTP/1.1\r\n\r\n", &tight, 414);
    assert_scan("a long first line with no end yet", "GET /aaaaaaaaaaaaaaaaaaaa", &tight, 414);
    assert_scan("a long field with no end yet", "GET / HTTP/1.1\r\nHost: xxxxxxxxxxxxxxxxxxxx",
                &tight, 431);
    assert_scan("nothing but empty lines", "\r\n\r\n\r\n\r\n\r\n\r\n\r\n\r\n\r\n\r\n", &tight, 414);
    assert_scan("one field too many", "GET / HTTP/1.1\r\nA:\r\nB:\r\nC:\r\n\r\n", &tight, 431);
}

TEST_WITH_LIMIT(lab_head_fields_are_cut_and_trimmed, 3)
{
    static const struct weft_http_field expected[] = {
        {"Host", "x:80"}, {"a-B", "one  two"}, {"Empty", ""}, {"content-length", "12"}};
    int fault = parse("PUT / HTTP/1.1\r\nHost:x:80\r\na-B: \t one  two \t\r\nEmpty:  \r\n"
                      "content-length: 12 \r\n\r\n");
    ck_assert_msg(!fault && head.field_count == 4,
                  "a good head of 4 fields gave fault %d and %zu fields", fault, head.field_count);
    for (int i = 0; i < COUNT(expected); i++)
        ck_assert_msg(strcmp(fields[i].name, expected[i].name) == 0 &&
                          strcmp(fields[i].value, expected[i].value) == 0,
                      "expected the field \"%s\" = \"%s\", got \"%s\" = \"%s\"", expected[i].name,
                      expected[i].value, fields[i].name, fields[i].value);
    ck_assert_msg(head.body_length == 12, "expected a body of 12 bytes, got %ld",
                  (long)head.body_length);
}

TEST_WITH_LIMIT(lab_head_with_a_bad_field_is_refused, 3)
{
    static const char *const cases[][2] = {
        {"a space before the colon", "Content-Length : 5"},
        {"no colon", "Name"},
        {"no name", ": value"},
        {"a folded line", "A: one\r\n two: three"},
        {"a CR inside a value", "A: one\rB: two"},
        {"a control character in a value", "A: \x01"},
        {"two lengths that differ", "Content-Length: 5\r\nContent-Length: 6\r\nA: b"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        char text[128];
        snprintf(text, sizeof text, "POST / HTTP/1.1\r\nHost: x\r\n%s\r\n\r\n", cases[i][1]);
        int fault = parse(text);
        ck_assert_msg(fault == 400, "%s: expected 400, got %d", cases[i][0], fault);
    }
}

TEST_WITH_LIMIT(lab_head_says_whether_to_keep_alive, 3)
{
    static const struct {
        const char *version, *connection;
        bool keep_alive;
    } cases[] = {{"1.1", "x", true},
                 {"1.1", "close", false},
                 {"1.0", "x", false},
                 {"1.0", "keep-alive", true},
                 {"1.0", "keep-alive, close", false}};
    for (int i = 0; i < COUNT(cases); i++) {
        char text[128];
        snprintf(text, sizeof text, "GET / HTTP/%s\r\nHost: x\r\nConnection: %s\r\n\r\n",
                 cases[i].version, cases[i].connection);
        int fault = parse(text);
        ck_assert_msg(
            !fault && head.keep_alive == cases[i].keep_alive,
            "HTTP/%s with \"Connection: %s\": expected keep_alive %d, got %d and fault %d",
            cases[i].version, cases[i].connection, cases[i].keep_alive, head.keep_alive, fault);
    }
}
