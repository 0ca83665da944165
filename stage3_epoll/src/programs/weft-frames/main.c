/* A server that echoes whole messages, each framed by a 2-byte big-endian length. */
#include "../serve.h"
#include "client.h"

#include <weft/framing.h>

static struct weft_framing framing;
static int frame_max;
static const char *server_to_call;

static const char usage[] = "usage: weft-frames [FLAG]...\n"
                            "       weft-frames --connect HOST:PORT\n"
                            "Echoes messages that are framed by a 2-byte big-endian length.";

static const struct flag flags[] = {
    {"--listen", "HOST:PORT", "the address (127.0.0.1:9091); port 0 takes any free port", take_text,
     .target = &service.address},
    {"--workers", "N", "how many threads (one for each CPU)", take_int, .target = &service.workers,
     .max = WEFT_WORKERS_MAX},
    {"--timeout", "SECONDS", "close a connection if one message takes this long (0: never)",
     take_timeout, .target = &service.timeout},
    {"--max", "BYTES", "the largest message (65535)", take_int, .target = &frame_max, .min = 1,
     .max = WEFT_FRAME_LENGTH_MAX},
    {"--connect", "HOST:PORT", "be the client: send each line of the input, and print each reply",
     take_text, .target = &server_to_call},
    {0},
};

static void echo_frames(weft_io peer)
{
    weft_framer *framer = weft_framer_create(&framing);
    int result = framer ? 1 : -1;
    while (result > 0) {
        struct weft_frame frame;
        weft_scope scope = weft_timeout(service.timeout);
        result = weft_framer_read(framer, peer, &frame);
        if (result > 0 && weft_framer_write(framer, peer, frame.data, frame.size) < 0)
            result = -1;
        weft_scope_end(scope);
    }
    if (result < 0 && errno == EMSGSIZE)
        warnx("closing a connection: a frame is over the limit of %zu bytes", framing.size);
    else if (result < 0 && errno == EPROTO)
        warnx("closing a connection: a frame was cut short");
    else if (result < 0)
        warn("closing a connection");
    weft_framer_destroy(framer);
}

int main(int argc, char **argv)
{
    parse_flags(argc, argv, usage, flags, 0);
    if (!server_to_call) {
        framing.size = frame_max ? frame_max : WEFT_FRAME_LENGTH_MAX;
        service.handle = echo_frames;
        serve("127.0.0.1:9091");
    }
    if (service.address || service.workers || service.timeout != WEFT_FOREVER || frame_max)
        errx(2, "--connect takes no other option");
    prepare_process();
    struct addrinfo *found = resolve(server_to_call);
    run_client(server_to_call, found);
    freeaddrinfo(found);
    return 0;
}
