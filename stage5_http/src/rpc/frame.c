#include "frame.h"

#include <endian.h>
#include <limits.h>
#include <string.h>
#include <weft/internal/errors.h>

enum { FIELDS_MAX = 20 /* two varints */ };

/* The numbers are big-endian. */
struct header {
    char magic[2];
    uint8_t version, type;
    uint32_t length;
    uint64_t id;
};
_Static_assert(sizeof(struct header) == RPC_HEADER_SIZE, "the header has no padding");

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

/* The header at the front of `in`. The part that has not arrived yet is filled in as a valid one.
 */
static struct header peek_header(const weft_bytes *in)
{
    struct header header = {.magic = {'W', 'R'}, .version = RPC_VERSION};
    size_t size = weft_bytes_size(in);
    memcpy(&header, weft_bytes_data(in), size < sizeof header ? size : sizeof header);
    return header;
}

size_t rpc_frame_body_size(const weft_bytes *in)
{
    size_t length = be32toh(peek_header(in).length);
    return weft_bytes_size(in) >= RPC_HEADER_SIZE && length <= RPC_BODY_MAX ? length : 0;
}

int rpc_frame_get(weft_bytes *in, struct rpc_frame *frame)
{
    /* Checking a partial header refuses a client of another protocol at its first bytes. */
    struct header header = peek_header(in);
    size_t length = be32toh(header.length);
    if (memcmp(header.magic, "WR", sizeof header.magic) != 0)
        return errno_result(EPROTO);
    if (header.version != RPC_VERSION)
        return errno_result(EPROTONOSUPPORT);
    if (length > RPC_BODY_MAX)
        return errno_result(EMSGSIZE);
    if (weft_bytes_size(in) < RPC_HEADER_SIZE + length)
        return errno_result(ENODATA);

    weft_bytes body = bytes_view(in->data + in->start + RPC_HEADER_SIZE, length);
    *frame = (struct rpc_frame){.type = header.type, .id = be64toh(header.id)};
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
    weft_bytes_commit(out, RPC_HEADER_SIZE); /* filled in once the length is known */
    if (has_micros(frame->type))
        weft_bytes_put_varint(out, frame->micros);
    if (has_method(frame->type))
        weft_bytes_put_string(out, frame->method, frame->method_size);
    if (frame->type == RPC_ERROR)
        weft_bytes_put_zigzag(out, frame->code);
    weft_bytes_put(out, frame->payload, frame->payload_size);

    uint32_t length = weft_bytes_size(out) - before - RPC_HEADER_SIZE;
    struct header header = {
        {'W', 'R'}, RPC_VERSION, frame->type, htobe32(length), htobe64(frame->id)};
    memcpy(out->data + out->start + before, &header, sizeof header);
    return 0;
}
