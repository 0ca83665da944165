#include "toy_transport.h"

#include <harness.h>
#include <stdint.h>

/* A record is a length of two bytes, and then its content with every bit inverted. */
enum { HEADER = 2, CONTENT_MAX = 16384, END_MARK = 0xFFFF };
static const char server_name[] = "127.0.0.1";

atomic_int toy_handshakes, toy_sessions;

struct toy {
    weft_io io;
    size_t in_size, in_taken; /* `in_taken` counts the content of the first record */
    size_t out_size, out_sent;
    uint8_t in[2 * (HEADER + CONTENT_MAX)], out[HEADER + CONTENT_MAX];
};

static int fail_with(int error)
{
    errno = error;
    return -1;
}

static int shake_hands(weft_io io, const char *host)
{
    char got[sizeof server_name];
    if (host && weft_write(io, "?", 1) < 0)
        return -1;
    for (size_t i = 0; i < (host ? sizeof got : 1); i++) {
        ssize_t size = weft_recvfrom(io, got + i, 1, 0, NULL, NULL);
        if (size <= 0)
            return size < 0 ? -1 : fail_with(ENODATA);
    }
    if (host)
        return strncmp(got, host, sizeof got) == 0 ? 0 : fail_with(EKEYREJECTED);
    return got[0] == '?' ? (int)weft_write(io, server_name, sizeof server_name) : fail_with(EPROTO);
}

static void *toy_open(void *arg, weft_io io, const char *host)
{
    (void)arg;
    if (shake_hands(io, host) < 0)
        return NULL;
    struct toy *toy = calloc(1, sizeof *toy);
    toy->io = io;
    toy_handshakes += host != NULL;
    toy_sessions++;
    return toy;
}

static void invert(uint8_t *to, const uint8_t *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = ~from[i];
}

static ssize_t toy_read(void *session, void *buffer, size_t size)
{
    struct toy *toy = session;
    for (;;) {
        size_t length = toy->in_size < HEADER ? 0 : toy->in[0] << 8 | toy->in[1];
        if (length == END_MARK)
            return 0;
        if (toy->in_size < HEADER + length) {
            ssize_t got = weft_recvfrom(toy->io, toy->in + toy->in_size,
                                        sizeof toy->in - toy->in_size, MSG_DONTWAIT, NULL, NULL);
            if (got <= 0)
                return got < 0 ? -1 : fail_with(ENODATA);
            toy->in_size += got;
        } else if (toy->in_taken == length) {
            toy->in_size -= HEADER + length;
            memmove(toy->in, toy->in + HEADER + length, toy->in_size);
            toy->in_taken = 0;
        } else {
            size = size < length - toy->in_taken ? size : length - toy->in_taken;
            invert(buffer, toy->in + HEADER + toy->in_taken, size);
            toy->in_taken += size;
            return (ssize_t)size;
        }
    }
}

static void begin_record(struct toy *toy, unsigned header, size_t size)
{
    toy->out[0] = header >> 8;
    toy->out[1] = header & 0xFF;
    toy->out_size = HEADER + size;
    toy->out_sent = 0;
}

static int send_record(struct toy *toy)
{
    while (toy->out_sent < toy->out_size) {
        ssize_t sent = weft_sendto(toy->io, toy->out + toy->out_sent, toy->out_size - toy->out_sent,
                                   MSG_DONTWAIT, NULL, 0);
        if (sent < 0)
            return -1;
        toy->out_sent += sent;
    }
    toy->out_size = 0;
    return 0;
}

static ssize_t toy_write(void *session, const void *data, size_t size)
{
    struct toy *toy = session;
    if (toy->out_size == 0) {
        size = size < CONTENT_MAX ? size : CONTENT_MAX;
        begin_record(toy, size, size);
        invert(toy->out + HEADER, data, size);
    } else {
        if (size < toy->out_size - HEADER || (toy->out[HEADER] ^ *(const uint8_t *)data) != 0xFF)
            ck_abort_msg("a write that follows EAGAIN must begin with the same bytes");
        size = toy->out_size - HEADER;
    }
    return send_record(toy) < 0 ? -1 : (ssize_t)size;
}

static int toy_finish(void *session)
{
    struct toy *toy = session;
    if (toy->out_size == 0)
        begin_record(toy, END_MARK, 0);
    return send_record(toy);
}

static void toy_close(void *session)
{
    toy_sessions--;
    free(session);
}

const struct weft_transport toy_transport = {toy_open,   toy_read,  toy_write,
                                             toy_finish, toy_close, NULL};

void toy_send_ticket(weft_io io)
{
    ck_assert_int_eq(weft_write(io, "\0\0", HEADER), HEADER);
}
