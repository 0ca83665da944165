/* The inside of a stream, so that a server can keep one on its fiber's stack. */
#pragma once

#include "../base/buffer.h"
#include "session.h"

#include <string.h>
#include <weft/internal/fiber.h>
#include <weft/stream.h>

/* A server's stream is on its fiber's stack, and so is each request. With many connections, every
 * page of a stack is cold when its turn comes. So the first input buffer is small: then a simple
 * HTTP request touches three pages instead of four. */
enum { STREAM_BUFFER = 4096, FIRST_INPUT = 1024 };

struct weft_stream {
    weft_io io;
    struct session *session; /* NULL unless the bytes go through a transport */
    bool duplex;
    bool half_closed; /* stream_look_for_fin has found one */

    weft_bytes input;        /* in first_input, until a read has filled that */
    uint64_t received, sent; /* bytes that have come from the socket, and gone to it */

    size_t output_start, output_end;
    int output_error; /* set once bytes are lost */
    weft_time send_timeout;
    bool no_deadline;   /* sends go on after the fiber's deadline */
    bool sending;       /* the stream's own fiber is sending, so nothing else may */
    weft_fiber *sender; /* sends for a fiber that is waiting for something else */
    struct switch_hook on_park;

    char first_input[FIRST_INPUT], output[STREAM_BUFFER];
};

void stream_init(weft_stream *stream, weft_io io);

/* Frees what the stream holds, but not the socket or the session. */
void stream_release(weft_stream *stream);

/* From now on, output also leaves whenever the calling fiber parks. That fiber must stay on its
 * worker, and must be the one that releases the stream. */
void stream_send_on_park(weft_stream *stream);
void stream_stop_sending_on_park(weft_stream *stream);

/* Flushes, and then ends the output: the peer reads the end of the stream. */
int stream_finish(weft_stream *stream);

/* Sends without waiting. Returns whether there is more to send when the socket has room. */
bool stream_push(weft_stream *stream);

/* Sets `half_closed` if the peer has ended its sending, even behind input that is not yet read. */
void stream_look_for_fin(weft_stream *stream);

/* Bytes that the kernel still holds because the peer has had no room for them. */
size_t stream_queued(const weft_stream *stream);

/* Tells a peer that reads slowly from one that has stopped. Take a stream_progress, and ask
 * stream_is_stalled now and then whether the kernel's queue has not shrunk for the send timeout. */
struct progress {
    size_t queued;
    weft_time since;
};
struct progress stream_progress(const weft_stream *stream);
bool stream_is_stalled(const weft_stream *stream, struct progress *last);

/* Looks at a socket without waiting: 1 if it has input, 0 at its end, or -1 with errno. */
static inline ssize_t socket_peek(weft_io io)
{
    return weft_recvfrom(io, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT, NULL, NULL);
}

/* The same for the input that a stream has yet to receive. Only its reader may call this. */
static inline ssize_t stream_peek_source(weft_stream *stream)
{
    return stream->session ? session_peek(stream->session) : socket_peek(stream->io);
}

static inline size_t stream_buffered(const weft_stream *stream)
{
    return stream->input.end - stream->input.start;
}

static inline const char *stream_input(const weft_stream *stream)
{
    return stream->input.data + stream->input.start;
}

/* weft_stream_write for the many small pieces of a message's head. A failure shows afterwards in
 * stream->output_error. */
static inline void stream_put(weft_stream *stream, const char *text, size_t size)
{
    if (size > STREAM_BUFFER - stream->output_end) {
        weft_stream_write(stream, text, size);
        return;
    }
    memcpy(stream->output + stream->output_end, text, size);
    stream->output_end += size;
}

static inline void stream_puts(weft_stream *stream, const char *text)
{
    stream_put(stream, text, strlen(text));
}
