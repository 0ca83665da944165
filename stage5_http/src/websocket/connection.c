/* Sending, receiving and closing.
 *
 * The stream is duplex. Its input belongs to the one fiber that receives. Its output belongs to
 * whoever holds `turn`, for one whole frame; that is a semaphore because a wait for a mutex would
 * ignore the sender's deadline. A sender that fails inside a frame has spoilt the stream, and shuts
 * the socket down so that the receiver learns of it too.
 *
 * The receiver sends pings and pongs, but must never wait behind a long message to do so: the peer
 * may be waiting for us to read. It leaves those that cannot go at once to another fiber, the
 * courier. */
#include "connection.h"

#include "../base/helper.h"
#include "../net/stream.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>

#define CLOSE_TIMEOUT (2 * WEFT_SECOND)
#define QUEUE_LOOK (100 * WEFT_MS)
#define NEVER (-1) /* as a time at which a ping left, so that its answer is overdue */

/* Beyond this the oldest are dropped. Only the latest ping needs an answer (RFC 6455 5.5.3). */
enum { CONTROLS_MAX = 32 };

struct control {
    uint8_t opcode, size;
    char data[WS_CONTROL_MAX];
};

static void hang_up(weft_ws *ws)
{
    int error = errno_get();
    shutdown(weft_io_fd(weft_stream_io(ws->stream)), SHUT_RDWR);
    errno_set(error);
}

/* The caller holds the turn. */
static int write_frame(weft_ws *ws, enum ws_opcode opcode, const char *data, size_t size)
{
    /* A client masks, so that its user cannot choose the bytes that a cache on the way sees. */
    struct ws_frame frame = {
        .opcode = opcode, .final = true, .masked = !ws->request, .length = size};
    if (frame.masked && getrandom(frame.mask, sizeof frame.mask, 0) < 0)
        return -1;
    uint8_t buffer[4096];
    if (weft_stream_write(ws->stream, buffer, ws_write_header(&frame, buffer)) < 0)
        return -1;
    for (size_t at = 0, part; at < size; at += part) {
        const void *bytes = data + at;
        part = size - at;
        if (frame.masked) {
            part = part < sizeof buffer ? part : sizeof buffer;
            ws_copy_masked(buffer, bytes, part, frame.mask, at);
            bytes = buffer;
        }
        if (weft_stream_write(ws->stream, bytes, part) < 0)
            return -1;
    }
    return weft_stream_flush(ws->stream);
}

/* The caller holds the turn. */
static int send_in_turn(weft_ws *ws, enum ws_opcode opcode, const void *data, size_t size)
{
    if (ws->closing)
        return errno_result(EPIPE);
    int result = write_frame(ws, opcode, data, size);
    ws->closing = result < 0 || opcode == WS_CLOSE;
    if (result < 0)
        hang_up(ws);
    return result;
}

static int send_frame(weft_ws *ws, enum ws_opcode opcode, const void *data, size_t size)
{
    if (weft_semaphore_wait(ws->turn) < 0)
        return -1;
    int error = send_in_turn(ws, opcode, data, size) < 0 ? errno_get() : 0;
    weft_semaphore_post(ws->turn);
    return errno_result(error);
}

int weft_ws_send(weft_ws *ws, enum weft_ws_type type, const void *data, size_t size)
{
    if (type != WEFT_WS_TEXT && type != WEFT_WS_BINARY)
        return errno_result(EINVAL);
    if (type == WEFT_WS_TEXT && !utf8_is_whole(data, size))
        return errno_result(EILSEQ);
    return send_frame(ws, (enum ws_opcode)type, data, size);
}

int weft_ws_ping(weft_ws *ws, const void *data, size_t size)
{
    return size > WEFT_WS_PING_MAX ? errno_result(EINVAL) : send_frame(ws, WS_PING, data, size);
}

int weft_ws_close(weft_ws *ws, int code, const char *reason)
{
    size_t size = reason ? strlen(reason) : 0;
    if (!ws_may_send_code(code) || size > WEFT_WS_REASON_MAX)
        return errno_result(EINVAL);
    if (!utf8_is_whole(reason, size))
        return errno_result(EILSEQ);
    uint8_t payload[WS_CONTROL_MAX + 1] = {code >> 8, code & 0xFF};
    if (size > 0)
        memcpy(payload + 2, reason, size + 1);
    return send_frame(ws, WS_CLOSE, payload, 2 + size);
}

/* A ping that is written may still be behind megabytes in the kernel's queue. Returns when it has
 * left that, or NEVER if the peer stopped reading. */
static weft_time wait_until_sent(const weft_stream *stream)
{
    struct progress progress = stream_progress(stream);
    while (progress.queued > 0)
        if (weft_sleep(QUEUE_LOOK) < 0 || stream_is_stalled(stream, &progress))
            return NEVER;
    return weft_now();
}

static void carry_controls(void *arg)
{
    weft_ws *ws = arg;
    struct control next;
    while (weft_channel_receive(ws->controls, &next) == 0 && weft_semaphore_wait(ws->turn) == 0) {
        do {
            send_in_turn(ws, next.opcode, next.data, next.size);
            if (next.opcode == WS_PING)
                ws->ping_left = wait_until_sent(ws->stream);
        } while (weft_channel_try_receive(ws->controls, &next) == 0);
        weft_semaphore_post(ws->turn);
    }
}

/* Sends a ping or a pong for the receiver, without waiting. If it fails, the next read tells. */
static void send_control(weft_ws *ws, enum ws_opcode opcode, const char *data, size_t size)
{
    if (!ws->courier && stream_queued(ws->stream) == 0 && weft_semaphore_try_wait(ws->turn)) {
        weft_scope shield = weft_shield(); /* the receiver's deadline must not cut a frame short */
        send_in_turn(ws, opcode, data, size);
        weft_scope_end(shield);
        weft_semaphore_post(ws->turn);
        return;
    }
    struct control control = {opcode, size, {0}}, oldest;
    memcpy(control.data, data, size);
    if (!ws->controls)
        ws->controls = weft_channel_create(sizeof control, CONTROLS_MAX);
    if (ws->controls && !ws->courier)
        ws->courier = helper_start("ws courier", carry_controls, ws);
    if (!ws->courier) {
        ws->error = ENOMEM;
        return;
    }
    if (opcode == WS_PING)
        ws->ping_left = WEFT_FOREVER;
    while (weft_channel_try_send(ws->controls, &control) < 0)
        weft_channel_try_receive(ws->controls, &oldest);
}

/* It has a time limit of its own, since the receiver's deadline must not cut a frame short. */
static void reply_close(weft_ws *ws, int code)
{
    uint8_t payload[] = {code >> 8, code & 0xFF};
    weft_scope shield = weft_shield();
    weft_scope timeout = weft_timeout(CLOSE_TIMEOUT);
    send_frame(ws, WS_CLOSE, payload, code == WEFT_WS_NO_CODE ? 0 : sizeof payload);
    weft_scope_end(timeout);
    weft_scope_end(shield);
}

static int error_of_fault(int fault)
{
    switch (fault) {
    case WEFT_WS_BAD_TEXT:
        return EILSEQ;
    case WEFT_WS_TOO_BIG:
        return EMSGSIZE;
    case WEFT_WS_INTERNAL_ERROR:
        return ENOMEM;
    case WEFT_WS_TRY_AGAIN_LATER:
        return ENOBUFS;
    default:
        return EPROTO;
    }
}

/* A peer that has no room for our output may not have read as far as the last ping, which is then
 * in its own kernel's buffer. With a new ping, the courier finds out whether it still reads. */
static bool is_catching_up(const weft_ws *ws)
{
    return ws->ping_left != NEVER && stream_queued(ws->stream) > STREAM_BUFFER;
}

/* Waits for bytes, or until the peer is due a ping. What ends the connection goes in ws->error. */
static void await_input(weft_ws *ws)
{
    ws_decoder_rest(&ws->decoder);
    if (ws->silent_until == 0)
        ws->silent_until = weft_after(ws->ping_interval);
    weft_scope scope = weft_deadline(ws->silent_until);
    ssize_t got = weft_stream_fill(ws->stream);
    weft_scope_end(scope);
    int error = got < 0 ? errno_get() : ENODATA;

    if (got <= 0 && weft_check() < 0)
        return;
    if (got <= 0 && (error != ETIMEDOUT || weft_now() < ws->silent_until)) {
        ws->error = error;
        return;
    }
    ws->silent_until = 0;
    bool overdue = ws->pinged && ws->ping_left <= weft_now() - ws->ping_interval;
    /* If nobody was receiving when the time ran out, input may be waiting unseen. */
    if (got > 0 || stream_peek_source(ws->stream) >= 0) {
        ws->pinged = false;
    } else if (!ws->pinged || (overdue && is_catching_up(ws))) {
        ws->pinged = true;
        send_control(ws, WS_PING, "", 0);
    } else if (overdue) {
        ws->error = ECONNABORTED;
        hang_up(ws);
    }
}

int weft_ws_receive(weft_ws *ws, struct weft_ws_message *message)
{
    while (!ws->close_code && !ws->error) {
        if (weft_check() < 0)
            return -1;
        size_t size;
        const char *data = weft_stream_peek(ws->stream, &size);
        struct ws_event event;
        weft_stream_consume(ws->stream, ws_decode(&ws->decoder, data, size, &event));

        if (event.fault) {
            ws->error = error_of_fault(event.fault);
            reply_close(ws, event.fault);
        } else if (event.opcode == WS_CLOSE) {
            ws->close_code = event.code;
            ws->close_reason = event.data;
            reply_close(ws, event.code);
        } else if (event.opcode == WS_PING) {
            send_control(ws, WS_PONG, event.data, event.size);
        } else if (event.opcode == WS_TEXT || event.opcode == WS_BINARY) {
            *message =
                (struct weft_ws_message){(enum weft_ws_type)event.opcode, event.data, event.size};
            return 1;
        } else if (event.opcode != WS_PONG) {
            await_input(ws);
        }
    }
    return errno_result(ws->error);
}

int weft_ws_close_code(const weft_ws *ws, const char **reason)
{
    if (reason)
        *reason = ws->close_code ? ws->close_reason : "";
    return ws->close_code ?: WEFT_WS_ABNORMAL;
}

const char *weft_ws_protocol(const weft_ws *ws)
{
    return ws->protocol;
}

/* The peer's answer ends the handler's receive. If none comes, hanging up does. */
static void say_farewell(void *arg)
{
    weft_ws *ws = arg;
    weft_time end = weft_after(CLOSE_TIMEOUT);
    reply_close(ws, WEFT_WS_GOING_AWAY);
    if (weft_sleep_until(end) == 0)
        hang_up(ws);
}

/* This may not wait, and sending may, so that is left to a fiber. */
static void on_shutdown(void *arg)
{
    weft_ws *ws = arg;
    ws->farewell = weft_spawn(say_farewell, ws);
    if (!ws->farewell)
        hang_up(ws);
}

weft_ws *ws_create(const struct weft_ws_options *options)
{
    if (options->ping_interval < 0 || options->send_timeout < 0) {
        errno_set(EINVAL);
        return NULL;
    }
    weft_ws *ws = calloc(1, sizeof *ws);
    if (!ws || !(ws->turn = weft_semaphore_create(1))) {
        free(ws);
        return NULL;
    }
    ws->decoder.max_message = options->max_message ?: 16 << 20;
    ws->ping_interval = options->ping_interval ?: 30 * WEFT_SECOND;
    ws->send_timeout = options->send_timeout ?: 30 * WEFT_SECOND;
    return ws;
}

void ws_start(weft_ws *ws, weft_stream *stream)
{
    ws->stream = stream;
    ws->decoder.from_client = ws->request != NULL;
    ws->decoder.message.budget = stream->input.budget;
    weft_stream_set_duplex(stream);
    weft_stream_set_send_timeout(stream, ws->send_timeout);
    if (ws->request)
        weft_http_on_shutdown(ws->request, on_shutdown, ws);
}

static void finish_closing(weft_ws *ws)
{
    if (ws->request)
        weft_http_on_shutdown(ws->request, NULL, NULL);
    weft_scope shield = weft_shield();
    weft_scope timeout = weft_timeout(CLOSE_TIMEOUT);
    if (!ws->error)
        weft_ws_close(ws, ws->farewell ? WEFT_WS_GOING_AWAY : WEFT_WS_NORMAL, NULL);
    struct weft_ws_message unwanted;
    while (weft_ws_receive(ws, &unwanted) > 0)
        continue;
    weft_scope_end(timeout);
    helper_stop(&ws->farewell);
    helper_stop(&ws->courier);
    weft_scope_end(shield);
}

void weft_ws_destroy(weft_ws *ws)
{
    if (!ws)
        return;
    int error = errno_get();
    if (ws->stream)
        finish_closing(ws);
    pooled_close(ws->connection);
    ws_decoder_free(&ws->decoder);
    weft_channel_destroy(ws->controls);
    weft_semaphore_destroy(ws->turn);
    free(ws->protocol);
    free(ws);
    errno_set(error);
}
