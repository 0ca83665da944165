/* An echo server in plain sequential code: one fiber for each connection. */
#include "serve.h"

static const char usage[] = "usage: weft-echo [FLAG]...\nSends back whatever it receives.";

static const struct flag flags[] = {
    {"--listen", "HOST:PORT", "the address (127.0.0.1:9090); port 0 takes any free port", take_text,
     .target = &service.address},
    {"--workers", "N", "how many threads (one for each CPU)", take_int, .target = &service.workers,
     .max = WEFT_WORKERS_MAX},
    {"--timeout", "SECONDS", "close a connection that makes no progress this long (0: never)",
     take_timeout, .target = &service.timeout},
    {0},
};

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
    service.handle = echo;
    parse_flags(argc, argv, usage, flags, 0);
    serve("127.0.0.1:9090");
}
