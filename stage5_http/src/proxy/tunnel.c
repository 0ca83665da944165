/* After a 101 the gateway only copies bytes, with a fiber for each direction. The end of the
 * client's stream is passed on to the upstream, and the end of the upstream's ends the tunnel. */
#include "forward.h"

#include <weft/group.h>
#include <weft/scope.h>

struct direction {
    weft_stream *from, *to;
};

/* Returns 0 at the end of the stream. */
static int pump(weft_stream *from, weft_stream *to)
{
    for (;;) {
        size_t size;
        const char *data = weft_stream_peek(from, &size);
        if ((size > 0 && weft_stream_write(to, data, size) < 0) || weft_stream_flush(to) < 0)
            return -1;
        weft_stream_consume(from, size);
        ssize_t got = weft_stream_fill(from);
        if (got <= 0)
            return got;
    }
}

static void pump_to_upstream(void *arg)
{
    const struct direction *up = arg;
    int how = pump(up->from, up->to) == 0 ? SHUT_WR : SHUT_RDWR;
    shutdown(weft_io_fd(weft_stream_io(up->to)), how);
}

static void cut_upstream(void *upstream)
{
    shutdown(weft_io_fd(weft_stream_io(upstream)), SHUT_RDWR);
}

int tunnel_run(weft_http_request *request, weft_stream *client, weft_stream *upstream)
{
    weft_stream_set_duplex(client);
    struct direction up = {client, upstream};
    struct weft_fiber_options options = {
        .name = "tunnel", .pinned = true, .worker = weft_worker_index()};
    weft_group *group = weft_group_open();
    if (!group)
        return -1;
    int result = weft_group_spawn(group, pump_to_upstream, &up, &options);
    if (result == 0) {
        weft_http_on_shutdown(request, cut_upstream, upstream);
        pump(upstream, client);
        weft_http_on_shutdown(request, NULL, NULL);
    }
    weft_group_cancel(group);
    weft_group_close(group);
    return result;
}
