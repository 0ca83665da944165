/* For the lab: taking a head from a stream, with no server around it. */
#include "../src/http/wire.h"

#include <handles.h>
#include <lab_checks.h>

static const struct http_limits limits = {.line = 100, .field_bytes = 10000, .fields = 10};

static void take_all_output(int fd)
{
    for (char bytes[4096]; recv(fd, bytes, sizeof bytes, MSG_DONTWAIT) > 0;)
        continue;
}

static void end_the_head(int fd)
{
    send_text(fd, "\r\n");
}

CLOCKED_LAB_TEST(lab_sending_earlier_responses_is_not_part_of_the_heads_time)
{
    struct wire wire = unix_wire();
    weft_stream *stream = weft_stream_open(wire.io);
    fill_socket(wire.io);
    weft_stream_write(stream, "the last response", 17);
    send_text(wire.peer, "GET / HTTP/1.1\r\n");
    act_after(20000, take_all_output, wire.peer);
    act_after(25000, end_the_head, wire.peer);

    struct arena arena = {0};
    struct http_head_text head;
    assert_gives(http_receive_head(stream, &limits, 10 * WEFT_SECOND, &arena, &head), 0);
    ck_assert_str_eq(head.text, "GET / HTTP/1.1\r\n\r\n");
    arena_free(&arena);
    weft_stream_close(stream);
}

CLOCKED_LAB_TEST(lab_head_that_finds_no_memory_stays_in_the_stream)
{
    struct wire wire = unix_wire();
    weft_stream *stream = weft_stream_open(wire.io);
    int size = dprintf(wire.peer, "GET / HTTP/1.1\r\nX: %06000d\r\n\r\n", 0);

    struct arena arena = {.budget = &(struct budget){.limit = 0}};
    struct http_head_text head;
    assert_gives(http_receive_head(stream, &limits, WEFT_SECOND, &arena, &head), -ENOBUFS);
    size_t left;
    weft_stream_peek(stream, &left);
    ck_assert_msg(left == (size_t)size, "of a head of %d bytes, only %zu are left", size, left);
    arena_free(&arena);
    weft_stream_close(stream);
}
