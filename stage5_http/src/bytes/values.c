/* Numbers and strings as bytes. Shifts do the work, so the machine's own order never matters. */
#include "../base/buffer.h"

#include <string.h>
#include <weft/internal/errors.h>

enum { VARINT_MAX = 10 }; /* bytes: 64 bits, seven at a time */

/* How far byte `index` of a number is from its low end, in bits. */
static int shift_of(int index, int width, enum weft_byte_order order)
{
    return 8 * (order == WEFT_LITTLE_ENDIAN ? index : width - 1 - index);
}

int weft_bytes_put_uint(weft_bytes *bytes, uint64_t value, int width, enum weft_byte_order order)
{
    if (width < 1 || width > 8)
        return errno_result(EINVAL);
    if (width < 8 && value >> (8 * width) != 0)
        return errno_result(ERANGE);
    unsigned char code[8];
    for (int i = 0; i < width; i++)
        code[i] = value >> shift_of(i, width, order);
    return weft_bytes_put(bytes, code, width);
}

int weft_bytes_get_uint(weft_bytes *bytes, uint64_t *value, int width, enum weft_byte_order order)
{
    if (width < 1 || width > 8)
        return errno_result(EINVAL);
    const unsigned char *code = weft_bytes_data(bytes);
    if (weft_bytes_skip(bytes, width) < 0)
        return -1;
    *value = 0;
    for (int i = 0; i < width; i++)
        *value |= (uint64_t)code[i] << shift_of(i, width, order);
    return 0;
}

/* Copies the top bit of a number of `width` bytes into all the bits above it. */
static int64_t extend_sign(uint64_t bits, int width)
{
    uint64_t sign = UINT64_C(1) << (8 * width - 1);
    return (int64_t)((bits ^ sign) - sign);
}

int weft_bytes_put_int(weft_bytes *bytes, int64_t value, int width, enum weft_byte_order order)
{
    if (width < 1 || width > 8)
        return errno_result(EINVAL);
    uint64_t bits = (uint64_t)value & (UINT64_MAX >> (64 - 8 * width));
    if (extend_sign(bits, width) != value)
        return errno_result(ERANGE);
    return weft_bytes_put_uint(bytes, bits, width, order);
}

int weft_bytes_get_int(weft_bytes *bytes, int64_t *value, int width, enum weft_byte_order order)
{
    uint64_t bits = 0;
    if (weft_bytes_get_uint(bytes, &bits, width, order) < 0)
        return -1;
    *value = extend_sign(bits, width);
    return 0;
}

/* Seven bits to a byte, the lowest first. A byte's top bit says that another follows. */
static size_t encode_varint(unsigned char code[VARINT_MAX], uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        code[size++] = value | 0x80;
    code[size++] = value;
    return size;
}

int weft_bytes_put_varint(weft_bytes *bytes, uint64_t value)
{
    unsigned char code[VARINT_MAX];
    return weft_bytes_put(bytes, code, encode_varint(code, value));
}

int weft_bytes_get_varint(weft_bytes *bytes, uint64_t *value)
{
    const unsigned char *code = weft_bytes_data(bytes);
    uint64_t sum = 0;
    for (size_t i = 0; i < weft_bytes_size(bytes); i++) {
        if (i == VARINT_MAX - 1 && code[i] > 1) /* only the 64th bit is left */
            return errno_result(EBADMSG);
        sum |= (uint64_t)(code[i] & 0x7f) << (7 * i);
        if (code[i] < 0x80) {
            *value = sum;
            return weft_bytes_skip(bytes, i + 1);
        }
    }
    return errno_result(ENODATA);
}

/* Zigzag numbers 0, -1, 1, -2 as 0, 1, 2, 3, so that a small negative number is short too. */
int weft_bytes_put_zigzag(weft_bytes *bytes, int64_t value)
{
    uint64_t doubled = (uint64_t)value << 1;
    return weft_bytes_put_varint(bytes, value < 0 ? ~doubled : doubled);
}

int weft_bytes_get_zigzag(weft_bytes *bytes, int64_t *value)
{
    uint64_t bits = 0;
    if (weft_bytes_get_varint(bytes, &bits) < 0)
        return -1;
    *value = (int64_t)(bits & 1 ? ~(bits >> 1) : bits >> 1);
    return 0;
}

int weft_bytes_put_float(weft_bytes *bytes, float value, enum weft_byte_order order)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return weft_bytes_put_uint(bytes, bits, sizeof bits, order);
}

int weft_bytes_get_float(weft_bytes *bytes, float *value, enum weft_byte_order order)
{
    uint64_t bits = 0;
    if (weft_bytes_get_uint(bytes, &bits, sizeof *value, order) < 0)
        return -1;
    memcpy(value, &(uint32_t){bits}, sizeof *value);
    return 0;
}

int weft_bytes_put_double(weft_bytes *bytes, double value, enum weft_byte_order order)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return weft_bytes_put_uint(bytes, bits, sizeof bits, order);
}

int weft_bytes_get_double(weft_bytes *bytes, double *value, enum weft_byte_order order)
{
    uint64_t bits = 0;
    if (weft_bytes_get_uint(bytes, &bits, sizeof bits, order) < 0)
        return -1;
    memcpy(value, &bits, sizeof bits);
    return 0;
}

int weft_bytes_put_string(weft_bytes *bytes, const char *text, size_t size)
{
    if (size > WEFT_BYTES_MAX)
        return errno_result(EMSGSIZE);
    unsigned char length[VARINT_MAX];
    size_t length_size = encode_varint(length, size);
    if (!weft_bytes_reserve(bytes, length_size + size)) /* both parts or neither */
        return -1;
    weft_bytes_put(bytes, length, length_size);
    return weft_bytes_put(bytes, text, size);
}

int weft_bytes_get_string(weft_bytes *bytes, const char **text, size_t *size)
{
    weft_bytes rest = *bytes; /* read from a copy, so that a failure takes nothing */
    uint64_t length = 0;
    if (weft_bytes_get_varint(&rest, &length) < 0)
        return -1;
    if (length > weft_bytes_size(&rest))
        return errno_result(ENODATA);
    *text = weft_bytes_data(&rest);
    *size = length;
    bytes->start = rest.start + length;
    return 0;
}
