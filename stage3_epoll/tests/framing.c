#include <handles.h>
#include <weft/framing.h>

static const struct weft_framing lines = {WEFT_FRAMING_DELIMITER, 4, "\r\n", 0};

/* Feeds `stream` in pieces of every size, and expects these frames, each followed by '|'. */
static void expect_frames(const struct weft_framing *framing, const char *stream, size_t size,
                          const char *expected)
{
    for (size_t piece = 1; piece <= size; piece++) {
        weft_framer *framer = weft_framer_create(framing);
        char got[64] = "", *end = got;
        int found = 0;
        for (size_t at = 0, room; at < size && found == 0; at += piece) {
            size_t count = size - at < piece ? size - at : piece;
            memcpy(weft_framer_space(framer, &room), stream + at, count);
            weft_framer_filled(framer, count);
            for (struct weft_frame frame; (found = weft_framer_next(framer, &frame)) > 0;)
                end = stpcpy(mempcpy(end, frame.data, frame.size), "|");
        }
        if (found < 0 && errno == EMSGSIZE)
            stpcpy(end, "too long");
        ck_assert_msg(!strcmp(got, expected), "in pieces of %zu: '%s', not '%s'", piece, got,
                      expected);
        weft_framer_destroy(framer);
    }
}

TEST(frames_survive_any_split)
{
    expect_frames(NULL, "\0\2hi\0\0\0\3you\0\2x", 14, "hi||you|");
    expect_frames(&(struct weft_framing){WEFT_FRAMING_FIXED, .size = 3}, "abcdefg", 7, "abc|def|");
    expect_frames(&lines, "a\rb\r\n\r\nfour\r\nx\r", 15, "a\rb||four|");
}

TEST(a_frame_over_the_limit_is_refused_before_it_has_all_come)
{
    expect_frames(&(struct weft_framing){.size = 2}, "\0\2ok\0\3", 6, "ok|too long");
    expect_frames(&lines, "ok\r\nfive!\r\n", 11, "ok|too long");
    expect_frames(&lines, "endless", 7, "too long");
}

TEST(bad_framing_options_are_refused)
{
    struct weft_framing bad[] = {
        {.size = 65536}, {.kind = WEFT_FRAMING_FIXED}, {WEFT_FRAMING_DELIMITER, .delimiter = ""}};
    for (int i = 0; i < COUNT(bad); i++) {
        ck_assert_ptr_null(weft_framer_create(&bad[i]));
        ck_assert_int_eq(errno, EINVAL);
    }
}

FIBER_TEST(frames_of_any_size_and_bytes_cross_a_socket, 1)
{
    static unsigned char data[WEFT_FRAME_LENGTH_MAX];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = i;
    struct wire wire = unix_wire();
    weft_io sender = weft_io_adopt(wire.peer);
    weft_framer *framer = weft_framer_create(NULL);
    struct weft_frame frame;
    size_t sizes[] = {0, 1, 128, 255, 256, 32768, sizeof data};
    for (int i = 0; i < COUNT(sizes); i++) {
        ck_assert_int_eq(weft_framer_write(framer, sender, data, sizes[i]), 0);
        ck_assert_int_eq(weft_framer_read(framer, wire.io, &frame), 1);
        ck_assert(frame.size == sizes[i] && memcmp(frame.data, data, frame.size) == 0);
    }
    assert_fails(weft_framer_write(framer, sender, data, sizeof data + 1), EMSGSIZE);
    weft_close(sender);
    ck_assert_int_eq(weft_framer_read(framer, wire.io, &frame), 0);
    weft_framer_destroy(framer);
}

FAKE_CLOCK_TEST(half_a_frame_outlasts_a_timeout_but_not_the_stream)
{
    struct wire wire = unix_wire();
    weft_framer *framer = weft_framer_create(&lines);
    struct weft_frame frame;
    assert_fails(weft_framer_write(framer, wire.io, "a\r\n", 3), EINVAL);
    send_text(wire.peer, "ab");
    weft_scope scope = weft_timeout(WEFT_SECOND);
    assert_fails(weft_framer_read(framer, wire.io, &frame), ETIMEDOUT);
    weft_scope_end(scope);
    send_text(wire.peer, "c\r\nd");
    close(wire.peer);
    ck_assert_int_eq(weft_framer_read(framer, wire.io, &frame), 1);
    ck_assert(frame.size == 3 && memcmp(frame.data, "abc", 3) == 0);
    assert_fails(weft_framer_read(framer, wire.io, &frame), EPROTO);
    weft_framer_destroy(framer);
}
