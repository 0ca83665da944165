/* A stream's output.
 *
 * Answers wait in the buffer so that they can leave together. But if the next handler then waits
 * for something else, they must not wait with it. So a server's fiber pushes its buffer each time
 * it parks. That push cannot wait, since it runs inside a park. If the socket is full it leaves the
 * rest to a second fiber on the same worker, which is stopped before the first sends again. */
#include "stream.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/deadline.h>
#include <weft/internal/fiber.h>

/* Up to this size, reading a file and sending it with its head is cheaper than sendfile. */
enum { SMALL_FILE = 16384 };

void weft_stream_set_send_timeout(weft_stream *stream, weft_time timeout)
{
    stream->send_timeout = timeout;
}

static size_t unsent(const weft_stream *stream)
{
    return stream->output_end - stream->output_start;
}

/* Sends the buffer and then `*extra`, as far as one call takes them. */
static int send_once(weft_stream *stream, struct iovec *extra, int flags)
{
    struct iovec parts[] = {{stream->output + stream->output_start, unsent(stream)}, *extra};
    struct msghdr both = {.msg_iov = parts, .msg_iovlen = 2};
    ssize_t sent = extra->iov_len ? weft_sendmsg(stream->io, &both, flags)
                                  : weft_sendto(stream->io, parts[0].iov_base, parts[0].iov_len,
                                                flags, NULL, 0);
    if (sent < 0)
        return -1;
    if ((size_t)sent < parts[0].iov_len) {
        stream->output_start += sent;
        return 0;
    }
    stream->output_start = stream->output_end = 0;
    if (extra->iov_len) {
        extra->iov_base = (char *)extra->iov_base + (sent - parts[0].iov_len);
        extra->iov_len -= sent - parts[0].iov_len;
    }
    return 0;
}

/* Sends without waiting. Returns whether there is more to send when the socket has room. */
static bool push(weft_stream *stream)
{
    while (unsent(stream) > 0 && !stream->output_error)
        if (send_once(stream, &(struct iovec){0}, MSG_DONTWAIT) < 0)
            return errno == EAGAIN;
    return false;
}

static void send_in_background(void *arg)
{
    weft_stream *stream = arg;
    while (weft_wait_fd(weft_io_fd(stream->io), POLLOUT) > 0 && !stream->sending && push(stream))
        continue;
}

static void push_before_park(void *arg)
{
    weft_stream *stream = arg;
    if (unsent(stream) == 0 || stream->sending)
        return;
    int error = errno;
    if (stream->sender && weft_fiber_state(stream->sender) == WEFT_FIBER_DONE) {
        weft_detach(stream->sender);
        stream->sender = NULL;
    }
    if (push(stream) && !stream->sender) {
        struct weft_fiber_options here = {
            .name = "sender", .pinned = true, .worker = weft_worker_index()};
        stream->sender = weft_spawn_with(send_in_background, stream, &here);
    }
    errno = error;
}

static void stop_sender(weft_stream *stream)
{
    if (!stream->sender)
        return;
    weft_cancel(stream->sender);
    weft_scope scope = weft_shield();
    weft_join(stream->sender);
    weft_scope_end(scope);
    stream->sender = NULL;
}

void stream_send_on_park(weft_stream *stream)
{
    weft_fiber *self = fiber_self("a server's stream");
    self->before_park = push_before_park;
    self->before_park_arg = stream;
}

void stream_stop_sending_on_park(weft_stream *stream)
{
    weft_fiber *self = weft_self();
    if (self && self->before_park_arg == stream)
        self->before_park = self->before_park_arg = NULL;
    stop_sender(stream);
}

static int fail_for_good(weft_stream *stream)
{
    stream->output_error = errno_get();
    return -1;
}

/* Sends the buffer and then `extra`, all of both. */
static int send_all(weft_stream *stream, struct iovec extra, int flags)
{
    if (stream->output_error)
        return errno_result(stream->output_error);
    if (unsent(stream) + extra.iov_len == 0)
        return 0;
    stream->sending = true;
    stop_sender(stream);

    int result = 0;
    while (result == 0 && unsent(stream) + extra.iov_len > 0 && (result = weft_check()) == 0) {
        /* There is nearly always room, so read the clock for a timeout only if there is none. */
        result = send_once(stream, &extra, flags | MSG_DONTWAIT);
        if (result < 0 && errno_get() == EAGAIN) {
            weft_scope scope = weft_timeout(stream->send_timeout);
            result = send_once(stream, &extra, flags);
            weft_scope_end(scope);
        }
        if (result < 0 && !interruption(weft_self()))
            fail_for_good(stream);
    }
    stream->sending = false;
    return result;
}

int weft_stream_flush(weft_stream *stream)
{
    return send_all(stream, (struct iovec){0}, 0);
}

/* MSG_MORE holds the last bytes back until the shutdown, so that they share a packet with the FIN.
 * A close would push them too, but it drops them if any input is unread. */
int stream_finish(weft_stream *stream)
{
    if (send_all(stream, (struct iovec){0}, MSG_MORE) < 0)
        return -1;
    shutdown(weft_io_fd(stream->io), SHUT_WR);
    return 0;
}

int weft_stream_write(weft_stream *stream, const void *data, size_t size)
{
    if (stream->output_error)
        return errno_result(stream->output_error);
    if (size > STREAM_BUFFER - stream->output_end)
        return send_all(stream, (struct iovec){(void *)data, size}, 0) ? fail_for_good(stream) : 0;
    if (size > 0)
        memcpy(stream->output + stream->output_end, data, size);
    stream->output_end += size;
    return 0;
}

int weft_stream_printf(weft_stream *stream, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        return fail_for_good(stream);
    int result = weft_stream_write(stream, text, length);
    free(text);
    return result;
}

static int copy_small_file(weft_stream *stream, int file, off_t offset, size_t size)
{
    char content[size];
    ssize_t got = pread(file, content, size, offset);
    if (got != (ssize_t)size)
        return got < 0 ? -1 : errno_result(ENODATA);
    return weft_stream_write(stream, content, size);
}

static int send_large_file(weft_stream *stream, int file, off_t offset, uint64_t size)
{
    enum { PART = 2 << 20 }; /* so that one call does not hold the worker for long */
    if (send_all(stream, (struct iovec){0}, MSG_MORE) < 0)
        return -1;
    while (size > 0) {
        weft_scope scope = weft_timeout(stream->send_timeout);
        ssize_t sent = weft_sendfile(stream->io, file, &offset, size < PART ? size : PART);
        weft_scope_end(scope);
        if (sent <= 0)
            return sent < 0 ? -1 : errno_result(ENODATA);
        size -= sent;
    }
    return 0;
}

int weft_stream_sendfile(weft_stream *stream, int file, off_t offset, uint64_t size)
{
    if (size == 0)
        return errno_result(stream->output_error);
    int result = size <= SMALL_FILE ? copy_small_file(stream, file, offset, size)
                                    : send_large_file(stream, file, offset, size);
    return result < 0 ? fail_for_good(stream) : 0;
}
