/* The settings of weft-httpd, and how a load turns them into a router. */
#include "httpd.h"

#include <string.h>

WEFT_LOGGER(logger, "httpd");

static const struct weft_setting limits_table[] = {
    WEFT_SETTING(struct limits, request_line, WEFT_CONFIG_SIZE, .initial = "8KiB", .min = "64",
                 .max = "256KiB", .about = "A longer request line gets 414."),
    WEFT_SETTING(struct limits, header_bytes, WEFT_CONFIG_SIZE, .initial = "32KiB", .min = "64",
                 .max = "256KiB", .about = "More bytes of header fields get 431."),
    WEFT_SETTING(struct limits, header_fields, WEFT_CONFIG_INT, .initial = "100", .min = "1",
                 .max = "10000", .about = "More header fields get 431."),
    WEFT_SETTING(struct limits, body, WEFT_CONFIG_SIZE, .initial = "16MiB", .min = "1",
                 .about = "A larger request body gets 413."),
    WEFT_SETTING(struct limits, connections, WEFT_CONFIG_INT, .min = "0",
                 .about = "Further clients wait; 0 is as many as there are descriptors."),
    WEFT_SETTING(struct limits, buffered, WEFT_CONFIG_SIZE,
                 .about =
                     "Memory for all requests, then 503; 0 is 256MiB, or twice the body limit."),
    {0},
};

static const struct weft_setting timeouts_table[] = {
    WEFT_SETTING(struct timeouts, idle, WEFT_CONFIG_DURATION, .initial = "60s", .min = "1ms",
                 .about = "The wait for a connection's next request."),
    WEFT_SETTING(struct timeouts, header, WEFT_CONFIG_DURATION, .initial = "10s", .min = "1ms",
                 .about = "The whole of a request's head."),
    WEFT_SETTING(struct timeouts, body, WEFT_CONFIG_DURATION, .initial = "30s", .min = "1ms",
                 .about = "The wait for each KiB of a request's body."),
    WEFT_SETTING(struct timeouts, send, WEFT_CONFIG_DURATION, .initial = "30s", .min = "1ms",
                 .about = "The wait for a client to take more of a response."),
    WEFT_SETTING(struct timeouts, shutdown, WEFT_CONFIG_DURATION, .initial = "30s",
                 .about = "How long requests in flight may take after SIGTERM or SIGINT."),
    WEFT_SETTING(struct timeouts, proxy, WEFT_CONFIG_DURATION, .initial = "60s", .min = "1ms",
                 .about = "The wait for an upstream's response, or for more of it."),
    WEFT_SETTING(struct timeouts, proxy_connect, WEFT_CONFIG_DURATION, .initial = "5s",
                 .min = "1ms", .about = "The wait for a connection to each upstream."),
    {0},
};

/* Only the form: a name is looked up when the server starts to listen. */
const char *check_address(const void *value)
{
    const char *text = *(const char *const *)value;
    if (strncmp(text, "reuseport:", strlen("reuseport:")) == 0)
        text += strlen("reuseport:");
    return weft_address_is_valid(text) ? NULL : "expected HOST:PORT, [IPV6]:PORT or unix:PATH";
}

static const char *const front_page_choices[] = {"auto", "on", "off", NULL};

static const struct weft_setting table[] = {
    WEFT_SETTING_LIST(struct settings, listen, WEFT_CONFIG_STRING, .initial = "['127.0.0.1:8899']",
                      .required = true, .restart = true, .check = check_address,
                      .about = "Addresses: HOST:PORT, [IPV6]:PORT or unix:PATH."),
    WEFT_SETTING(struct settings, workers, WEFT_CONFIG_INT, .min = "0", .max = "256",
                 .restart = true, .about = "Threads that serve; 0 is one for each CPU."),
    WEFT_SETTING(struct settings, status, WEFT_CONFIG_BOOL, .restart = true,
                 .about = "Serve /_/status, /_/config and /_/metrics, to every client."),
    WEFT_SETTING(struct settings, front_page, WEFT_CONFIG_CHOICE, .choices = front_page_choices,
                 .about = "The page at / and its chat; auto: unless site, files or proxy is set."),
    WEFT_SETTING(struct settings, limits, WEFT_CONFIG_GROUP, .members = limits_table),
    WEFT_SETTING(struct settings, timeouts, WEFT_CONFIG_GROUP, .members = timeouts_table),
    WEFT_SETTING(struct settings, site, WEFT_CONFIG_STRING,
                 .about = "A folder to serve at /, without its dot-files other than .well-known."),
    WEFT_SETTING_MAP(struct settings, files, WEFT_CONFIG_STRING,
                     .about = "Static files: a path prefix, and the folder to serve under it."),
    WEFT_SETTING_MAP(struct settings, proxy, WEFT_CONFIG_STRING,
                     .about =
                         "Gateways: a path prefix, and HOST:PORT[,HOST:PORT...] to forward to."),
    WEFT_SETTING(struct settings, log, WEFT_CONFIG_LOG),
    {0},
};

struct weft_http_options server_options(const struct settings *settings)
{
    return (struct weft_http_options){
        .idle_timeout = settings->timeouts.idle,
        .header_timeout = settings->timeouts.header,
        .body_timeout = settings->timeouts.body,
        .send_timeout = settings->timeouts.send,
        .max_request_line = settings->limits.request_line,
        .max_header_bytes = settings->limits.header_bytes,
        .max_header_fields = settings->limits.header_fields,
        .max_body = settings->limits.body,
        .max_connections = settings->limits.connections,
        .max_buffered = settings->limits.buffered,
    };
}

static int prepare(void *next, const void *old, void *arg)
{
    (void)old, (void)arg;
    struct settings *settings = next;
    weft_http_router *router = weft_http_router_create();
    add_demo_routes(router, settings);
    if (settings->status)
        add_status_routes(router);

    int result = weft_http_router_error(router)
                     ? weft_config_refuse(next, NULL, "%s", weft_http_router_error(router))
                     : add_places(router, settings);
    if (result < 0) {
        weft_http_router_destroy(router);
        return -1;
    }
    weft_http_router_destroy(httpd.next_router); /* of a load that failed at a later step */
    httpd.next_router = router;
    return 0;
}

static void installed(const void *next, const void *old, void *arg)
{
    (void)arg;
    if (!old)
        return;
    struct weft_http_options options = server_options(next);
    if (weft_http_server_update(httpd.server, httpd.next_router, &options) < 0)
        weft_log_error(logger, "the server keeps its old routes and limits: %m");
    httpd.next_router = NULL;
}

weft_config *settings_create(void)
{
    return weft_config_create(&(struct weft_config_options){.table = table,
                                                            .size = sizeof(struct settings),
                                                            .prepare = prepare,
                                                            .installed = installed});
}
