/* A stream's output.
 *
 * Answers wait in the buffer so that they can leave together. But if the next handler then waits
 * for something else, they must not wait with it. So a server's fiber pushes its buffer each time
 * it parks. That push cannot wait, since it runs inside a park. If the socket is full it leaves the
 * rest to a second fiber on the same worker, which is stopped before the first sends again. */
#include "../base/helper.h"
#include "stream.h"

#include <linux/sockios.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <weft/deadline.h>
#include <weft/internal/wait.h>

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

/* What is to be sent after the buffer: bytes in memory, or if `data` is NULL a part of a file. */
struct extra {
    const char *data;
    uint64_t size;
    int file;
    off_t offset;
};

static bool is_file(const struct extra *extra)
{
    return !extra->data && extra->size > 0;
}

/* A transport takes one part at a time, and never waits. So a send that may wait only waits for
 * room, and returns 0. Its caller then tries again with MSG_DONTWAIT. */
static ssize_t send_by_transport(weft_stream *stream, const struct iovec parts[2], int flags)
{
    if (!(flags & MSG_DONTWAIT))
        return weft_wait_fd(weft_io_fd(stream->io), POLLOUT) < 0 ? -1 : 0;
    const struct iovec *part = parts[0].iov_len ? &parts[0] : &parts[1];
    return session_write(stream->session, part->iov_base, part->iov_len);
}

/* The buffer must be empty. sendfile has no MSG_DONTWAIT, so this may always wait. */
static ssize_t send_from_file(weft_stream *stream, struct extra *extra)
{
    enum { PART = 2 << 20 }; /* so that one call does not hold the worker for long */
    ssize_t sent = weft_sendfile(stream->io, extra->file, &extra->offset, MIN(extra->size, PART));
    return sent == 0 ? errno_result(ENODATA) : sent;
}

/* Sends the buffer and then `*extra`, as far as one call takes them. */
static int send_once(weft_stream *stream, struct extra *extra, int flags)
{
    size_t buffered = unsent(stream);
    struct iovec parts[] = {{stream->output + stream->output_start, buffered},
                            {(void *)extra->data, extra->size}};
    ssize_t sent;
    if (stream->session)
        sent = send_by_transport(stream, parts, flags);
    else if (extra->size == 0)
        sent = weft_sendto(stream->io, parts[0].iov_base, buffered, flags, NULL, 0);
    else if (is_file(extra))
        sent = send_from_file(stream, extra);
    else
        sent = weft_sendmsg(stream->io, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, flags);
    if (sent < 0)
        return -1;
    stream->sent += sent;
    if ((size_t)sent < buffered) {
        stream->output_start += sent;
        return 0;
    }
    stream->output_start = stream->output_end = 0;
    extra->size -= sent - buffered;
    if (extra->data)
        extra->data += sent - buffered;
    return 0;
}

bool stream_push(weft_stream *stream)
{
    while (unsent(stream) > 0 && !stream->output_error)
        if (send_once(stream, &(struct extra){0}, MSG_DONTWAIT) < 0)
            return errno == EAGAIN;
    return false;
}

static void send_in_background(void *arg)
{
    weft_stream *stream = arg;
    while (weft_wait_fd(weft_io_fd(stream->io), POLLOUT) > 0 && !stream->sending &&
           stream_push(stream))
        continue;
}

static void push_before_park(struct switch_hook *hook, weft_fiber *self, bool leaving)
{
    (void)self;
    weft_stream *stream = container_of(hook, weft_stream, on_park);
    if (!leaving || unsent(stream) == 0 || stream->sending)
        return;
    int error = errno;
    if (stream->sender && weft_fiber_state(stream->sender) == WEFT_FIBER_DONE) {
        weft_detach(stream->sender);
        stream->sender = NULL;
    }
    if (stream_push(stream) && !stream->sender)
        stream->sender = helper_start("sender", send_in_background, stream);
    errno = error;
}

void stream_send_on_park(weft_stream *stream)
{
    weft_fiber *self = fiber_self("a server's stream");
    fiber_remove_switch_hook(self, &stream->on_park); /* it may be there already */
    stream->on_park.run = push_before_park;
    fiber_add_switch_hook(self, &stream->on_park);
}

void stream_stop_sending_on_park(weft_stream *stream)
{
    weft_fiber *self = weft_self();
    if (self)
        fiber_remove_switch_hook(self, &stream->on_park);
    helper_stop(&stream->sender);
}

static int fail_for_good(weft_stream *stream)
{
    stream->output_error = errno_get();
    return -1;
}

void stream_look_for_fin(weft_stream *stream)
{
    struct pollfd fin = {.fd = weft_io_fd(stream->io), .events = POLLRDHUP};
    stream->half_closed = SYSCALL(SYS_ppoll, &fin, 1, &(struct timespec){0}, NULL, 0) == 1;
}

size_t stream_queued(const weft_stream *stream)
{
    int fd = weft_io_fd(stream->io), queued = 0;
    if (ioctl(fd, SIOCOUTQNSD, &queued) < 0) /* a Unix socket knows only the second question */
        ioctl(fd, SIOCOUTQ, &queued);
    return queued;
}

struct progress stream_progress(const weft_stream *stream)
{
    return (struct progress){stream_queued(stream), weft_now()};
}

bool stream_is_stalled(const weft_stream *stream, struct progress *last)
{
    struct progress now = stream_progress(stream);
    if (now.queued < last->queued)
        *last = now;
    return now.since - last->since >= stream->send_timeout;
}

/* Linux reports room in a socket only when a third of its buffer is free, and that can be over a
 * megabyte. A slow peer needs longer than the send timeout to take so much. So a send waits for a
 * quarter of the timeout at a time, and tries again unless the peer has taken nothing at all. */
static int send_when_there_is_room(weft_stream *stream, struct extra *extra, int flags)
{
    weft_time timeout = stream->send_timeout;
    struct progress progress = stream_progress(stream);
    do {
        weft_scope scope = weft_timeout(timeout == WEFT_FOREVER ? timeout : timeout / 4);
        int result = send_once(stream, extra, flags);
        weft_scope_end(scope);
        if (result == 0 || errno_get() != ETIMEDOUT || weft_check() < 0)
            return result;
    } while (!stream_is_stalled(stream, &progress));
    return errno_result(ETIMEDOUT);
}

static int send_until_done(weft_stream *stream, struct extra *extra, int flags)
{
    int result = 0;
    while (result == 0 && unsent(stream) + extra->size > 0 && (result = weft_check()) == 0) {
        /* There is nearly always room, so read the clock for a timeout only if there is none. */
        result =
            is_file(extra) ? errno_result(EAGAIN) : send_once(stream, extra, flags | MSG_DONTWAIT);
        if (result < 0 && errno_get() == EAGAIN)
            result = send_when_there_is_room(stream, extra, flags);
    }
    return result < 0 && !interruption(weft_self()) ? fail_for_good(stream) : result;
}

/* Sends the buffer and then `*extra`, all of both. */
static int send_all(weft_stream *stream, struct extra *extra, int flags)
{
    if (stream->output_error)
        return errno_result(stream->output_error);
    if (unsent(stream) + extra->size == 0)
        return 0;
    stream->sending = true;
    helper_stop(&stream->sender);
    bool lifted = stream->no_deadline;
    weft_scope scope = lifted ? scope_without_deadline(weft_self()) : (weft_scope){0};
    int result = send_until_done(stream, extra, flags);
    if (lifted)
        weft_scope_end(scope);
    stream->sending = false;
    return result;
}

int weft_stream_flush(weft_stream *stream)
{
    return send_all(stream, &(struct extra){0}, 0);
}

/* MSG_MORE holds the last bytes back until the shutdown, so that they share a packet with the FIN.
 * A close would push them too, but it drops them if any input is unread. */
int stream_finish(weft_stream *stream)
{
    if (send_all(stream, &(struct extra){0}, MSG_MORE) < 0)
        return -1;
    while (stream->session && session_finish(stream->session) < 0)
        if (errno_get() != EAGAIN || send_when_there_is_room(stream, &(struct extra){0}, 0) < 0)
            return -1;
    shutdown(weft_io_fd(stream->io), SHUT_WR);
    return 0;
}

int weft_stream_write(weft_stream *stream, const void *data, size_t size)
{
    if (stream->output_error)
        return errno_result(stream->output_error);
    if (size > STREAM_BUFFER - stream->output_end)
        return send_all(stream, &(struct extra){.data = data, .size = size}, 0) < 0
                   ? fail_for_good(stream)
                   : 0;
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

/* The memory is from malloc, which gives every connection the same warm block. Each stack would
 * have a cold one. */
static int copy_file(weft_stream *stream, int file, off_t offset, uint64_t size)
{
    char *content = malloc(MIN(size, SMALL_FILE));
    int result = content ? 0 : -1;
    for (size_t part; result == 0 && size > 0; size -= part, offset += part) {
        part = MIN(size, SMALL_FILE);
        ssize_t got = pread(file, content, part, offset);
        if (got == (ssize_t)part)
            result = weft_stream_write(stream, content, part);
        else
            result = got < 0 ? -1 : errno_result(ENODATA);
    }
    free(content);
    return result;
}

int weft_stream_sendfile(weft_stream *stream, int file, off_t offset, uint64_t size)
{
    if (size == 0)
        return errno_result(stream->output_error);
    int result;
    if (size <= SMALL_FILE || stream->session) /* sendfile would go round a transport */
        result = copy_file(stream, file, offset, size);
    else if ((result = send_all(stream, &(struct extra){0}, MSG_MORE)) == 0)
        result = send_all(stream, &(struct extra){NULL, size, file, offset}, 0);
    return result < 0 ? fail_for_good(stream) : 0;
}
