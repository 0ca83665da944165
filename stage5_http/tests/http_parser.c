/* The parsers that do no I/O. Every message is also tried split at each of its bytes. */
#include "../src/http/url.h"

#include <harness.h>
#include <split.h>

#define GET "GET / HTTP/1.1\r\nHost: h\r\n"
#define GOT "GET / 11 keep|Host=h|"
#define CHUNKED GET "Transfer-Encoding: chunked\r\n\r\n"
#define GOT_CHUNKED GOT "Transfer-Encoding=chunked|"

static void assert_parses(const char *message, const char *method, const char *expected)
{
    size_t size = strlen(message);
    char *found = describe_message((struct feed){message, size, size, size}, method);
    ck_assert_msg(strcmp(found, expected) == 0, "for\n%s\nexpected %s\nbut got  %s", message,
                  expected, found);
    free(found);
    for (size_t cut = 0; cut <= size; cut++)
        if (!same_however_split(message, size, cut, method))
            ck_abort_msg("split at byte %zu, or at all, this parses otherwise:\n%s", cut, message);
}

static void assert_request(const char *message, const char *expected)
{
    assert_parses(message, NULL, expected);
}

TEST(request_heads_are_parsed)
{
    assert_request(GET "\r\nnext", GOT "<end, 4 left>");
    assert_request("\r\n" GET "\r\n", GOT "<end, 0 left>");
    assert_request(GET "a:\r\nB: \t x  y \t\r\n\r\n", GOT "a=|B=x  y|<end, 0 left>");
    assert_request("M-SEARCH * HTTP/1.0\r\n\r\n", "M-SEARCH * 10 close|<end, 0 left>");
    assert_request("GET /a?b HTTP/1.0\r\nconnection: Keep-Alive\r\n\r\n",
                   "GET /a?b 10 keep|connection=Keep-Alive|<end, 0 left>");
    assert_request(GET "Connection: TE ,CLOSE\r\n\r\n",
                   "GET / 11 close|Host=h|Connection=TE ,CLOSE|<end, 0 left>");
    assert_request(GET "\r", "<more>");
}

TEST(bad_request_lines_are_refused)
{
    static const char *const lines[] = {
        "GET /",           "GET  / HTTP/1.1", " / HTTP/1.1",     "GET / HTTP/1.1 ",
        "GET / http/1.1",  "GET / HTTP/1.x",  "GET / HTTP/1.11", "G(T / HTTP/1.1",
        "GET\t/ HTTP/1.1", "GET  HTTP/1.1",   "\x16\x03\x01",    "GET /\r HTTP/1.1",
    };
    for (int i = 0; i < COUNT(lines); i++) {
        char message[64];
        snprintf(message, sizeof message, "%s\r\nHost: h\r\n\r\n", lines[i]);
        assert_request(message, "fault 400");
    }
    assert_request("GET / HTTP/2.0\r\n\r\n", "fault 505");
    assert_request("GET / HTTP/1.1\nHost: h\n\n", "fault 400");
}

TEST(bad_fields_are_refused)
{
    static const char *const fields[] = {
        "A : b",
        ": b",
        "A",
        "A: b\r\n folded",
        "A: b\rc",
        "A: \x01",
        "Host: other",
        "Content-Length: +1",
        "Content-Length:",
        "Content-Length: 1, 1",
        "Content-Length: 1\r\nContent-Length: 2",
        "Content-Length: 1\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: gzip",
        "Transfer-Encoding:",
        "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
    };
    for (int i = 0; i < COUNT(fields); i++) {
        char message[128];
        snprintf(message, sizeof message, GET "%s\r\n\r\n", fields[i]);
        assert_request(message, "fault 400");
    }
    assert_request("GET / HTTP/1.1\r\n\r\n", "fault 400");
    assert_request("GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", "fault 400");
    assert_request("GET / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", "fault 400");
    assert_request(GET "Transfer-Encoding: gzip, chunked\r\n\r\n", "fault 501");
    assert_request(GET "Expect: magic\r\n\r\n", "fault 417");
}

TEST(head_limits_are_exact)
{
    char message[512], expected[512];
    snprintf(message, sizeof message, "GET /%050d HTTP/1.0\r\n\r\n", 0);
    snprintf(expected, sizeof expected, "GET /%050d 10 close|<end, 0 left>", 0);
    assert_request(message, expected);
    snprintf(message, sizeof message, "GET /%051d HTTP/1.0", 0);
    assert_request(message, "fault 414");

    snprintf(message, sizeof message, GET "A:%0243d\r\n\r\n", 0);
    snprintf(expected, sizeof expected, GOT "A=%0243d|<end, 0 left>", 0);
    assert_request(message, expected);
    snprintf(message, sizeof message, GET "A:%0244d", 0);
    assert_request(message, "fault 431");

#define SEVEN "a:\r\na:\r\na:\r\na:\r\na:\r\na:\r\na:\r\n"
    assert_request(GET SEVEN "\r\n", GOT "a=|a=|a=|a=|a=|a=|a=|<end, 0 left>");
    assert_request(GET SEVEN "a", "fault 431");
}

TEST(a_length_frames_the_body)
{
    assert_request(GET "Content-Length: 03\r\n\r\nabcd", GOT "Content-Length=03|abc<end, 1 left>");
    assert_request(GET "Content-Length: 1000\r\n\r\nab", GOT "Content-Length=1000|ab<more>");
    assert_request(GET "Content-Length: 1001\r\n\r\n", GOT "Content-Length=1001|<too large>");
    assert_request(GET "Content-Length: 18446744073709551617\r\n\r\nx",
                   GOT "Content-Length=18446744073709551617|<too large>");
}

TEST(chunks_are_decoded)
{
    assert_request(CHUNKED "0\r\n\r\nGET", GOT_CHUNKED "<end, 3 left>");
    assert_request(CHUNKED "2\r\n\r\n\r\n00A ;x=\"y z\"\r\n0123456789\r\n0;z\r\nSum: 1\r\n\r\n",
                   GOT_CHUNKED "\r\n0123456789<end, 0 left>");
    assert_request(CHUNKED "1\r\na\r\n0\r\n", GOT_CHUNKED "a<more>");
}

TEST(bad_chunks_are_refused)
{
    static const char *const bodies[] = {"\r\n",  "-1\r\n",  "0x1\r\n",    "1 1\r\n",  "1\n",
                                         "1;a\n", "1\r\r\n", "0\r\nA\r\n", "0\r\n\rx", "0\r\nA:\n"};
    for (int i = 0; i < COUNT(bodies); i++) {
        char message[128];
        snprintf(message, sizeof message, CHUNKED "%s", bodies[i]);
        assert_request(message, GOT_CHUNKED "<bad>");
    }
    assert_request(CHUNKED "1\r\nab\r\n", GOT_CHUNKED "a<bad>");
    assert_request(CHUNKED "1\r\na\r\n3e8\r\n", GOT_CHUNKED "a<too large>");
}

TEST(chunk_framing_cannot_overflow_or_go_on_for_ever)
{
    struct http_body body;
    http_body_init(&body, HTTP_CHUNKED, UINT64_MAX);
    assert_fails(http_body_decode(&body, "10000000000000001\r\n", 19), EMSGSIZE);

    static char endless[HTTP_TRAILERS_MAX + 8];
    memset(endless, '0', sizeof endless);
    http_body_init(&body, HTTP_CHUNKED, UINT64_MAX);
    assert_fails(http_body_decode(&body, endless, HTTP_CHUNK_LINE_MAX + 1), EMSGSIZE);
    http_body_init(&body, HTTP_CHUNKED, UINT64_MAX);
    ck_assert_int_eq(http_body_decode(&body, "0\r\n", 3), 3);
    assert_fails(http_body_decode(&body, endless, sizeof endless), EMSGSIZE);
}

TEST(responses_are_parsed)
{
#define SIZED "\r\nContent-Length: 2\r\n\r\nhi"
    assert_parses("HTTP/1.1 200 OK" SIZED, "GET",
                  "200 OK 11 keep|Content-Length=2|hi<end, 0 left>");
    assert_parses("HTTP/1.1 200" SIZED, "HEAD", "200  11 keep|Content-Length=2|<end, 2 left>");
    assert_parses("HTTP/1.1 304 " SIZED, "GET", "304  11 keep|Content-Length=2|<end, 2 left>");
    assert_parses("HTTP/1.1 100 Go on\r\n\r\nx", "PUT", "100 Go on 11 keep|<end, 1 left>");
    assert_parses("HTTP/1.1 200 OK\r\n\r\nall", "GET", "200 OK 11 close|all<more>");
    assert_parses("HTTP/1.1 2000 OK" SIZED, "GET", "fault 400");
    assert_parses("HTTP/1.1 099 OK" SIZED, "GET", "fault 400");
}

TEST(damaged_messages_parse_alike_however_split)
{
    unsigned seed = 1;
    for (int round = 0; round < 3000; round++) {
        char message[] = CHUNKED "3;a\r\nabc\r\n0\r\nA: b\r\n\r\n";
        for (unsigned i = test_random(&seed, 3); i < 3; i++)
            message[test_random(&seed, sizeof message)] = "\r\n :0f\t"[test_random(&seed, 8)];
        if (!same_however_split(message, sizeof message, test_random(&seed, sizeof message), NULL))
            ck_abort_msg("this parses otherwise when split:\n%s", message);
    }
}

TEST(paths_are_cleaned)
{
    static const char *const cases[][2] = {
        {"", "/"},
        {"//a///b/", "/a/b/"},
        {"/a/./b/../c", "/a/c"},
        {"/a/b/..", "/a/"},
        {"/../../x", "/x"},
        {"/a/%2e%2E/b", "/b"},
        {"/.../..a/a..", "/.../..a/a.."},
        {"/a%20b+%41", "/a b+A"},
        {"/..%2f%25", "/..%2F%25"},
    };
    char clean[32];
    for (int i = 0; i < COUNT(cases); i++) {
        ck_assert(url_clean_path(span_of(cases[i][0]), clean));
        ck_assert_str_eq(clean, cases[i][1]);
    }
    ck_assert(!url_clean_path(span_of("/%00"), clean));
    ck_assert(!url_clean_path(span_of("/%4"), clean));
}

TEST(only_a_path_that_needs_no_cleaning_skips_it)
{
    static const char *const clean[] = {"/", "/a", "/a/b.c/", "/a..", "/a;b=:"};
    static const char *const other[] = {"",     "*",    "a/b",   "//a",  "/a//", "/./a",
                                        "/a/.", "/../", "/%2e/", "/a?b", "/a#b"};
    for (int i = 0; i < COUNT(clean); i++)
        ck_assert_msg(url_is_clean_path(clean[i]), "refused %s", clean[i]);
    for (int i = 0; i < COUNT(other); i++)
        ck_assert_msg(!url_is_clean_path(other[i]), "accepted %s", other[i]);
}

TEST(urls_are_split)
{
    struct url url;
    ck_assert(url_split(&url, "http://[::1]:80/a/b?c=/d#e"));
    ck_assert(span_is(url.scheme, "http") && span_is(url.authority, "[::1]:80"));
    ck_assert(span_is(url.path, "/a/b") && span_is(url.query, "c=/d"));
    static const char *const bad[] = {"",
                                      "a/b",
                                      "/a b",
                                      "http:///a",
                                      "http://u@h",
                                      "http://[::1",
                                      "http://h:65536",
                                      "http://[]",
                                      "http://[::1@",
                                      "http://h]",
                                      "http://[::1]x"};
    for (int i = 0; i < COUNT(bad); i++)
        ck_assert_msg(!url_split(&url, bad[i]), "accepted %s", bad[i]);
}

TEST(dates_are_read_in_three_forms_and_written_in_one)
{
    static const char *const forms[] = {"Sun, 06 Nov 1994 08:49:37 GMT",
                                        "Sunday, 06-Nov-94 08:49:37 GMT",
                                        "Sun Nov  6 08:49:37 1994"};
    setenv("TZ", "ODD-5:30", 1);
    tzset();
    time_t when;
    for (int i = 0; i < COUNT(forms); i++) {
        ck_assert(http_parse_date(forms[i], &when));
        ck_assert_int_eq(when, 784111777);
    }
    char text[HTTP_DATE_SIZE];
    http_format_date(when, text);
    ck_assert_str_eq(text, forms[0]);
    ck_assert(!http_parse_date("Sun, 06 Nov 1994 08:49:37 GMT; length=1", &when));
}
