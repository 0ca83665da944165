/* After a 101 the gateway only copies bytes, with a fiber for each direction. The end of the
 * client's stream is passed on to the upstream, and the end of the upstream's ends the tunnel. If
 * the client has gone altogether, the request's watcher ends it (see watch.c). */
#include "../base/helper.h"
#include "../websocket/frame.h"
#include "forward.h"

#include <weft/deadline.h>

#define FRAME_END_TIMEOUT (500 * WEFT_MS) /* at a shutdown */

struct tunnel {
    weft_http_request *request;
    weft_stream *client, *upstream;
    struct ws_decoder frames; /* follows those that go to the client */
};

/* A pong that nobody asked for is ignored (RFC 6455 5.5.3), so the watcher may send one. */
static const struct span pong = {"\x8A\x00", 2};

static bool is_inside_frame(const struct tunnel *tunnel)
{
    return tunnel->frames.in_payload || tunnel->frames.header_size > 0;
}

static bool may_add_frame(const struct tunnel *tunnel)
{
    return !is_inside_frame(tunnel) && tunnel->frames.frame.opcode != WS_CLOSE;
}

/* Passes on the upstream's next bytes, up to the end of a frame. False if there will be no more. */
static bool pass_to_client(struct tunnel *tunnel)
{
    weft_stream *from = tunnel->upstream, *to = tunnel->client;
    tunnel->request->filler = may_add_frame(tunnel) ? &pong : NULL;
    if (stream_buffered(from) == 0 && (weft_stream_flush(to) < 0 || weft_stream_fill(from) <= 0))
        return false;
    size_t size = ws_skip(&tunnel->frames, stream_input(from), stream_buffered(from));
    int result = weft_stream_write(to, stream_input(from), size);
    weft_stream_consume(from, size);
    return result == 0;
}

static void pass_all_to_upstream(void *arg)
{
    const struct tunnel *tunnel = arg;
    weft_stream *from = tunnel->client, *to = tunnel->upstream;
    ssize_t got = 1;
    while (got > 0 && weft_stream_write(to, stream_input(from), stream_buffered(from)) == 0 &&
           weft_stream_flush(to) == 0) {
        weft_stream_consume(from, stream_buffered(from));
        got = weft_stream_fill(from);
    }
    if (got == 0) {
        shutdown(weft_io_fd(to->io), SHUT_WR);
        weft_sleep(to->send_timeout); /* the gateway's */
    }
    shutdown(weft_io_fd(to->io), SHUT_RDWR); /* which wakes the fiber that reads from it */
}

/* Closes as a server of our own would. That is possible only after the end of a frame. */
static void say_going_away(struct tunnel *tunnel)
{
    static const uint8_t going_away[] = {0x80 | WS_CLOSE, 2, WEFT_WS_GOING_AWAY >> 8,
                                         WEFT_WS_GOING_AWAY & 0xFF};
    weft_scope shield = weft_shield();
    weft_scope timeout = weft_timeout(FRAME_END_TIMEOUT);
    while (is_inside_frame(tunnel) && pass_to_client(tunnel))
        continue;
    if (may_add_frame(tunnel))
        weft_stream_write(tunnel->client, going_away, sizeof going_away);
    weft_scope_end(timeout);
    weft_scope_end(shield);
}

int tunnel_run(weft_http_request *request, weft_stream *upstream)
{
    struct tunnel tunnel = {.request = request, .client = request->stream, .upstream = upstream};
    weft_stream_set_duplex(tunnel.client);
    request_watch_client(request);
    weft_fiber *other_way = helper_start("tunnel", pass_all_to_upstream, &tunnel);
    if (!other_way)
        return -1;
    response_end_at_shutdown(request);
    while (pass_to_client(&tunnel))
        continue;
    if (weft_http_stopping(request))
        say_going_away(&tunnel);
    request->filler = NULL;
    helper_stop(&other_way);
    return 0;
}
