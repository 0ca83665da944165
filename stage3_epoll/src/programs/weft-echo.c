/* An echo server in plain sequential code: one fiber for each connection. */
#include "serve.h"

#include <getopt.h>

static const char usage[] =
    "usage: weft-echo [--listen HOST:PORT] [--workers N] [--timeout SECONDS]\n"
    "Sends back whatever it receives.\n"
    "  --listen   the address (127.0.0.1:9090); port 0 takes any free port\n"
    "  --workers  how many threads (one for each CPU)\n"
    "  --timeout  close a connection that makes no progress for this long (0: never)\n";

static void echo(weft_io peer)
{
    char buffer[16384];
    for (bool open = true; open;) {
        weft_scope scope = weft_timeout(service.timeout);
        ssize_t got = weft_read(peer, buffer, sizeof buffer);
        weft_scope_end(scope);

        scope = weft_timeout(service.timeout);
        open = got > 0 && weft_write(peer, buffer, got) == got;
        weft_scope_end(scope);
    }
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"listen", required_argument, NULL, 'l'},
        {"workers", required_argument, NULL, 'w'},
        {"timeout", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    service.address = "127.0.0.1:9090";
    service.handle = echo;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'l')
            service.address = optarg;
        else if (option == 'w')
            service.workers = (int)parse_count("--workers", optarg, 0, WEFT_WORKERS_MAX);
        else if (option == 't')
            service.timeout = parse_timeout(optarg);
        else if (option == 'h')
            return fputs(usage, stdout) < 0;
        else
            return 2;
    }
    if (optind < argc)
        errx(2, "unexpected argument '%s'; see --help", argv[optind]);
    serve();
}
