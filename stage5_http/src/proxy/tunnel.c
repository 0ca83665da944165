/* After a 101 the gateway only copies bytes, with a fiber for each direction. The end of the
 * client's stream is passed on to the upstream, and the end of the upstream's ends the tunnel. If
 * the client has gone altogether, the request's watcher ends it (see watch.c). */
#include "../base/helper.h"
#include "../websocket/frame.h"
#include "forward.h"

#include <weft/deadline.h>

#define PROBE_EVERY (300 * WEFT_MS) /* sooner than the watcher gives up on a silent connection */

struct tunnel {
    weft_stream *client, *upstream;
    struct ws_decoder frames; /* follows those that go to the client */
};

static bool may_add_frame(const struct tunnel *tunnel)
{
    const struct ws_decoder *frames = &tunnel->frames;
    return !frames->in_payload && frames->header_size == 0 && frames->frame.opcode != WS_CLOSE;
}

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

/* A client that has ended its sending may wait for a slow upstream, or may have gone. A pong that
 * nobody asked for is ignored (RFC 6455 5.5.3), but a closed socket answers it with a reset. */
static void probe_while_quiet(const struct tunnel *tunnel)
{
    static const char pong[] = {(char)(0x80 | WS_PONG), 0};
    weft_stream *client = tunnel->client;
    for (uint64_t sent = client->sent; weft_sleep(PROBE_EVERY) == 0; sent = client->sent) {
        if (client->sent == sent && !client->sending && may_add_frame(tunnel) &&
            !stream_push(client)) {
            stream_put(client, pong, sizeof pong);
            stream_push(client);
        }
    }
}

static void pump_to_upstream(void *arg)
{
    const struct tunnel *tunnel = arg;
    if (pump(tunnel->client, tunnel->upstream, NULL) == 0) {
        shutdown(weft_io_fd(tunnel->upstream->io), SHUT_WR);
        weft_scope scope = weft_timeout(tunnel->upstream->send_timeout); /* the gateway's */
        probe_while_quiet(tunnel);
        weft_scope_end(scope);
    }
    cut_upstream(tunnel->upstream);
}

int tunnel_run(weft_http_request *request, weft_stream *upstream)
{
    struct tunnel tunnel = {.client = request->stream, .upstream = upstream};
    weft_stream_set_duplex(tunnel.client);
    request_watch_client(request);
    weft_fiber *other_way = helper_start("tunnel", pump_to_upstream, &tunnel);
    if (!other_way)
        return -1;
    weft_http_on_shutdown(request, cut_upstream, upstream);
    pump(upstream, tunnel.client, &tunnel.frames);
    weft_http_on_shutdown(request, NULL, NULL);
    helper_stop(&other_way);

    /* A shutdown closes as a server of our own would, unless it has cut a frame in two. */
    static const uint8_t going_away[] = {0x80 | WS_CLOSE, 2, WEFT_WS_GOING_AWAY >> 8,
                                         WEFT_WS_GOING_AWAY & 0xFF};
    if (weft_http_stopping(request) && may_add_frame(&tunnel))
        weft_stream_write(tunnel.client, going_away, sizeof going_away);
    return 0;
}
