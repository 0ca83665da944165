/* Frames must decode to the same events whether they come at once or a few bytes at a time. */
#include "../../src/websocket/frame.h"

#include <stdlib.h>

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * 1099511628211U;
}

static uint64_t digest(bool from_client, const char *data, size_t size, size_t step)
{
    struct ws_decoder decoder = {.from_client = from_client, .max_message = 1000};
    struct ws_event event = {0};
    uint64_t hash = 1;
    for (size_t at = 0; at < size && !event.fault;) {
        ws_decoder_rest(&decoder);
        at += ws_decode(&decoder, data + at, size - at < step ? size - at : step, &event);
        if (!event.opcode || event.fault)
            continue;
        if (event.size > decoder.max_message || event.data[event.size] != '\0' ||
            (event.opcode == WS_TEXT && !utf8_is_whole(event.data, event.size)))
            abort();
        hash = mix(mix(mix(hash, at), event.opcode), event.code);
        for (size_t i = 0; i < event.size; i++)
            hash = mix(hash, (uint8_t)event.data[i]);
    }
    ws_decoder_free(&decoder);
    return mix(hash, event.fault);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    for (int from_client = 0; from_client < 2; from_client++) {
        uint64_t whole = digest(from_client, bytes, size, size);
        if (digest(from_client, bytes, size, 1) != whole ||
            digest(from_client, bytes, size, 7) != whole)
            abort();
    }
    return 0;
}
