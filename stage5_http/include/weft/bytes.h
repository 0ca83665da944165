/* A growable queue of bytes: put values at its end, and get them from its front.
 *
 * A call that fails changes nothing. A put fails with ENOMEM, or EMSGSIZE if the buffer would pass
 * WEFT_BYTES_MAX. A get fails with ENODATA if the value is not all there. One fiber or thread at a
 * time may use a buffer. Only weft_bytes_send and weft_bytes_receive need a fiber.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <weft/io.h>

WEFT_API_BEGIN

#define WEFT_BYTES_MAX (1 << 30)
#define WEFT_BYTES_VECTOR_MAX 64 /* buffers in one send or receive */

typedef struct weft_bytes weft_bytes;

enum weft_byte_order { WEFT_BIG_ENDIAN, WEFT_LITTLE_ENDIAN };

/* Makes an empty buffer. Errors: ENOMEM. */
weft_bytes *weft_bytes_create(void);

/* NULL is ignored. */
void weft_bytes_destroy(weft_bytes *bytes);

/* The unread bytes and their count. The pointer is never NULL. It lasts until the next call that
 * adds to the buffer or clears it. */
const void *weft_bytes_data(const weft_bytes *bytes);
size_t weft_bytes_size(const weft_bytes *bytes);

/* Empties the buffer, and gives back its memory if that is over 1 MiB. */
void weft_bytes_clear(weft_bytes *bytes);

/* Bytes as they are. `data` must not point into the buffer itself. */
int weft_bytes_put(weft_bytes *bytes, const void *data, size_t size);
int weft_bytes_get(weft_bytes *bytes, void *data, size_t size);
int weft_bytes_skip(weft_bytes *bytes, size_t size);

/* Integers of `width` bytes, from 1 to 8; signed ones in two's complement.
 * Errors: EINVAL (another width), ERANGE (the value does not fit). */
int weft_bytes_put_uint(weft_bytes *bytes, uint64_t value, int width, enum weft_byte_order order);
int weft_bytes_get_uint(weft_bytes *bytes, uint64_t *value, int width, enum weft_byte_order order);
int weft_bytes_put_int(weft_bytes *bytes, int64_t value, int width, enum weft_byte_order order);
int weft_bytes_get_int(weft_bytes *bytes, int64_t *value, int width, enum weft_byte_order order);

/* Integers that take fewer bytes when they are small: a varint is unsigned, and zigzag is its
 * signed form. They are the uint64 and sint64 of Protocol Buffers. A get fails with EBADMSG for
 * more than 64 bits. */
int weft_bytes_put_varint(weft_bytes *bytes, uint64_t value);
int weft_bytes_get_varint(weft_bytes *bytes, uint64_t *value);
int weft_bytes_put_zigzag(weft_bytes *bytes, int64_t value);
int weft_bytes_get_zigzag(weft_bytes *bytes, int64_t *value);

/* IEEE 754, in four and eight bytes. */
int weft_bytes_put_float(weft_bytes *bytes, float value, enum weft_byte_order order);
int weft_bytes_get_float(weft_bytes *bytes, float *value, enum weft_byte_order order);
int weft_bytes_put_double(weft_bytes *bytes, double value, enum weft_byte_order order);
int weft_bytes_get_double(weft_bytes *bytes, double *value, enum weft_byte_order order);

/* A varint length, then that many bytes of any value. The get does not copy: `*text` has no NUL
 * after it, and lasts as weft_bytes_data does. */
int weft_bytes_put_string(weft_bytes *bytes, const char *text, size_t size);
int weft_bytes_get_string(weft_bytes *bytes, const char **text, size_t *size);

/* For filling the buffer in place. Reserve returns room for `size` bytes at the end, or fails as a
 * put does. Commit adds the first `size` bytes of that room. */
void *weft_bytes_reserve(weft_bytes *bytes, size_t size);
void weft_bytes_commit(weft_bytes *bytes, size_t size);

/* Sends `count` different buffers to a socket, in order, and waits until all are empty. After a
 * failure they hold what was not sent.
 * Errors: EINVAL (the count), those of weft_sendmsg. */
int weft_bytes_send(weft_io io, weft_bytes *const *buffers, int count);

/* Reads once from a socket into `count` different buffers: each gets `sizes[i]` more bytes before
 * the next gets any. Returns how many came, or 0 at the end of the stream.
 * Errors: EINVAL (the count), those of a put and of weft_recvmsg. */
ssize_t weft_bytes_receive(weft_io io, weft_bytes *const *buffers, const size_t *sizes, int count);

/* Writes the unread bytes to a file, with a checksum. Whatever fails, the file holds either the old
 * contents or the new. It keeps its permissions. On a fiber the offload pool does the work.
 * Errors: EINVAL (not a regular file), those of open, write, fsync, rename and weft_offload. */
int weft_bytes_save(const weft_bytes *bytes, const char *path);

/* Makes a buffer from a saved file. Errors: EINVAL (not a saved buffer), ENOTSUP (another version),
 * EBADMSG (cut or damaged), ENOMEM, those of open, read and weft_offload. */
weft_bytes *weft_bytes_load(const char *path);

WEFT_API_END
