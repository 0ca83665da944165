/* TCP keeps the order of bytes but not the borders between writes. A read may bring part of a
 * frame, or several, so bytes gather in a buffer and frames are cut from its front. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <weft/framing.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>

enum { FIRST_CAPACITY = 256 };

struct weft_framer {
    enum weft_framing_kind kind;
    size_t limit;
    size_t head, tail; /* how many bytes go before and after a frame's data */
    char delimiter[WEFT_DELIMITER_MAX];

    unsigned char *buffer;
    size_t capacity;
    size_t start, end; /* the bytes that are pending */
    size_t searched;   /* no delimiter begins in this many of them */
};

/* Returns false if the options make no sense. */
static bool configure(weft_framer *framer, const struct weft_framing *framing)
{
    framer->kind = framing->kind;
    framer->limit = framing->size ? framing->size : WEFT_FRAME_LENGTH_MAX;
    if (framing->kind == WEFT_FRAMING_LENGTH) {
        framer->head = 2;
        return framer->limit <= WEFT_FRAME_LENGTH_MAX;
    }
    if (framer->limit > WEFT_FRAME_MAX)
        return false;
    if (framing->kind != WEFT_FRAMING_DELIMITER)
        return framing->kind == WEFT_FRAMING_FIXED && framing->size > 0;

    const char *delimiter = framing->delimiter ? framing->delimiter : "\n";
    bool sized = framing->delimiter && framing->delimiter_size;
    framer->tail = sized ? framing->delimiter_size : strlen(delimiter);
    if (framer->tail == 0 || framer->tail > WEFT_DELIMITER_MAX)
        return false;
    memcpy(framer->delimiter, delimiter, framer->tail);
    return true;
}

weft_framer *weft_framer_create_sized(const struct weft_framing *given, size_t given_size)
{
    struct weft_framing framing;
    if (sized_read(&framing, sizeof framing, given, given_size) < 0)
        return NULL;
    weft_framer settings = {0};
    if (!configure(&settings, &framing)) {
        errno = EINVAL;
        return NULL;
    }
    weft_framer *framer = malloc(sizeof *framer);
    if (framer)
        *framer = settings;
    return framer;
}

void weft_framer_destroy(weft_framer *framer)
{
    if (framer)
        free(framer->buffer);
    free(framer);
}

size_t weft_framer_pending(const weft_framer *framer)
{
    return framer->end - framer->start;
}

/* Returns 0 or an errno value. */
static int grow(weft_framer *framer)
{
    size_t most = framer->head + framer->limit + framer->tail;
    if (framer->capacity >= most)
        return ENOBUFS;
    size_t capacity = 2 * framer->capacity < most ? 2 * framer->capacity : most;
    if (capacity < FIRST_CAPACITY)
        capacity = FIRST_CAPACITY;
    unsigned char *buffer = realloc(framer->buffer, capacity);
    if (!buffer)
        return ENOMEM;
    framer->buffer = buffer;
    framer->capacity = capacity;
    return 0;
}

void *weft_framer_space(weft_framer *framer, size_t *size)
{
    if (framer->start > 0) {
        framer->end -= framer->start;
        memmove(framer->buffer, framer->buffer + framer->start, framer->end);
        framer->start = 0;
    }
    /* It grows for bytes that have come, never for a length that the peer only claims. */
    if (framer->end == framer->capacity && errno_result(grow(framer)) < 0)
        return NULL;
    *size = framer->capacity - framer->end;
    return framer->buffer + framer->end;
}

void weft_framer_filled(weft_framer *framer, size_t size)
{
    if (size > framer->capacity - framer->end)
        panic("weft_framer_filled was given more than weft_framer_space offered");
    framer->end += size;
}

/* Where the delimiter begins or, if it has not all come, the first place where it still could. It
 * goes on from there next time, so a frame that comes byte by byte is searched only once. */
static size_t find_delimiter(weft_framer *framer)
{
    const unsigned char *bytes = framer->buffer + framer->start;
    size_t pending = weft_framer_pending(framer);
    const unsigned char *found = memmem(bytes + framer->searched, pending - framer->searched,
                                        framer->delimiter, framer->tail);
    if (found)
        framer->searched = found - bytes;
    else if (pending >= framer->tail)
        framer->searched = pending - framer->tail + 1;
    return framer->searched;
}

int weft_framer_next(weft_framer *framer, struct weft_frame *frame)
{
    size_t pending = weft_framer_pending(framer);
    if (pending == 0 || pending < framer->head)
        return 0;
    const unsigned char *bytes = framer->buffer + framer->start;
    size_t size = framer->limit;
    if (framer->kind == WEFT_FRAMING_LENGTH)
        size = (size_t)bytes[0] << 8 | bytes[1];
    else if (framer->kind == WEFT_FRAMING_DELIMITER)
        size = find_delimiter(framer);

    if (size > framer->limit)
        return errno_result(EMSGSIZE);
    size_t whole = framer->head + size + framer->tail;
    if (pending < whole)
        return 0;
    *frame = (struct weft_frame){bytes + framer->head, size};
    framer->start += whole;
    framer->searched = 0;
    return 1;
}

int weft_framer_read(weft_framer *framer, weft_io io, struct weft_frame *frame)
{
    int found;
    while ((found = weft_framer_next(framer, frame)) == 0) {
        size_t room;
        void *space = weft_framer_space(framer, &room);
        ssize_t got = space ? weft_read(io, space, room) : -1;
        if (got < 0)
            return -1;
        if (got == 0)
            return errno_result(weft_framer_pending(framer) > 0 ? EPROTO : 0);
        weft_framer_filled(framer, got);
    }
    return found;
}

int weft_framer_write(const weft_framer *framer, weft_io io, const void *data, size_t size)
{
    if (size > framer->limit || (framer->kind == WEFT_FRAMING_FIXED && size != framer->limit))
        return errno_result(EMSGSIZE);

    /* One write, because a length sent by itself would be a packet by itself. */
    size_t whole = framer->head + size + framer->tail;
    unsigned char *bytes = malloc(whole);
    if (!bytes)
        return -1;
    memcpy(bytes, (unsigned char[]){size >> 8, size & 0xff}, framer->head);
    if (size > 0)
        memcpy(bytes + framer->head, data, size);
    memcpy(bytes + framer->head + size, framer->delimiter, framer->tail);

    int result;
    if (framer->tail && memmem(bytes, whole, framer->delimiter, framer->tail) != bytes + size)
        result = errno_result(EINVAL);
    else
        result = weft_write(io, bytes, whole) < 0 ? -1 : 0;
    free(bytes);
    return result;
}
