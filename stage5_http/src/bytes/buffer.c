/* The public calls of the byte buffer, and moving it through sockets. */
#include "../base/buffer.h"

#include <string.h>
#include <weft/internal/errors.h>

enum { KEPT_CAPACITY = 1 << 20 };

weft_bytes *weft_bytes_create(void)
{
    return calloc(1, sizeof(weft_bytes));
}

void weft_bytes_destroy(weft_bytes *bytes)
{
    if (bytes)
        bytes_release(bytes);
    free(bytes);
}

const void *weft_bytes_data(const weft_bytes *bytes)
{
    return bytes->data ? bytes->data + bytes->start : "";
}

size_t weft_bytes_size(const weft_bytes *bytes)
{
    return bytes->end - bytes->start;
}

void weft_bytes_clear(weft_bytes *bytes)
{
    if (bytes->capacity > KEPT_CAPACITY)
        bytes_release(bytes);
    bytes->start = bytes->end = 0;
}

void *weft_bytes_reserve(weft_bytes *bytes, size_t size)
{
    if (size > WEFT_BYTES_MAX - weft_bytes_size(bytes)) {
        errno_set(EMSGSIZE);
        return NULL;
    }
    return bytes_make_room(bytes, size);
}

void weft_bytes_commit(weft_bytes *bytes, size_t size)
{
    if (size > bytes->capacity - bytes->end)
        panic("weft_bytes_commit of more than was reserved");
    bytes->end += size;
}

int weft_bytes_put(weft_bytes *bytes, const void *data, size_t size)
{
    if (size == 0)
        return 0;
    void *room = weft_bytes_reserve(bytes, size);
    if (!room)
        return -1;
    memcpy(room, data, size);
    bytes->end += size;
    return 0;
}

int weft_bytes_skip(weft_bytes *bytes, size_t size)
{
    if (size > weft_bytes_size(bytes))
        return errno_result(ENODATA);
    bytes->start += size;
    return 0;
}

int weft_bytes_get(weft_bytes *bytes, void *data, size_t size)
{
    if (size > 0 && size <= weft_bytes_size(bytes))
        memcpy(data, weft_bytes_data(bytes), size);
    return weft_bytes_skip(bytes, size);
}

/* Shares out the `moved` bytes of a system call: takes this part's share and returns it. */
static size_t share(size_t *moved, const struct iovec *part)
{
    size_t size = *moved < part->iov_len ? *moved : part->iov_len;
    *moved -= size;
    return size;
}

int weft_bytes_send(weft_io io, weft_bytes *const *buffers, int count)
{
    if (count < 0 || count > WEFT_BYTES_VECTOR_MAX)
        return errno_result(EINVAL);
    for (;;) {
        struct iovec parts[WEFT_BYTES_VECTOR_MAX];
        size_t left = 0;
        for (int i = 0; i < count; i++) {
            parts[i].iov_base = (void *)weft_bytes_data(buffers[i]);
            parts[i].iov_len = weft_bytes_size(buffers[i]);
            left += parts[i].iov_len;
        }
        if (left == 0)
            return 0;
        ssize_t sent = weft_sendmsg(io, &(struct msghdr){.msg_iov = parts, .msg_iovlen = count}, 0);
        if (sent < 0)
            return -1;
        size_t moved = sent;
        for (int i = 0; i < count; i++)
            buffers[i]->start += share(&moved, &parts[i]);
    }
}

ssize_t weft_bytes_receive(weft_io io, weft_bytes *const *buffers, const size_t *sizes, int count)
{
    if (count < 1 || count > WEFT_BYTES_VECTOR_MAX)
        return errno_result(EINVAL);
    struct iovec parts[WEFT_BYTES_VECTOR_MAX];
    for (int i = 0; i < count; i++) {
        parts[i] = (struct iovec){weft_bytes_reserve(buffers[i], sizes[i]), sizes[i]};
        if (!parts[i].iov_base)
            return -1;
    }
    ssize_t got = weft_recvmsg(io, &(struct msghdr){.msg_iov = parts, .msg_iovlen = count}, 0);
    size_t moved = got > 0 ? got : 0;
    for (int i = 0; i < count; i++)
        buffers[i]->end += share(&moved, &parts[i]);
    return got;
}
