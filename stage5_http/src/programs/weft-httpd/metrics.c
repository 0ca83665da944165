/* /_/metrics, in the text format of Prometheus. */
#include "httpd.h"

#include <inttypes.h>
#include <weft/inspect.h>

static void describe(weft_http_request *request, const char *name, const char *type,
                     const char *help)
{
    weft_http_printf(request, "# HELP weft_%s %s\n# TYPE weft_%s %s\n", name, help, name, type);
}

static void sample(weft_http_request *request, const char *name, uint64_t value)
{
    weft_http_printf(request, "weft_%s %" PRIu64 "\n", name, value);
}

static void write_server(weft_http_request *request, struct weft_http_stats stats)
{
    describe(request, "http_requests_total", "counter", "Requests begun.");
    sample(request, "http_requests_total", stats.requests);
    describe(request, "http_responses_total", "counter", "Responses ended, by class of status.");
    for (int hundreds = 1; hundreds <= 5; hundreds++)
        weft_http_printf(request, "weft_http_responses_total{class=\"%dxx\"} %" PRIu64 "\n",
                         hundreds, stats.responses[hundreds]);
    describe(request, "connections_accepted_total", "counter", "Connections accepted.");
    sample(request, "connections_accepted_total", stats.connections.accepted);
    describe(request, "connections_open", "gauge", "Connections open.");
    sample(request, "connections_open", stats.connections.open);
    describe(request, "connections_idle", "gauge", "Open connections between requests.");
    sample(request, "connections_idle", stats.connections.idle);
    describe(request, "connections_dozing", "gauge", "Idle connections without a fiber.");
    sample(request, "connections_dozing", stats.connections.dozing);
}

int serve_metrics(weft_http_request *request, void *arg)
{
    (void)arg;
    struct weft_stats stats;
    struct weft_worker_stats workers[WEFT_WORKERS_MAX];
    if (weft_snapshot(&stats, workers, WEFT_WORKERS_MAX) < 0 ||
        weft_http_begin(request, 200, "text/plain; version=0.0.4; charset=utf-8",
                        WEFT_HTTP_UNKNOWN_LENGTH) < 0)
        return -1;

    write_server(request, weft_http_server_stats(httpd.server));
    describe(request, "log_lines_dropped_total", "counter", "Log lines that could not be written.");
    sample(request, "log_lines_dropped_total", weft_log_dropped());
    describe(request, "fibers", "gauge", "Fibers that have not ended, by state.");
    sample(request, "fibers{state=\"ready\"}", stats.ready);
    sample(request, "fibers{state=\"running\"}", stats.running);
    sample(request, "fibers{state=\"parked\"}", stats.parked);
    describe(request, "worker_queued_fibers", "gauge", "Ready fibers that wait for a worker.");
    for (int i = 0; i < stats.workers; i++)
        weft_http_printf(request, "weft_worker_queued_fibers{worker=\"%d\"} %zu\n", i,
                         workers[i].queued);
    return 0;
}
