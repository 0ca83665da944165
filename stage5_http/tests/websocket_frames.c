#include "../src/websocket/frame.h"
#include "../src/websocket/key.h"

#include <harness.h>

/* Writes down the events of frames that come in two parts. */
static void transcribe(const char *data, size_t size, size_t split, bool from_client, char *out)
{
    struct ws_decoder decoder = {.from_client = from_client, .max_message = 8};
    struct ws_event event = {0};
    *out = '\0';
    for (size_t at = 0; at < size && !event.fault;) {
        at += ws_decode(&decoder, data + at, (at < split ? split : size) - at, &event);
        if (event.fault)
            out += sprintf(out, "fault %d", event.fault);
        else if (event.opcode)
            out += sprintf(out, "%d:%s;", event.code ?: (int)event.opcode, event.data);
    }
    ws_decoder_free(&decoder);
}

#define FRAMES(bytes) bytes, sizeof(bytes) - 1

TEST(websocket_frames_decode_alike_at_every_split)
{
    static const struct {
        const char *data;
        size_t size;
        bool from_client;
        const char *events;
    } cases[] = {
        {FRAMES("\x81\x02hi\x82\x00"), false, "1:hi;2:;"},
        {FRAMES("\x81\x82\x01\x02\x03\x04ik"), true, "1:hi;"},
        {FRAMES("\x01\x01\xC3\x89\x01p\x00\x00\x80\x01\xA9"), false, "9:p;1:\xC3\xA9;"},
        {FRAMES("\x88\x04\x03\xE9no"), false, "1001:no;"},
        {FRAMES("\x88\x00"), false, "1005:;"},
        {FRAMES("\x81\x02hi"), true, "fault 1002"},
        {FRAMES("\x81\x80mask"), false, "fault 1002"},
        {FRAMES("\xC1\x00"), false, "fault 1002"},
        {FRAMES("\x83\x00"), false, "fault 1002"},
        {FRAMES("\x8B\x00"), false, "fault 1002"},
        {FRAMES("\x09\x00"), false, "fault 1002"},
        {FRAMES("\x89\x7E\x00\x7E"), false, "fault 1002"},
        {FRAMES("\x80\x00"), false, "fault 1002"},
        {FRAMES("\x01\x00\x81\x00"), false, "fault 1002"},
        {FRAMES("\x82\x7E\x00\x01x"), false, "fault 1002"},
        {FRAMES("\x82\x7F\x80\0\0\0\0\0\0\0"), false, "fault 1002"},
        {FRAMES("\x88\x01\x03"), false, "fault 1002"},
        {FRAMES("\x88\x02\x03\xED"), false, "fault 1002"},
        {FRAMES("\x88\x03\x03\xE8\xFF"), false, "fault 1007"},
        {FRAMES("\x81\x01\xC3"), false, "fault 1007"},
        {FRAMES("\x01\x05\xED\xA0"), false, "fault 1007"},
        {FRAMES("\x02\x04wxyz\x80\x04wxyz"), false, "2:wxyzwxyz;"},
        {FRAMES("\x02\x04wxyz\x80\x05"), false, "fault 1009"},
        {FRAMES("\x82\x7F\x7F\0\0\0\0\0\0\0"), false, "fault 1009"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        for (size_t split = 0; split < cases[i].size; split++) {
            char events[64];
            transcribe(cases[i].data, cases[i].size, split, cases[i].from_client, events);
            ck_assert_msg(!strcmp(events, cases[i].events), "case %d at %zu: %s", i, split, events);
        }
    }
}

TEST(websocket_text_is_checked_at_the_edges_of_utf8)
{
    const char *good[] = {"\x7F",         "\xC2\x80",         "\xE0\xA0\x80",    "\xED\x9F\xBF",
                          "\xEE\x80\x80", "\xF0\x90\x80\x80", "\xF4\x8F\xBF\xBF"};
    const char *bad[] = {"\x80",     "\xC1\xBF",         "\xE0\x9F\xBF",     "\xED\xA0\x80",
                         "\xE1\x80", "\xF0\x8F\xBF\xBF", "\xF4\x90\x80\x80", "\xF5\x80\x80\x80"};
    for (int i = 0; i < COUNT(good); i++)
        ck_assert(utf8_is_whole(good[i], strlen(good[i])));
    for (int i = 0; i < COUNT(bad); i++)
        ck_assert(!utf8_is_whole(bad[i], strlen(bad[i])));
}

TEST(websocket_key_gets_the_answer_in_the_standard)
{
    char key[WS_KEY_LENGTH + 1], answer[WS_ANSWER_LENGTH + 1];
    ws_make_key((const uint8_t *)"the sample nonce", key);
    ck_assert(ws_is_key(key));
    ck_assert(!ws_is_key(key + 1));
    ws_answer_key(key, answer);
    ck_assert_str_eq(answer, "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
}
