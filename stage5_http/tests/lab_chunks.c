/* The second task of the lab: chunked bodies. */
#include "../src/http/body.h"

#include <harness.h>

static struct {
    char content[8192];
    size_t used; /* of the input */
    bool done;
} decoded;

/* Decodes `text` as it would arrive in reads of `step` bytes. Returns 0 or an errno value. */
static int decode(const char *text, size_t step, uint64_t limit)
{
    struct http_body body;
    http_body_init(&body, HTTP_CHUNKED, limit);
    memset(&decoded, 0, sizeof decoded);
    for (size_t all = strlen(text), kept = 0; decoded.used < all && !decoded.done;) {
        const char *next = text + decoded.used;
        size_t size = step - decoded.used % step;
        size = size < all - decoded.used ? size : all - decoded.used;
        if (body.run > 0) {
            size = size < body.run ? size : body.run;
            ck_assert_msg(kept + size < sizeof decoded.content, "framing was taken for content");
            memcpy(decoded.content + kept, next, size);
            kept += size;
            http_body_advance(&body, size);
        } else {
            errno = 0;
            ssize_t eaten = http_body_decode(&body, next, size);
            if (eaten == -1 && errno)
                return errno;
            ck_assert_msg(eaten > 0 && (size_t)eaten <= size,
                          "offered %zu bytes at offset %zu, the decoder returned %zd", size,
                          decoded.used, eaten);
            size = eaten;
        }
        decoded.used += size;
        decoded.done = http_body_done(&body);
    }
    return 0;
}

static const char *name_of(int error)
{
    return error ? strerrorname_np(error) : "no error";
}

static void assert_outcome(const char *what, const char *text, uint64_t limit, int expected)
{
    const size_t steps[] = {strlen(text), 1};
    for (int i = 0; i < COUNT(steps); i++) {
        int error = decode(text, steps[i], limit);
        ck_assert_msg(error == expected, "%s, %zu bytes at a time: expected %s, got %s", what,
                      steps[i], name_of(expected), name_of(error));
        ck_assert_msg(error || decoded.done, "%s: the decoder did not find the end", what);
    }
}

TEST_WITH_LIMIT(lab_chunks_decode_however_they_are_split, 3)
{
    const char *text = "5\r\nhello\r\n00A \t;a=b;c=\"d e\"\r\n\r\n0\r\n\r\nabc\r\n"
                       "1b\r\nthe content of a long chunk\r\n0;last\r\nX-Sum: 1f\r\n\r\nNEXT";
    const char *content = "hello\r\n0\r\n\r\nabcthe content of a long chunk";
    for (size_t step = strlen(text); step > 0; step--) {
        int error = decode(text, step, UINT64_MAX);
        ck_assert_msg(!error && decoded.done,
                      "a good body, %zu bytes at a time, stopped at offset %zu with %s", step,
                      decoded.used, name_of(error));
        ck_assert_msg(strcmp(decoded.content, content) == 0,
                      "%zu bytes at a time: expected the content \"%s\", got \"%s\"", step, content,
                      decoded.content);
        ck_assert_msg(decoded.used == strlen(text) - 4,
                      "the body has %zu bytes and the next request follows, but %zu were eaten",
                      strlen(text) - 4, decoded.used);
    }
}

TEST_WITH_LIMIT(lab_chunks_with_bad_framing_are_refused, 3)
{
    static const char *const cases[][2] = {
        {"no size", "\r\n\r\n"},
        {"a space before the size", " 1\r\na\r\n0\r\n\r\n"},
        {"a sign", "+1\r\na\r\n0\r\n\r\n"},
        {"0x before the size", "0x1\r\na\r\n0\r\n\r\n"},
        {"a space inside the size", "0 1\r\na\r\n0\r\n\r\n"},
        {"a bare LF after the size", "1\na\r\n0\r\n\r\n"},
        {"a bare CR after the size", "1\rxa\r\n0\r\n\r\n"},
        {"a bare LF in an extension", "1;x\nb\r\na\r\n0\r\n\r\n"},
        {"content longer than its size", "1\r\nab\n0\r\n\r\n"},
        {"a bare CR after the content", "1\r\na\rx0\r\n\r\n"},
        {"a trailer with no colon", "0\r\nname\r\n\r\n"},
    };
    for (int i = 0; i < COUNT(cases); i++)
        assert_outcome(cases[i][0], cases[i][1], UINT64_MAX, EPROTO);
}

TEST_WITH_LIMIT(lab_chunk_size_cannot_overflow, 3)
{
    assert_outcome("a size of 2^64 + 1", "10000000000000001\r\na\r\n0\r\n\r\n", UINT64_MAX,
                   EMSGSIZE);
    assert_outcome("a size of 17 digits", "1234567890abcdef0\r\n", UINT64_MAX, EMSGSIZE);
    assert_outcome("a size of 1 after 20 zeros", "000000000000000000001\r\na\r\n0\r\n\r\n",
                   UINT64_MAX, 0);
}

TEST_WITH_LIMIT(lab_chunks_share_one_limit, 3)
{
    const char *text = "3\r\nabc\r\n3\r\ndef\r\n0\r\n\r\n";
    assert_outcome("two chunks of 3 under a limit of 6", text, 6, 0);
    assert_outcome("two chunks of 3 under a limit of 5", text, 5, EMSGSIZE);
}

static const char *repeated(const char *before, const char *part, int times, const char *after)
{
    static char text[2 * HTTP_TRAILERS_MAX];
    char *end = stpcpy(text, before);
    while (times-- > 0)
        end = stpcpy(end, part);
    stpcpy(end, after);
    return text;
}

TEST_WITH_LIMIT(lab_chunk_framing_is_bounded, 3)
{
    assert_outcome("1,500 chunks of one byte", repeated("", "1\r\na\r\n", 1500, "0\r\n\r\n"),
                   UINT64_MAX, 0);
    assert_outcome("an extension of 5,000 bytes", repeated("0;", "x", 5000, "\r\n\r\n"), UINT64_MAX,
                   EMSGSIZE);
    assert_outcome("6,000 bytes of trailers", repeated("0\r\n", "A: b\r\n", 1000, "\r\n"),
                   UINT64_MAX, 0);
    assert_outcome("36,000 bytes of trailers", repeated("0\r\n", "A: b\r\n", 6000, "\r\n"),
                   UINT64_MAX, EMSGSIZE);
}
