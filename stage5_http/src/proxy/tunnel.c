/* After a 101 the gateway only copies bytes, with a fiber for each direction. The end of the
 * client's stream is passed on to the upstream, and the end of the upstream's ends the tunnel. If
 * the upstream stays quiet instead, the request's watcher ends it (see watch.c). */
#include "../base/helper.h"
#include "../websocket/frame.h"
#include "forward.h"

#include <weft/deadline.h>

struct tunnel {
    weft_stream *client, *upstream;
};

/* Returns 0 at the end of the stream. `frames`, unless NULL, follows the frames that pass. */
static int pump(weft_stream *from, weft_stream *to, struct ws_decoder *frames)
{
    for (;;) {
        size_t size;
        const char *data = weft_stream_peek(from, &size);
        if ((size > 0 && weft_stream_write(to, data, size) < 0) || weft_stream_flush(to) < 0)
            return -1;
        if (frames)
            ws_skip(frames, data, size);
        weft_stream_consume(from, size);
        ssize_t got = weft_stream_fill(from);
        if (got <= 0)
            return got;
    }
}

void cut_upstream(void *upstream)
{
    shutdown(weft_io_fd(weft_stream_io(upstream)), SHUT_RDWR);
}

static void pump_to_upstream(void *arg)
{
    const struct tunnel *tunnel = arg;
    if (pump(tunnel->client, tunnel->upstream, NULL) == 0) {
        shutdown(weft_io_fd(tunnel->upstream->io), SHUT_WR);
        weft_sleep(tunnel->upstream->send_timeout); /* the gateway's timeout */
    }
    cut_upstream(tunnel->upstream);
}

int tunnel_run(weft_http_request *request, weft_stream *upstream)
{
    struct tunnel tunnel = {request->stream, upstream};
    weft_stream_set_duplex(tunnel.client);
    request_watch_client(request);
    weft_fiber *other_way = helper_start("tunnel", pump_to_upstream, &tunnel);
    if (!other_way)
        return -1;
    struct ws_decoder frames = {0};
    weft_http_on_shutdown(request, cut_upstream, upstream);
    pump(upstream, tunnel.client, &frames);
    weft_http_on_shutdown(request, NULL, NULL);
    helper_stop(&other_way);

    /* A shutdown closes as a server of our own would, unless it has cut a frame in two. */
    static const uint8_t going_away[] = {0x80 | WS_CLOSE, 2, WEFT_WS_GOING_AWAY >> 8,
                                         WEFT_WS_GOING_AWAY & 0xFF};
    if (weft_http_stopping(request) && !frames.in_payload && frames.header_size == 0 &&
        frames.frame.opcode != WS_CLOSE)
        weft_stream_write(tunnel.client, going_away, sizeof going_away);
    return 0;
}
