#include "frame.h"

#include <string.h>

enum { FIN_BIT = 0x80, RESERVED_BITS = 0x70, OPCODE_BITS = 0x0F };
enum { MASK_BIT = 0x80, LENGTH_BITS = 0x7F, LENGTH_IN_2 = 126, LENGTH_IN_8 = 127 };

static size_t length_bytes(unsigned short_length)
{
    return short_length == LENGTH_IN_8 ? 8 : short_length == LENGTH_IN_2 ? 2 : 0;
}

static unsigned short_length_of(uint64_t length)
{
    return length > UINT16_MAX ? LENGTH_IN_8 : length >= LENGTH_IN_2 ? LENGTH_IN_2 : length;
}

size_t ws_write_header(const struct ws_frame *frame, uint8_t header[WS_HEADER_MAX])
{
    unsigned short_length = short_length_of(frame->length);
    size_t size = 0;
    header[size++] = (frame->final ? FIN_BIT : 0) | frame->opcode;
    header[size++] = (frame->masked ? MASK_BIT : 0) | short_length;
    for (size_t i = length_bytes(short_length); i-- > 0;)
        header[size++] = frame->length >> 8 * i;
    if (!frame->masked)
        return size;
    memcpy(header + size, frame->mask, WS_MASK_SIZE);
    return size + WS_MASK_SIZE;
}

void ws_copy_masked(void *to, const void *from, size_t size, const uint8_t mask[WS_MASK_SIZE],
                    uint64_t offset)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[i] ^ mask[(offset + i) % WS_MASK_SIZE];
}

bool ws_may_send_code(int code)
{
    return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
           (code >= 3000 && code <= 4999);
}

static bool header_is_whole(const uint8_t *header, size_t size)
{
    return size >= 2 && size == 2 + length_bytes(header[1] & LENGTH_BITS) +
                                    (header[1] & MASK_BIT ? WS_MASK_SIZE : 0);
}

/* False if the header is malformed in itself. */
static bool parse_header(const uint8_t *header, struct ws_frame *frame)
{
    unsigned short_length = header[1] & LENGTH_BITS;
    size_t extra = length_bytes(short_length);
    *frame = (struct ws_frame){.opcode = header[0] & OPCODE_BITS,
                               .final = header[0] & FIN_BIT,
                               .masked = header[1] & MASK_BIT,
                               .length = extra ? 0 : short_length};
    for (size_t i = 0; i < extra; i++)
        frame->length = frame->length << 8 | header[2 + i];
    if (frame->masked)
        memcpy(frame->mask, header + 2 + extra, WS_MASK_SIZE);

    if (header[0] & RESERVED_BITS || frame->length > INT64_MAX ||
        short_length != short_length_of(frame->length))
        return false;
    if (frame->opcode < WS_CLOSE)
        return frame->opcode <= WS_BINARY;
    return frame->opcode <= WS_PONG && frame->final && frame->length <= WS_CONTROL_MAX;
}

/* This and the next two return a fault, or 0. */
static int begin_frame(struct ws_decoder *decoder)
{
    struct ws_frame *frame = &decoder->frame;
    if (!parse_header(decoder->header, frame) || frame->masked != decoder->from_client)
        return WEFT_WS_PROTOCOL_ERROR;
    decoder->header_size = 0;
    decoder->received = 0;
    decoder->in_payload = true;
    if (frame->opcode >= WS_CLOSE)
        return 0;

    bool in_message = decoder->message_type != WS_CONTINUATION;
    if (in_message != (frame->opcode == WS_CONTINUATION))
        return WEFT_WS_PROTOCOL_ERROR;
    if (!in_message) {
        decoder->message_type = frame->opcode;
        decoder->message.end = 0;
    }
    return frame->length > decoder->max_message - decoder->message.end ? WEFT_WS_TOO_BIG : 0;
}

static int take_payload(struct ws_decoder *decoder, const char *data, size_t size)
{
    uint64_t offset = decoder->received;
    decoder->received += size;
    if (decoder->frame.opcode >= WS_CLOSE) {
        ws_copy_masked(decoder->control + offset, data, size, decoder->frame.mask, offset);
        return 0;
    }
    /* Memory follows the bytes that came, never the length that was promised. */
    char *part = bytes_make_room(&decoder->message, size + 1);
    if (!part)
        return errno_get() == ENOBUFS ? WEFT_WS_TRY_AGAIN_LATER : WEFT_WS_INTERNAL_ERROR;
    ws_copy_masked(part, data, size, decoder->frame.mask, offset);
    decoder->message.end += size;
    part[size] = '\0';
    if (decoder->message_type == WS_TEXT && !utf8_continue(&decoder->utf8, part, size))
        return WEFT_WS_BAD_TEXT;
    return 0;
}

static int parse_close(struct ws_event *event)
{
    event->code = WEFT_WS_NO_CODE;
    if (event->size == 0)
        return 0;
    if (event->size == 1)
        return WEFT_WS_PROTOCOL_ERROR;
    event->code = (uint8_t)event->data[0] << 8 | (uint8_t)event->data[1];
    event->data += 2;
    event->size -= 2;
    if (!ws_may_send_code(event->code))
        return WEFT_WS_PROTOCOL_ERROR;
    return utf8_is_whole(event->data, event->size) ? 0 : WEFT_WS_BAD_TEXT;
}

static void end_frame(struct ws_decoder *decoder, struct ws_event *event)
{
    const struct ws_frame *frame = &decoder->frame;
    decoder->in_payload = false;
    if (frame->opcode >= WS_CLOSE) {
        decoder->control[frame->length] = '\0';
        *event = (struct ws_event){
            .opcode = frame->opcode, .data = decoder->control, .size = frame->length};
        if (frame->opcode == WS_CLOSE)
            event->fault = parse_close(event);
    } else if (frame->final) {
        *event = (struct ws_event){.opcode = decoder->message_type,
                                   .data = decoder->message.end ? decoder->message.data : "",
                                   .size = decoder->message.end,
                                   .fault = decoder->utf8.missing ? WEFT_WS_BAD_TEXT : 0};
        decoder->message_type = WS_CONTINUATION;
    }
}

size_t ws_decode(struct ws_decoder *decoder, const char *data, size_t size, struct ws_event *event)
{
    *event = (struct ws_event){0};
    size_t eaten = 0;
    while (eaten < size && !event->opcode && !event->fault) {
        if (decoder->in_payload) {
            uint64_t missing = decoder->frame.length - decoder->received;
            size_t part = missing < size - eaten ? missing : size - eaten;
            event->fault = take_payload(decoder, data + eaten, part);
            eaten += part;
        } else {
            decoder->header[decoder->header_size++] = data[eaten++];
            if (header_is_whole(decoder->header, decoder->header_size))
                event->fault = begin_frame(decoder);
        }
        if (!event->fault && decoder->in_payload && decoder->received == decoder->frame.length)
            end_frame(decoder, event);
    }
    return eaten;
}

size_t ws_skip(struct ws_decoder *decoder, const char *data, size_t size)
{
    uint64_t *missing = &decoder->frame.length;
    size_t eaten = 0;
    while (eaten < size && !decoder->in_payload) {
        decoder->header[decoder->header_size++] = data[eaten++];
        decoder->in_payload = header_is_whole(decoder->header, decoder->header_size);
        if (decoder->in_payload) {
            parse_header(decoder->header, &decoder->frame);
            decoder->header_size = 0;
        }
    }
    size_t part = *missing < size - eaten ? *missing : size - eaten;
    *missing -= part;
    decoder->in_payload = *missing > 0;
    return eaten + part;
}

void ws_decoder_rest(struct ws_decoder *decoder)
{
    if (decoder->message_type == WS_CONTINUATION)
        ws_decoder_free(decoder);
}

void ws_decoder_free(struct ws_decoder *decoder)
{
    bytes_release(&decoder->message);
}
