/* A server that echoes whole messages, each framed by a 2-byte big-endian length. */
#include "../serve.h"
#include "client.h"

#include <getopt.h>
#include <weft/framing.h>

static const char usage[] =
    "usage: weft-frames [--listen HOST:PORT] [--workers N] [--timeout SECONDS] [--max BYTES]\n"
    "       weft-frames --connect HOST:PORT\n"
    "Echoes messages that are framed by a 2-byte big-endian length.\n"
    "  --listen   the address (127.0.0.1:9091); port 0 takes any free port\n"
    "  --workers  how many threads (one for each CPU)\n"
    "  --timeout  close a connection if one message takes this long (0: never)\n"
    "  --max      the largest message (65535)\n"
    "  --connect  be the client: send each line of the input, and print each reply\n";

static struct weft_framing framing = {.size = WEFT_FRAME_LENGTH_MAX};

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
    static const struct option options[] = {
        {"listen", required_argument, NULL, 'l'},
        {"workers", required_argument, NULL, 'w'},
        {"timeout", required_argument, NULL, 't'},
        {"max", required_argument, NULL, 'm'},
        {"connect", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool serving = false, connecting = false;
    service.address = "127.0.0.1:9091";
    service.handle = echo_frames;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        serving |= option != 'c';
        connecting |= option == 'c';
        if (option == 'l' || option == 'c')
            service.address = optarg;
        else if (option == 'w')
            service.workers = (int)parse_count("--workers", optarg, 0, WEFT_WORKERS_MAX);
        else if (option == 't')
            service.timeout = parse_timeout(optarg);
        else if (option == 'm')
            framing.size = parse_count("--max", optarg, 1, WEFT_FRAME_LENGTH_MAX);
        else if (option == 'h')
            return fputs(usage, stdout) < 0;
        else
            return 2;
    }
    if (optind < argc)
        errx(2, "unexpected argument '%s'; see --help", argv[optind]);
    if (!connecting)
        serve();
    if (serving)
        errx(2, "--connect takes no other option");
    struct addrinfo *found = resolve(service.address);
    run_client(service.address, found);
    freeaddrinfo(found);
    return 0;
}
