/* WebSocket's frames (RFC 6455 5), and putting messages together from them. No I/O.
 *
 *     byte 0   FIN, three reserved bits, the opcode
 *     byte 1   MASK, and a length: 0 to 125, or 126 if 2 bytes of it follow, or 127 if 8 do
 *     then     4 bytes of mask if MASK is set, and the payload
 */
#pragma once

#include "../base/buffer.h"
#include "../base/utf8.h"

#include <weft/websocket.h>

enum ws_opcode {
    WS_CONTINUATION = 0,
    WS_TEXT = WEFT_WS_TEXT,
    WS_BINARY = WEFT_WS_BINARY,
    WS_CLOSE = 8, /* from here on, control frames */
    WS_PING = 9,
    WS_PONG = 10,
};

enum { WS_HEADER_MAX = 14, WS_MASK_SIZE = 4, WS_CONTROL_MAX = 125 };

struct ws_frame {
    enum ws_opcode opcode;
    bool final, masked;
    uint8_t mask[WS_MASK_SIZE];
    uint64_t length;
};

/* Returns the header's size. */
size_t ws_write_header(const struct ws_frame *frame, uint8_t header[WS_HEADER_MAX]);

/* Copies a part of a payload that begins `offset` bytes in, masking or unmasking it. */
void ws_copy_masked(void *to, const void *from, size_t size, const uint8_t mask[WS_MASK_SIZE],
                    uint64_t offset);

bool ws_may_send_code(int code);

/* Set the first two fields and zero the rest. */
struct ws_decoder {
    bool from_client; /* whose frames are masked; a server's are not */
    size_t max_message;

    uint8_t header[WS_HEADER_MAX];
    size_t header_size;
    bool in_payload;
    struct ws_frame frame;
    uint64_t received; /* of its payload */

    /* A control frame may come between a message's fragments, so it is kept apart. */
    char control[WS_CONTROL_MAX + 1];
    enum ws_opcode message_type; /* WS_CONTINUATION between messages */
    weft_bytes message;
    struct utf8_state utf8;
};

struct ws_event {
    enum ws_opcode opcode; /* of a message or a control frame; WS_CONTINUATION if there is none */
    const char *data;      /* with a NUL added, until the next call; of a close, its reason */
    size_t size;
    int code;  /* of a close */
    int fault; /* the code with which to fail the connection, or 0 */
};

/* Eats bytes until there is an event or a fault, and returns how many. A fault is final. */
size_t ws_decode(struct ws_decoder *decoder, const char *data, size_t size, struct ws_event *event);

/* For a tunnel, in place of ws_decode: only keeps track of where the frames end. It eats bytes up
 * to the end of one frame, and returns how many. */
size_t ws_skip(struct ws_decoder *decoder, const char *data, size_t size);

/* Gives back the last message's memory, unless another has begun; and all memory. */
void ws_decoder_rest(struct ws_decoder *decoder);
void ws_decoder_free(struct ws_decoder *decoder);
