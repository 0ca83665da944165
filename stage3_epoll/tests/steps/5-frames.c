/* Step 3.5: frames with a length in front. */
#include <connections.h>
#include <weft/framing.h>

static struct connection connection;
static weft_framer *framer;
static atomic_int frames_read;

/* The bytes of a stream of frames. A frame's content is a pattern whose seed is its size. */
static unsigned char stream[1 << 20];
static size_t stream_size;

static void add_frame(size_t size)
{
    stream[stream_size++] = size >> 8;
    stream[stream_size++] = size & 0xff;
    fill_pattern(stream + stream_size, size, size);
    stream_size += size;
}

static weft_framer *new_framer(void)
{
    weft_framer *made = weft_framer_create(NULL);
    expect(made, "weft_framer_create failed with %s", error_name(errno));
    return made;
}

static void set_up(void)
{
    connection = new_connection();
    framer = new_framer();
}

static void clean_up(void)
{
    weft_framer_destroy(framer);
    close_connection(connection);
}

static void expect_content(struct weft_frame frame, size_t size)
{
    expect_equal("the size of the frame", frame.size, size);
    long wrong = pattern_differs(frame.data, size, size);
    expect(wrong < 0, "in a frame of %zu bytes, the byte at offset %ld is wrong", size, wrong);
}

static struct weft_frame expect_frame(size_t size)
{
    struct weft_frame frame;
    expect_result(weft_framer_read(framer, connection.io, &frame), 1);
    expect_content(frame, size);
    frames_read++;
    return frame;
}

static void expect_whole_stream(void *arg)
{
    (void)arg;
    for (size_t at = 0; at < stream_size;)
        at += 2 + expect_frame(stream[at] << 8 | stream[at + 1]).size;
}

static const size_t sizes[] = {5, 0, 1, 127, 128, 255, 256, 257, 0x7fff, 0x8080, 65534, 65535, 0};

/* Frames of 0 to 65,535 bytes arrive one at a time.
 * Expected: Each is returned as soon as it is complete, with its size and its bytes. */
FIBER_TEST(frames_of_every_size_are_read, 1)
{
    set_up();
    for (int i = 0; i < COUNT(sizes); i++) {
        stream_size = 0;
        add_frame(sizes[i]);
        weft_fiber *reader = spawn(expect_whole_stream, NULL);
        put_bytes(connection.peer, stream, stream_size);
        sleep_until_count(&frames_read, i + 1, "a frame that has arrived whole is returned");
        join(reader);
    }
    clean_up();
}

/* Frames of 0 to 65,535 bytes are written, and larger ones.
 * Expected: The peer gets two bytes of length, the high one first, and the content. A larger frame
 * fails with EMSGSIZE, and sends nothing. */
FIBER_TEST(frames_of_every_size_are_written, 1)
{
    static unsigned char sent[2 * 65536];
    set_up();
    for (int i = 0; i < COUNT(sizes); i++) {
        stream_size = 0;
        add_frame(sizes[i]);
        expect_result(weft_framer_write(framer, connection.io, stream + 2, sizes[i]), 0);
        expect_equal("bytes that were sent", take_bytes(connection.peer, sent, sizeof sent),
                     stream_size);
        expect(!memcmp(sent, stream, stream_size),
               "a frame of %zu bytes was sent wrongly: it "
               "begins with %02x %02x",
               sizes[i], sent[0], sent[1]);
    }
    assert_fails(weft_framer_write(framer, connection.io, stream, 65536), EMSGSIZE);
    assert_fails(weft_framer_write(framer, connection.io, stream, 65536 + 5), EMSGSIZE);
    expect_equal("bytes that were sent of frames that are too large", drain_socket(connection.peer),
                 0);
    clean_up();
}

static bool has_unread_bytes(void)
{
    char byte;
    return recv(weft_io_fd(connection.io), &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

/* Sends a piece, and lets the reader take it before the next one comes. */
static void put_piece(size_t offset, size_t size)
{
    put_bytes(connection.peer, stream + offset, size);
    for (double start = clock_ms(); has_unread_bytes(); weft_yield())
        expect(clock_ms() - start < PATIENCE_MS, "the reader stopped after %d frames", frames_read);
}

/* Four frames arrive together, one byte at a time, and cut in two at every place.
 * Expected: The same four frames are read each time. */
FIBER_TEST(frames_can_be_split_anywhere, 1)
{
    add_frame(3);
    add_frame(0);
    add_frame(258);
    add_frame(1);
    set_up();
    for (size_t cut = 0; cut < stream_size; cut++) {
        weft_fiber *reader = spawn(expect_whole_stream, NULL);
        put_piece(0, cut);
        put_piece(cut, stream_size - cut);
        join(reader);
    }
    weft_fiber *reader = spawn(expect_whole_stream, NULL);
    for (size_t i = 0; i < stream_size; i++)
        put_piece(i, 1);
    join(reader);
    clean_up();
}

/* Almost 1 MiB of small and large frames arrives in pieces of random sizes.
 * Expected: Every frame is read, also those that cross the end of a buffer. */
FIBER_TEST(long_stream_of_frames_is_read, 1)
{
    unsigned seed = 1;
    while (stream_size < sizeof stream - 65537) {
        unsigned kind = test_random(&seed, 40);
        add_frame(kind == 0 ? 65535 : test_random(&seed, kind < 3 ? 65536 : 300));
    }
    set_up();
    for (unsigned largest = 3000; largest <= 90000; largest *= 30) {
        weft_fiber *reader = spawn(expect_whole_stream, NULL);
        for (size_t at = 0, size; at < stream_size; at += size) {
            size = 1 + test_random(&seed, largest);
            size = size < stream_size - at ? size : stream_size - at;
            put_piece(at, size);
        }
        join(reader);
    }
    clean_up();
}

/* After one frame, the stream ends: at once, inside the next length, or inside the next content.
 * Expected: The first frame is read. Then the result is 0 for the first case, and otherwise
 * EPROTO. */
FIBER_TEST(end_of_the_stream_is_reported, 1)
{
    struct weft_frame frame;
    add_frame(4);
    add_frame(3);
    for (size_t extra = 0; extra < 5; extra++) {
        set_up();
        put_bytes(connection.peer, stream, 6 + extra);
        shutdown(connection.peer, SHUT_WR);
        expect_frame(4);
        if (extra == 0)
            expect_result(weft_framer_read(framer, connection.io, &frame), 0);
        else
            assert_fails(weft_framer_read(framer, connection.io, &frame), EPROTO);
        clean_up();
    }
}

/* A read times out before a frame, and again after each of its bytes.
 * Expected: Each fails with ETIMEDOUT. In the end the frame and the next one are read whole. */
FIBER_TEST(timeout_in_a_frame_loses_nothing, 1)
{
    struct weft_frame frame;
    add_frame(4);
    add_frame(2);
    set_up();
    for (size_t i = 0; i < 6; i++) {
        weft_scope scope = weft_timeout(2 * WEFT_MS);
        assert_fails(weft_framer_read(framer, connection.io, &frame), ETIMEDOUT);
        weft_scope_end(scope);
        put_bytes(connection.peer, stream + i, 1);
    }
    put_bytes(connection.peer, stream + 6, 4);
    shutdown(connection.peer, SHUT_WR);
    expect_whole_stream(NULL);
    clean_up();
}

/* The connection is reset in the middle of a frame.
 * Expected: Reading and writing fail with the errors of weft_read and weft_write. */
FIBER_TEST(errors_of_the_socket_come_through, 1)
{
    struct weft_frame frame;
    connection = new_tcp_connection();
    framer = new_framer();
    put_bytes(connection.peer, "\0\5ab", 4);
    reset_connection(connection.peer);
    assert_fails(weft_framer_read(framer, connection.io, &frame), ECONNRESET);
    assert_fails(weft_framer_write(framer, connection.io, "abc", 3), EPIPE);

    weft_framer_destroy(framer);
}

/* Several frames arrive together. Each is written back, from the framer's own memory, and another
 * frame after it.
 * Expected: The peer gets the right bytes, and writing changes no frame that was read. */
FIBER_TEST(frame_can_be_written_back, 1)
{
    static unsigned char sent[65536];
    static const size_t echoed[] = {10, 0, 40000, 300};
    set_up();
    for (int i = 0; i < COUNT(echoed); i++)
        add_frame(echoed[i]);
    put_bytes(connection.peer, stream, stream_size);
    for (size_t i = 0, at = 0; i < COUNT(echoed); at += 2 + echoed[i++]) {
        struct weft_frame frame = expect_frame(echoed[i]);
        expect_result(weft_framer_write(framer, connection.io, frame.data, frame.size), 0);
        size_t size = take_bytes(connection.peer, sent, sizeof sent);
        expect(size == 2 + echoed[i] && !memcmp(sent, stream + at, size),
               "a frame of %zu bytes came back changed", echoed[i]);
        expect_result(weft_framer_write(framer, connection.io, "another frame", 13), 0);
        drain_socket(connection.peer);
        expect_content(frame, echoed[i]);
    }
    clean_up();
}

struct talk {
    weft_io ends[2];
    size_t size;
};

static void write_frames(void *arg)
{
    struct talk *talk = arg;
    weft_framer *own = new_framer();
    char *content = malloc(talk->size);
    expect(content, "the test is out of memory");
    fill_pattern(content, talk->size, talk->size);
    for (int i = 0; i < 4; i++)
        expect_result(weft_framer_write(own, talk->ends[0], content, talk->size), 0);
    free(content);
    weft_framer_destroy(own);
}

static void read_frames(void *arg)
{
    struct talk *talk = arg;
    weft_framer *own = new_framer();
    for (int i = 0; i < 4; i++) {
        struct weft_frame frame;
        expect_result(weft_framer_read(own, talk->ends[1], &frame), 1);
        let_others_run();
        expect_content(frame, talk->size);
    }
    weft_framer_destroy(own);
}

/* Three pairs of fibers exchange large frames at once, over sockets that hold only a part of one.
 * Expected: Each reader gets the frames of its own writer. */
FIBER_TEST(framers_are_independent, 1)
{
    struct talk talks[3];
    weft_fiber *fibers[2 * COUNT(talks)];
    for (int i = 0; i < COUNT(talks); i++) {
        struct connection made = new_connection();
        setsockopt(weft_io_fd(made.io), SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
        talks[i] = (struct talk){{made.io, adopt(made.peer)}, 50000 + i};
        fibers[2 * i] = spawn(write_frames, &talks[i]);
        fibers[2 * i + 1] = spawn(read_frames, &talks[i]);
    }
    join_all(fibers, COUNT(fibers));
}

static void use_a_framer(void)
{
    struct weft_frame frame;
    set_up();
    put_bytes(connection.peer, stream, stream_size - 1);
    expect_frame(100);
    expect_frame(200);
    expect_result(weft_framer_write(framer, connection.io, stream, 5000), 0);
    shutdown(connection.peer, SHUT_RDWR);
    assert_fails(weft_framer_read(framer, connection.io, &frame), EPROTO);
    assert_fails(weft_framer_write(framer, connection.io, stream, 5000), EPIPE);
    clean_up();
}

/* Framers are made, read and write with and without success, and are destroyed. So is NULL.
 * Expected: The process does not grow. */
FIBER_TEST(framers_leave_nothing_behind, 1)
{
    add_frame(100);
    add_frame(200);
    add_frame(300);
    weft_framer_destroy(NULL);
    expect_no_leak("making, using and destroying a framer", use_a_framer, 100);
}

/* examples/dribble.c is run.
 * Expected: It prints its three frames. */
TEST(example_dribble_works)
{
    expect_text("the output", run_example("stage3/dribble"),
                "3 bytes: \"one\"\n0 bytes: \"\"\n9 bytes: \"and three\"\n");
}
