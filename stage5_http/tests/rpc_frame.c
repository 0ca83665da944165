/* The bytes of version 1, which must never change. */
#include "../src/rpc/frame.h"

#include <harness.h>

#define ID "\0\0\0\0\0\0\0\7"
#define PARSE(literal) parse(literal, sizeof(literal) - 1)

static int parse(const char *data, size_t size)
{
    weft_bytes in = bytes_view(data, size);
    return rpc_frame_get(&in, &(struct rpc_frame){0});
}

TEST(rpc_frame_has_the_documented_bytes)
{
    static const char wire[] = "WR\1\2\0\0\0\x09" ID "\xe8\7\4echohi";
    struct rpc_frame frame = {.type = RPC_REQUEST,
                              .id = 7,
                              .micros = 1000,
                              .method = "echo",
                              .method_size = 4,
                              .payload = "hi",
                              .payload_size = 2};
    weft_bytes out = {0};
    ck_assert(rpc_frame_put(&out, &frame) == 0 && weft_bytes_size(&out) == sizeof wire - 1);
    ck_assert_mem_eq(weft_bytes_data(&out), wire, sizeof wire - 1);
    bytes_release(&out);
    for (size_t size = 0; size < sizeof wire - 1; size++)
        assert_fails(parse(wire, size), ENODATA);
    ck_assert_int_eq(PARSE(wire), 0);
}

TEST(rpc_frame_refuses_bad_input)
{
    assert_fails(PARSE("GE"), EPROTO);
    assert_fails(PARSE("WR\2"), EPROTONOSUPPORT);
    assert_fails(PARSE("WR\1\2\xff\xff\xff\xff"), EMSGSIZE);
    assert_fails(PARSE("WR\1\3\0\0\0\2" ID "\5x"), EPROTO);
    assert_fails(PARSE("WR\1\3\0\0\0\1" ID "\0"), EPROTO);
    assert_fails(PARSE("WR\1\3\0\0\0\3" ID "\2x\0"), EPROTO);
    assert_fails(PARSE("WR\1\5\0\0\0\1" ID "\0"), EPROTO);
    ck_assert_int_eq(PARSE("WR\1\x63\0\0\0\1" ID "?"), 0); /* a type from the future */
}
