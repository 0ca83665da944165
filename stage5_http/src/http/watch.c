/* Noticing that a client has left while its handler waits for something else.
 *
 * A reset is certain. A FIN is not: it comes from a client that has closed, but also from one that
 * has only ended its sending and still waits for the answer. The two differ when we send, because a
 * closed socket answers any byte with a reset. So after a FIN the watcher sends one byte early,
 * wherever the response allows that. A body that is not in chunks does not allow it. There the head
 * is the probe, if stream_look_for_fin has seen the FIN before the head was sent. An event stream
 * or a tunnel can also offer a filler, which is a whole message that the client ignores.
 *
 * A client that has ended its sending sends nothing when it closes later. So the watcher probes
 * again whenever nothing was sent between two looks, for as long as it has bytes to spare. */
#include "../base/helper.h"
#include "../net/stream.h"
#include "../net/tcp.h"
#include "request.h"

#include <weft/deadline.h>
#include <weft/internal/worker.h>

#define FIRST_LOOK (50 * WEFT_MS) /* most requests end sooner, and never need the fiber */
#define LOOK_EVERY (400 * WEFT_MS)

/* The zeros that have been sent before the next chunk's size. Many clients, curl among them, allow
 * a size of only 16 digits. */
enum { ZEROS_MAX = 7 };
struct zeros {
    int count;
    uint64_t content_sent; /* when they were counted */
};

/* Returns false if no byte can be sent now without changing the response. */
static bool probe(weft_http_request *request, struct zeros *zeros)
{
    weft_stream *stream = request->stream;
    if (stream->sending || stream_push(stream) || stream_queued(stream) > 0)
        return true; /* bytes are on their way already */
    if (zeros->content_sent != request->content_sent)
        *zeros = (struct zeros){0, request->content_sent};
    if (!request->status && STATUS_LINE_START[request->sent_early]) {
        stream_put(stream, &STATUS_LINE_START[request->sent_early++], 1);
    } else if (request->framing == BY_CHUNKS && !request->drop_content &&
               zeros->count < ZEROS_MAX) {
        stream_puts(stream, "0");
        zeros->count++;
    } else if (request->filler) {
        stream_put(stream, request->filler->data, request->filler->size);
    } else {
        return false;
    }
    stream_push(stream);
    return true;
}

/* Returns when the client has left, or fails. Any byte that is sent after the FIN is a probe too.
 * With no probe at all, a FIN counts as leaving once nothing has moved for a while. */
static int wait_until_gone(weft_http_request *request)
{
    const weft_stream *stream = request->stream;
    int fd = weft_io_fd(stream->io);
    if (weft_wait_fd(fd, POLLRDHUP) < 0)
        return -1;
    struct zeros zeros = {0};
    uint64_t received = stream->received, sent = stream->sent;
    /* A tunnel's upstream usually answers a FIN at once, and then nothing needs to be added. */
    bool probed = (request->framing != UPGRADED && probe(request, &zeros)) || stream->half_closed;
    for (;;) {
        weft_scope scope = weft_timeout(LOOK_EVERY);
        int events = weft_wait_fd(fd, 0); /* poll reports a reset even if asked for no events */
        weft_scope_end(scope);
        if (events >= 0 || errno != ETIMEDOUT)
            return events < 0 ? -1 : 0;

        bool has_received = stream->received > received, has_sent = stream->sent > sent;
        received = stream->received;
        sent = stream->sent;
        probed |= has_sent || probe(request, &zeros);
        if (!probed && !has_received)
            return 0;
    }
}

static void watch(void *arg)
{
    weft_http_request *request = arg;
    if (wait_until_gone(request) == 0) {
        request->client_left = true;
        weft_cancel(request->connection->awake->fiber);
    }
}

static void set_timer(struct timer *timer)
{
    timer->when = weft_after(FIRST_LOOK);
    run_backend.add_timer(this_worker(), timer);
}

static void start_watcher(struct timer *timer)
{
    weft_http_request *request = container_of(timer, weft_http_request, watch_timer);
    request->watcher = helper_start("client watch", watch, request);
    if (!request->watcher)
        set_timer(timer); /* there may be memory later */
}

void request_watch_client(weft_http_request *request)
{
    if (request->watch_timer.expire)
        return;
    request->watch_timer.expire = start_watcher;
    set_timer(&request->watch_timer);
}

void request_stop_watching(weft_http_request *request)
{
    if (!request->watch_timer.expire)
        return;
    run_backend.remove_timer(this_worker(), &request->watch_timer);
    request->watch_timer.expire = NULL;
    helper_stop(&request->watcher);
}
