/* Five ways to spread a server over threads, under even and under skewed load. Each connection
 * sends its next request when it has its reply. Both loads ask for the same work on average, but
 * the skewed one asks for all of it on every other connection. */
#include "launch.h"

#include <bench.h>
#include <stdbool.h>
#include <sys/epoll.h>

enum { CONNECTIONS = 32, RUNS = 3, RUN_MS = 300 };

struct load {
    const char *name;
    unsigned char microseconds[2]; /* of even and of odd connections */
};

struct result {
    double requests, work; /* a second: replies, and milliseconds of computing */
    int served;            /* connections that got any reply */
};

static struct result generate(struct server server, const struct load *load)
{
    int poller = epoll_create1(0), fds[CONNECTIONS];
    for (int i = 0; i < CONNECTIONS; i++) {
        fds[i] = dial(server);
        epoll_ctl(poller, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){EPOLLIN, {.u32 = i}});
        send(fds[i], &load->microseconds[i % 2], 1, MSG_NOSIGNAL);
    }
    struct result result = {0};
    bool served[CONNECTIONS] = {0};
    for (double end = bench_now() + RUN_MS * 1e6; bench_now() < end;) {
        struct epoll_event events[CONNECTIONS];
        for (int n = epoll_wait(poller, events, CONNECTIONS, 10); n-- > 0;) {
            unsigned i = events[n].data.u32;
            unsigned char byte;
            if (recv(fds[i], &byte, 1, 0) != 1 || send(fds[i], &byte, 1, MSG_NOSIGNAL) != 1)
                errx(1, "the server dropped a connection");
            result.requests += 1000.0 / RUN_MS;
            result.work += (double)byte / RUN_MS;
            result.served += !served[i];
            served[i] = true;
        }
    }
    for (int i = 0; i < CONNECTIONS; i++)
        close(fds[i]);
    close(poller);
    return result;
}

static void measure(const char *self, const char *program, const struct load *load)
{
    double requests[RUNS], work[RUNS], served[RUNS];
    char name[128];
    snprintf(name, sizeof name, "../%s", program);
    for (int run = 0; run < RUNS; run++) {
        struct server server = launch(self, name, NULL);
        struct result result = generate(server, load);
        stop(server);
        requests[run] = result.requests;
        work[run] = result.work;
        served[run] = result.served;
    }
    snprintf(name, sizeof name, "%s/%s/requests", load->name, program);
    bench_report(name, "1/s", requests, RUNS);
    snprintf(name, sizeof name, "%s/%s/work", load->name, program);
    bench_report(name, "ms/s", work, RUNS);
    snprintf(name, sizeof name, "%s/%s/served", load->name, program);
    bench_report(name, "connections", served, RUNS);
}

int main(int argc, char **argv)
{
    (void)argc;
    static const struct load loads[] = {{"even", {100, 100}}, {"skewed", {200, 0}}};
    static const char *const programs[] = {"raw_thread_per_connection", "raw_poller_per_connection",
                                           "raw_poller_per_thread", "raw_shared_poller",
                                           "fiber_per_connection"};
    for (size_t i = 0; i < sizeof loads / sizeof *loads; i++)
        for (size_t j = 0; j < sizeof programs / sizeof *programs; j++)
            measure(argv[0], programs[j], &loads[i]);
    return 0;
}
