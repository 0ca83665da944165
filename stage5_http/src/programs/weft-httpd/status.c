/* /_/status and /_/config. A timer takes a sample each second. The page draws the last two minutes
 * of them as inline SVG and reloads itself, so it needs no script. */
#include "httpd.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <weft/inspect.h>

enum { SAMPLES = 120, PLOT_HEIGHT = 40 };
enum series { REQUEST_RATE, CONNECTIONS, FIBERS, READY_FIBERS, SERIES_COUNT };

static const struct {
    const char *title, *meaning;
} plots[SERIES_COUNT] = {
    [REQUEST_RATE] = {"Requests a second",
                      "The average over 2 s. This page adds 0.5, because it reloads itself."},
    [CONNECTIONS] = {"Open connections", "Clients that are connected, busy or not."},
    [FIBERS] = {"Fibers",
                "Functions under way, each with its own stack. The server needs a few for itself."},
    [READY_FIBERS] = {"Fibers in run queues",
                      "Ready to run, and waiting for a thread. Many of them mean overload."},
};

struct history {
    double values[SERIES_COUNT][SAMPLES]; /* the newest last */
};

static weft_time started;
static struct count {
    weft_time at;
    uint64_t requests;
} older, newer; /* at the last two samples */
static pthread_mutex_t history_lock = PTHREAD_MUTEX_INITIALIZER;
static struct history history;

static void take_sample(void *arg)
{
    (void)arg;
    struct weft_http_stats server = weft_http_server_stats(httpd.server);
    struct weft_stats fibers;
    weft_snapshot(&fibers, NULL, 0);

    /* Over a single second, a client that also keeps a one-second rhythm could show as 0, 2, 0. */
    struct count now = {weft_now(), server.requests};
    double seconds = (double)(now.at - older.at) / WEFT_SECOND;
    double latest[SERIES_COUNT] = {
        [REQUEST_RATE] = (double)(now.requests - older.requests) / seconds,
        [CONNECTIONS] = (double)server.connections.open,
        [FIBERS] = (double)fibers.fibers,
        [READY_FIBERS] = (double)fibers.ready,
    };
    older = newer;
    newer = now;

    pthread_mutex_lock(&history_lock);
    for (int series = 0; series < SERIES_COUNT; series++) {
        double *values = history.values[series];
        memmove(values, values + 1, (SAMPLES - 1) * sizeof *values);
        values[SAMPLES - 1] = latest[series];
    }
    pthread_mutex_unlock(&history_lock);
}

int status_start(void)
{
    started = older.at = newer.at = weft_now();
    httpd.sampler = weft_timer_create(take_sample, NULL);
    return httpd.sampler ? weft_timer_set(httpd.sampler, WEFT_SECOND, WEFT_SECOND) : -1;
}

/* One decimal for a small number that needs it. */
static int decimals(double value)
{
    return value < 100 && (int)(value * 10 + 0.5) % 10 != 0;
}

static void write_plot(weft_http_request *request, enum series series, const double *values)
{
    double latest = values[SAMPLES - 1], peak = 0;
    for (int i = 0; i < SAMPLES; i++)
        peak = values[i] > peak ? values[i] : peak;
    weft_http_printf(request,
                     "<figure><figcaption>%s<br><b>%.*f</b> <small>peak %.*f</small></figcaption>"
                     "<svg viewBox=\"0 -1 %d %d\" role=\"img\" "
                     "aria-label=\"%s, the last two minutes\"><polyline points=\"",
                     plots[series].title, decimals(latest), latest, decimals(peak), peak, SAMPLES,
                     PLOT_HEIGHT + 2, plots[series].title);
    for (int i = 0; i < SAMPLES; i++)
        weft_http_printf(request, "%d,%.1f ", i,
                         PLOT_HEIGHT * (1 - (peak > 0 ? values[i] / peak : 0)));
    weft_http_printf(request, "\"/></svg><p>%s</figure>\n", plots[series].meaning);
}

static void write_workers(weft_http_request *request)
{
    struct weft_stats stats;
    struct weft_worker_stats workers[WEFT_WORKERS_MAX];
    weft_snapshot(&stats, workers, WEFT_WORKERS_MAX);
    weft_http_printf(request, "<h2>Workers</h2><table><tr><th>Worker<th>State<th>Queued"
                              "<th>Stealable<th>Parked\n");
    for (int i = 0; i < stats.workers; i++)
        weft_http_printf(request, "<tr><td>%d<td>%s<td>%zu<td>%zu<td>%zu\n", i,
                         workers[i].asleep ? "asleep" : "running", workers[i].queued,
                         workers[i].stealable, workers[i].parked);
    weft_http_printf(
        request,
        "</table><p>A <dfn>worker</dfn> is a thread that runs fibers. It is <dfn>asleep</dfn> "
        "when it has none to run. A <dfn>queued</dfn> fiber is ready, and waits for its turn. It "
        "is <dfn>stealable</dfn> if another worker may take it. A <dfn>parked</dfn> fiber waits "
        "for input, a timer or a lock, and uses no CPU.\n");
}

static void write_totals(weft_http_request *request, struct weft_http_stats stats)
{
    weft_http_printf(
        request,
        "<h2>Connections</h2><table><tr><th>Accepted<th>Open<th>Idle<th>Idle, with no "
        "fiber<tr><td>%" PRIu64 "<td>%" PRIu64 "<td>%" PRIu64 "<td>%" PRIu64
        "</table><p><dfn>Accepted</dfn> counts every connection since the start. An "
        "<dfn>idle</dfn> one is open, and waits for its next request. After a short time it gives "
        "back its fiber and buffers, and then costs very little memory.\n"
        "<h2>Responses</h2><table><tr><th>1xx<th>2xx<th>3xx<th>4xx<th>5xx<tr>",
        stats.connections.accepted, stats.connections.open, stats.connections.idle,
        stats.connections.dozing);
    for (int hundreds = 1; hundreds <= 5; hundreds++)
        weft_http_printf(request, "<td>%" PRIu64, stats.responses[hundreds]);
    weft_http_printf(
        request,
        "</table><p>By status code, since the start: 1xx is a switch to WebSocket, 2xx success, "
        "3xx a redirect or an unchanged file, 4xx a mistake of the client, and 5xx a failure of "
        "the server.\n");
}

static int serve_status(weft_http_request *request, void *arg)
{
    static const char top[] =
        "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\"><title>Weft status</title>\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta http-equiv=\"refresh\" content=\"2\"><link rel=\"icon\" href=\"data:,\"><style>\n"
        ":root { color-scheme: light dark; font: 16px/1.4 system-ui, sans-serif }\n"
        "body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem } h2 { font-size: 1.1rem }\n"
        "main { display: grid; gap: 1rem;\n"
        "  grid-template-columns: repeat(auto-fit, minmax(12rem, 1fr)) }\n"
        "figure { margin: 0; padding: .75rem; border: 1px solid #8886; border-radius: .5rem }\n"
        "b { font-size: 1.6rem } polyline { fill: none; stroke: #3b82c4 }\n"
        "figure p { margin: .5rem 0 0; font-size: .85rem } svg { display: block }\n"
        "table { border-collapse: collapse; display: block; overflow-x: auto }\n"
        "th, td { padding: .25rem 1rem;\n"
        "  text-align: right; border-bottom: 1px solid #8886 }\n"
        "@media (max-width: 36rem) { th, td { padding: .25rem .2rem; font-size: .75rem } }\n"
        "</style><h1>Weft status</h1>\n";
    (void)arg;
    pthread_mutex_lock(&history_lock);
    struct history shown = history;
    pthread_mutex_unlock(&history_lock);

    if (weft_http_begin(request, 200, "text/html; charset=utf-8", WEFT_HTTP_UNKNOWN_LENGTH) < 0)
        return -1;
    weft_http_printf(request,
                     "%s<p>Up for %" PRId64 " s. The plots show the last two minutes. See also "
                     "<a href=\"config\">the settings</a> and <a href=\"metrics\">the metrics</a>."
                     "</p><main>\n",
                     top, (weft_now() - started) / WEFT_SECOND);
    for (int series = 0; series < SERIES_COUNT; series++)
        write_plot(request, series, shown.values[series]);
    weft_http_printf(request, "</main>\n");
    write_workers(request);
    write_totals(request, weft_http_server_stats(httpd.server));
    return 0;
}

static int serve_config(weft_http_request *request, void *arg)
{
    (void)arg;
    const struct settings *settings = weft_config_acquire(httpd.config);
    char *text = weft_config_print(
        settings, &(struct weft_config_print_options){.comments = true, .hide_secrets = true});
    weft_config_release(settings);
    int result = text ? weft_http_text(request, 200, "%s", text) : -1;
    free(text);
    return result;
}

static int never_cache(weft_http_request *request, void *arg)
{
    (void)arg;
    return weft_http_set_header(request, "Cache-Control", "no-store") ? -1
                                                                      : weft_http_next(request);
}

void add_status_routes(weft_http_router *router)
{
    weft_http_use(router, "/_", never_cache, NULL);
    weft_http_route(router, "GET /_/status", serve_status, NULL);
    weft_http_route(router, "GET /_/config", serve_config, NULL);
    weft_http_route(router, "GET /_/metrics", serve_metrics, NULL);
}
