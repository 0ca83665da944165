#include "frame.h"

#include <endian.h>
#include <limits.h>
#include <string.h>
#include <weft/internal/errors.h>

enum { MAGIC = 'W' << 8 | 'R', LENGTH_OFFSET = 4, FIELDS_MAX = 20 /* two varints */ };

static bool has_micros(int type)
{
    return type == RPC_HELLO || type == RPC_REQUEST;
}

static bool has_method(int type)
{
    return type == RPC_REQUEST || type == RPC_NOTIFY;
}

/* Returns an error number, or 0. */
static int parse_body(weft_bytes *body, struct rpc_frame *frame)
{
    if (has_micros(frame->type) && weft_bytes_get_varint(body, &frame->micros) < 0)
        return EPROTO;
    if (has_method(frame->type) &&
        (weft_bytes_get_string(body, &frame->method, &frame->method_size) < 0 ||
         frame->method_size == 0 || frame->method_size > WEFT_RPC_METHOD_MAX ||
         memchr(frame->method, '\0', frame->method_size)))
        return EPROTO;
    if (frame->type == RPC_ERROR &&
        (weft_bytes_get_zigzag(body, &frame->code) < 0 || !frame->code || frame->code < INT_MIN ||
         frame->code > INT_MAX))
        return EPROTO;
    frame->payload = weft_bytes_data(body);
    frame->payload_size = weft_bytes_size(body);
    return frame->payload_size > WEFT_RPC_PAYLOAD_MAX ? EMSGSIZE : 0;
}

int rpc_frame_get(weft_bytes *in, struct rpc_frame *frame)
{
    /* Each field is judged as soon as it is there, so a stranger is not kept waiting. */
    weft_bytes rest = *in;
    uint64_t magic, version, type, length, id;
    if (weft_bytes_get_uint(&rest, &magic, 2, WEFT_BIG_ENDIAN) < 0)
        return -1;
    if (magic != MAGIC)
        return errno_result(EPROTO);
    if (weft_bytes_get_uint(&rest, &version, 1, WEFT_BIG_ENDIAN) < 0)
        return -1;
    if (version != RPC_VERSION)
        return errno_result(EPROTONOSUPPORT);
    if (weft_bytes_get_uint(&rest, &type, 1, WEFT_BIG_ENDIAN) < 0 ||
        weft_bytes_get_uint(&rest, &length, 4, WEFT_BIG_ENDIAN) < 0)
        return -1;
    if (length > RPC_BODY_MAX)
        return errno_result(EMSGSIZE);
    if (weft_bytes_get_uint(&rest, &id, 8, WEFT_BIG_ENDIAN) < 0)
        return -1;
    if (length > weft_bytes_size(&rest))
        return errno_result(ENODATA);

    weft_bytes body = bytes_view(weft_bytes_data(&rest), length);
    *frame = (struct rpc_frame){.type = (int)type, .id = id};
    int error = parse_body(&body, frame);
    return error ? errno_result(error) : weft_bytes_skip(in, RPC_HEADER_SIZE + length);
}

int rpc_frame_put(weft_bytes *out, const struct rpc_frame *frame)
{
    /* With the room reserved, no put below can fail. */
    size_t before = weft_bytes_size(out);
    if (!weft_bytes_reserve(out, RPC_HEADER_SIZE + FIELDS_MAX + frame->method_size +
                                     frame->payload_size))
        return -1;
    weft_bytes_put_uint(out, MAGIC, 2, WEFT_BIG_ENDIAN);
    weft_bytes_put_uint(out, RPC_VERSION, 1, WEFT_BIG_ENDIAN);
    weft_bytes_put_uint(out, frame->type, 1, WEFT_BIG_ENDIAN);
    weft_bytes_put_uint(out, 0, 4, WEFT_BIG_ENDIAN); /* the length, filled in once it is known */
    weft_bytes_put_uint(out, frame->id, 8, WEFT_BIG_ENDIAN);
    if (has_micros(frame->type))
        weft_bytes_put_varint(out, frame->micros);
    if (has_method(frame->type))
        weft_bytes_put_string(out, frame->method, frame->method_size);
    if (frame->type == RPC_ERROR)
        weft_bytes_put_zigzag(out, frame->code);
    weft_bytes_put(out, frame->payload, frame->payload_size);

    uint32_t length = htobe32(weft_bytes_size(out) - before - RPC_HEADER_SIZE);
    memcpy(out->data + out->start + before + LENGTH_OFFSET, &length, sizeof length);
    return 0;
}
