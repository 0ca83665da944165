#include "key.h"

#include <endian.h>
#include <string.h>

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void base64_encode(const uint8_t *data, size_t size, char *out)
{
    for (size_t at = 0; at < size; at += 3) {
        size_t left = size - at;
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < left ? data[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *out++ = i <= left ? base64_digits[group >> (18 - 6 * i) & 63] : '=';
    }
    *out = '\0';
}

static uint32_t rotate_left(uint32_t word, int bits)
{
    return word << bits | word >> (32 - bits);
}

/* One step of SHA-1, with the letters of FIPS 180-4 6.1.2. */
static void sha1_block(uint32_t hash[5], const uint8_t block[64])
{
    uint32_t w[80];
    memcpy(w, block, 64);
    for (int t = 0; t < 80; t++)
        w[t] = t < 16 ? be32toh(w[t]) : rotate_left(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1);

    uint32_t a = hash[0], b = hash[1], c = hash[2], d = hash[3], e = hash[4];
    for (int t = 0; t < 80; t++) {
        uint32_t mixed = t < 20   ? ((b & c) ^ (~b & d)) + 0x5A827999
                         : t < 40 ? (b ^ c ^ d) + 0x6ED9EBA1
                         : t < 60 ? ((b & c) ^ (b & d) ^ (c & d)) + 0x8F1BBCDC
                                  : (b ^ c ^ d) + 0xCA62C1D6;
        uint32_t next = rotate_left(a, 5) + mixed + e + w[t];
        e = d;
        d = c;
        c = rotate_left(b, 30);
        b = a;
        a = next;
    }
    hash[0] += a;
    hash[1] += b;
    hash[2] += c;
    hash[3] += d;
    hash[4] += e;
}

void ws_make_key(const uint8_t nonce[WS_NONCE_SIZE], char key[WS_KEY_LENGTH + 1])
{
    base64_encode(nonce, WS_NONCE_SIZE, key);
}

bool ws_is_key(const char *text)
{
    size_t digits = strspn(text, base64_digits);
    return digits == WS_KEY_LENGTH - 2 && strcmp(text + digits, "==") == 0;
}

void ws_answer_key(const char *key, char answer[WS_ANSWER_LENGTH + 1])
{
    static const char suffix[] = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    enum { LENGTH = WS_KEY_LENGTH + sizeof suffix - 1 };

    /* The text always has 60 bytes. SHA-1 pads it to two blocks: a one bit, zeros, its length. */
    uint8_t padded[128] = {0};
    memcpy(padded, key, WS_KEY_LENGTH);
    memcpy(padded + WS_KEY_LENGTH, suffix, sizeof suffix);
    padded[LENGTH] = 0x80;
    uint64_t bits = htobe64(8 * LENGTH);
    memcpy(padded + sizeof padded - sizeof bits, &bits, sizeof bits);

    uint32_t hash[5] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
    sha1_block(hash, padded);
    sha1_block(hash, padded + 64);
    for (int i = 0; i < 5; i++)
        hash[i] = htobe32(hash[i]);
    base64_encode((const uint8_t *)hash, sizeof hash, answer);
}
