/* The byte buffer: its encodings, its limits, sockets and saved files. */
#include <fibers.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <weft/bytes.h>

static weft_bytes *holding(const char *data, size_t size)
{
    weft_bytes *bytes = weft_bytes_create();
    ck_assert_int_eq(weft_bytes_put(bytes, data, size), 0);
    return bytes;
}

#define assert_holds(bytes, literal)                                                               \
    ck_assert(weft_bytes_size(bytes) == sizeof(literal) - 1 &&                                     \
              memcmp(weft_bytes_data(bytes), literal, sizeof(literal) - 1) == 0)

TEST(bytes_encodings_are_the_standard_ones)
{
    weft_bytes *bytes = weft_bytes_create();
    weft_bytes_put_uint(bytes, 0x010203, 3, WEFT_BIG_ENDIAN);
    weft_bytes_put_int(bytes, -2, 2, WEFT_LITTLE_ENDIAN);
    weft_bytes_put_varint(bytes, 150);
    weft_bytes_put_zigzag(bytes, INT32_MIN);
    weft_bytes_put_float(bytes, 1.5F, WEFT_BIG_ENDIAN);
    weft_bytes_put_double(bytes, -2, WEFT_LITTLE_ENDIAN);
    weft_bytes_put_string(bytes, "x\0y", 3);
    assert_holds(bytes,
                 "\1\2\3\xfe\xff\x96\1\xff\xff\xff\xff\x0f\x3f\xc0\0\0\0\0\0\0\0\0\0\xc0\3x\0y");

    float single;
    double twice;
    const char *text;
    size_t size;
    ck_assert_int_eq(weft_bytes_skip(bytes, 12), 0);
    ck_assert(weft_bytes_get_float(bytes, &single, WEFT_BIG_ENDIAN) == 0 && single == 1.5F);
    ck_assert(weft_bytes_get_double(bytes, &twice, WEFT_LITTLE_ENDIAN) == 0 && twice == -2);
    ck_assert(weft_bytes_get_string(bytes, &text, &size) == 0 && size == 3 && text[2] == 'y');
    assert_holds(bytes, "");
    weft_bytes_destroy(bytes);
}

TEST(bytes_integers_come_back_at_every_edge)
{
    weft_bytes *bytes = weft_bytes_create();
    for (int i = 0; i < 16; i++) {
        int width = i / 2 + 1;
        enum weft_byte_order order = i % 2 ? WEFT_BIG_ENDIAN : WEFT_LITTLE_ENDIAN;
        uint64_t all = UINT64_MAX >> (64 - 8 * width), u;
        int64_t top = (int64_t)(all / 2), edges[] = {top, -top - 1, -1, 0}, s;
        weft_bytes_put_uint(bytes, all, width, order);
        weft_bytes_put_varint(bytes, all);
        ck_assert(weft_bytes_get_uint(bytes, &u, width, order) == 0 && u == all);
        ck_assert(weft_bytes_get_varint(bytes, &u) == 0 && u == all);
        for (int j = 0; j < COUNT(edges); j++) {
            weft_bytes_put_int(bytes, edges[j], width, order);
            weft_bytes_put_zigzag(bytes, edges[j]);
            ck_assert(weft_bytes_get_int(bytes, &s, width, order) == 0 && s == edges[j]);
            ck_assert(weft_bytes_get_zigzag(bytes, &s) == 0 && s == edges[j]);
        }
        if (width < 8) {
            assert_fails(weft_bytes_put_uint(bytes, all + 1, width, order), ERANGE);
            assert_fails(weft_bytes_put_int(bytes, top + 1, width, order), ERANGE);
            assert_fails(weft_bytes_put_int(bytes, -top - 2, width, order), ERANGE);
        }
    }
    weft_bytes_destroy(bytes);
}

TEST(bytes_failure_changes_nothing)
{
    weft_bytes *bytes = holding("\5\xff\xff", 3);
    uint64_t value;
    const char *text;
    size_t size;
    assert_fails(weft_bytes_get_uint(bytes, &value, 4, WEFT_BIG_ENDIAN), ENODATA);
    assert_fails(weft_bytes_get_uint(bytes, &value, 9, WEFT_BIG_ENDIAN), EINVAL);
    assert_fails(weft_bytes_get_string(bytes, &text, &size), ENODATA);
    assert_fails(weft_bytes_put(bytes, "", SIZE_MAX), EMSGSIZE);
    assert_fails(weft_bytes_put_string(bytes, "", WEFT_BYTES_MAX), EMSGSIZE);
    assert_holds(bytes, "\5\xff\xff");
    weft_bytes_skip(bytes, 1);
    assert_fails(weft_bytes_get_varint(bytes, &value), ENODATA);
    weft_bytes_put(bytes, "\xff\xff\xff\xff\xff\xff\xff\2", 8);
    assert_fails(weft_bytes_get_varint(bytes, &value), EBADMSG);
    ck_assert_uint_eq(weft_bytes_size(bytes), 10);
    weft_bytes_destroy(bytes);
}

TEST(bytes_keep_their_order_as_a_queue)
{
    weft_bytes *bytes = weft_bytes_create();
    unsigned seed = 1;
    for (uint64_t put = 0, got = 0, value; put < 20000;) {
        if (got == put || test_random(&seed, 100) < 55)
            weft_bytes_put_varint(bytes, put++);
        else
            ck_assert(weft_bytes_get_varint(bytes, &value) == 0 && value == got++);
    }
    weft_bytes_destroy(bytes);
}

FIBER_TEST(bytes_gather_and_scatter, 1)
{
    int ends[2];
    socket_pair(ends);
    weft_io near = weft_io_adopt(ends[0]), far = weft_io_adopt(ends[1]);
    weft_bytes *parts[] = {holding("one", 3), holding("", 0), holding("three", 5)};
    ck_assert_int_eq(weft_bytes_send(near, parts, 3), 0);
    ck_assert_int_eq(weft_bytes_receive(far, parts, (size_t[]){1, 4, 99}, 3), 8);
    assert_holds(parts[0], "o");
    assert_holds(parts[1], "neth");
    assert_holds(parts[2], "ree");
    weft_close(near);
    ck_assert_int_eq(weft_bytes_receive(far, parts, (size_t[]){1}, 1), 0);
    weft_close(far);
    for (int i = 0; i < 3; i++)
        weft_bytes_destroy(parts[i]);
}

/* Version 1, for good. The checksum is CRC-32's published check value. */
static const char saved[] = "WEFTBYTE\0\0\0\1\0\0\0\0\0\0\0\x09\xcb\xf4\x39\x26"
                            "123456789";

static int load_error(const char *contents, size_t size)
{
    FILE *file = fopen("file", "w");
    ck_assert(file && fwrite(contents, 1, size, file) == size && fclose(file) == 0);
    weft_bytes *bytes = weft_bytes_load("file");
    int error = bytes ? 0 : errno;
    weft_bytes_destroy(bytes);
    return error;
}

TEST(bytes_load_notices_every_cut_and_flipped_bit)
{
    ck_assert_int_eq(chdir(test_dir()), 0);
    ck_assert_int_eq(load_error(saved, sizeof saved - 1), 0);
    ck_assert_int_eq(load_error(saved, sizeof saved), EBADMSG);
    for (size_t i = 0; i < sizeof saved - 1; i++) {
        ck_assert_int_eq(load_error(saved, i), EBADMSG);
        for (int bit = 0; bit < 8; bit++) {
            char copy[sizeof saved];
            memcpy(copy, saved, sizeof saved);
            copy[i] = (char)(copy[i] ^ 1 << bit);
            ck_assert_int_eq(load_error(copy, sizeof saved - 1), i < 8    ? EINVAL
                                                                 : i < 12 ? ENOTSUP
                                                                          : EBADMSG);
        }
    }
}

FIBER_TEST(bytes_failed_save_keeps_the_old_file, 1)
{
    ck_assert_int_eq(chdir(test_dir()), 0);
    weft_bytes *bytes = holding("old", 3);
    ck_assert_int_eq(weft_bytes_save(bytes, "file"), 0);
    ck_assert(chmod("file", 0640) == 0 && symlink("file", "link") == 0);
    weft_bytes_clear(bytes);
    weft_bytes_put(bytes, "123456789", 9);

    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){30, before.rlim_max});
    int result = weft_bytes_save(bytes, "file");
    setrlimit(RLIMIT_FSIZE, &before);
    assert_fails(result, EFBIG);
    weft_bytes *old = weft_bytes_load("file");
    assert_holds(old, "old");
    ck_assert_ptr_null(strstr(run_command("ls -A").output, ".weft-save"));

    ck_assert_int_eq(weft_bytes_save(bytes, "link"), 0);
    char contents[64];
    struct stat status;
    FILE *file = fopen("file", "r");
    ck_assert(file && fread(contents, 1, sizeof contents, file) == sizeof saved - 1);
    ck_assert_mem_eq(contents, saved, sizeof saved - 1);
    ck_assert(fclose(file) == 0 && stat("file", &status) == 0 && (status.st_mode & 0777) == 0640);
    weft_bytes_destroy(old);
    weft_bytes_destroy(bytes);
}

TEST(bytes_example)
{
    ck_assert_str_eq(run_command("$TEST_BUILD/stage5/bytes %s/record", test_dir()).output,
                     "ac 02 04 4f 73 6c 6f 0d \nstation 300, Oslo: -7 degrees\n");
}
