/* libFuzzer: a frame that parses survives being written and parsed again, and a reader that fails
 * takes nothing. */
#include "../../src/rpc/frame.h"

#include "fuzz.h"

static bool same(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return a_size == b_size && (a_size == 0 || memcmp(a, b, a_size) == 0);
}

static void fuzz_frames(weft_bytes in)
{
    struct rpc_frame a, b;
    weft_bytes out = {0};
    while (rpc_frame_get(&in, &a) == 0) {
        require(rpc_frame_put(&out, &a) == 0 && rpc_frame_get(&out, &b) == 0);
        require(a.type == b.type && a.id == b.id && a.micros == b.micros && a.code == b.code);
        require(same(a.method, a.method_size, b.method, b.method_size));
        require(same(a.payload, a.payload_size, b.payload, b.payload_size));
    }
    bytes_release(&out);
}

static int read_one(weft_bytes *in, int choice)
{
    int width = choice / 8 % 10;
    enum weft_byte_order order = choice & 128 ? WEFT_BIG_ENDIAN : WEFT_LITTLE_ENDIAN;
    switch (choice % 8) {
    case 0:
        return weft_bytes_get_uint(in, &(uint64_t){0}, width, order);
    case 1:
        return weft_bytes_get_int(in, &(int64_t){0}, width, order);
    case 2:
        return weft_bytes_get_varint(in, &(uint64_t){0});
    case 3:
        return weft_bytes_get_zigzag(in, &(int64_t){0});
    case 4:
        return weft_bytes_get_float(in, &(float){0}, order);
    case 5:
        return weft_bytes_get_double(in, &(double){0}, order);
    case 6:
        return weft_bytes_get_string(in, &(const char *){NULL}, &(size_t){0});
    default:
        return weft_bytes_get(in, (char[10]){0}, width + 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    weft_bytes in = bytes_view(data, size);
    fuzz_frames(in);
    for (unsigned char choice; weft_bytes_get(&in, &choice, 1) == 0;) {
        size_t before = weft_bytes_size(&in);
        int result = read_one(&in, choice);
        require(result < 0 ? weft_bytes_size(&in) == before : weft_bytes_size(&in) < before);
    }
    return 0;
}
