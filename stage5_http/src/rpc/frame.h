/* RPC frames to and from bytes, with no I/O. docs/rpc.md gives the format. */
#pragma once

#include "../base/buffer.h"

#include <weft/rpc.h>

enum { RPC_VERSION = 1, RPC_HEADER_SIZE = 16, RPC_BODY_MAX = WEFT_RPC_PAYLOAD_MAX + 512 };

enum rpc_type {
    RPC_HELLO = 1,
    RPC_REQUEST,
    RPC_NOTIFY,
    RPC_RESPONSE,
    RPC_ERROR,
    RPC_HEARTBEAT,
    RPC_GOODBYE,
    RPC_CANCEL,
    RPC_TIMED_OUT,
};

struct rpc_frame {
    int type; /* a type that is not listed is parsed as a bare payload */
    uint64_t id;
    uint64_t micros; /* a hello's silence, or the time that a request has left (0: no limit) */
    int64_t code;    /* of an error */
    const char *method;
    size_t method_size;
    const void *payload;
    size_t payload_size;
};

/* Takes one frame from the front of `in`; the frame points into it. A failure takes nothing.
 * Errors: ENODATA (not all there yet), EPROTO, EPROTONOSUPPORT (another version), EMSGSIZE. */
int rpc_frame_get(weft_bytes *in, struct rpc_frame *frame);

/* The length that the header at the front of `in` gives; 0 if it is not all there, or too large. */
size_t rpc_frame_body_size(const weft_bytes *in);

/* Appends a frame whose sizes are within the limits, or nothing. Errors: those of a put. */
int rpc_frame_put(weft_bytes *out, const struct rpc_frame *frame);
