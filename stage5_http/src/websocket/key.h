/* The handshake's key and the answer to it (RFC 6455 4). They prove only that the server speaks
 * WebSocket, so SHA-1's weakness does not matter here. No I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { WS_NONCE_SIZE = 16, WS_KEY_LENGTH = 24, WS_ANSWER_LENGTH = 28 };

void ws_make_key(const uint8_t nonce[WS_NONCE_SIZE], char key[WS_KEY_LENGTH + 1]);

/* Whether `text` is 16 bytes in base64. */
bool ws_is_key(const char *text);

/* `key` must pass ws_is_key. */
void ws_answer_key(const char *key, char answer[WS_ANSWER_LENGTH + 1]);
