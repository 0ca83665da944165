/* The routes that show what a handler can do. */
#include "../../base/helper.h"
#include "httpd.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/websocket.h>

enum { SLEEP_MAX_MS = 60000, STREAM_MAX_LINES = 1000000 };

/* The query's number from 0 to `max`. Otherwise it answers 400 and returns -1. */
static long query_number(weft_http_request *request, const char *name, long max)
{
    const char *text = weft_http_query(request, name);
    bool digits = text && *text && !text[strspn(text, "0123456789")];
    long number = digits ? strtol(text, NULL, 10) : -1;
    if (number >= 0 && number <= max)
        return number;
    weft_http_text(request, 400, "%s must be a number from 0 to %ld\n", name, max);
    return -1;
}

static int hello(weft_http_request *request, void *arg)
{
    (void)arg;
    static const char text[] = "Hello, World!";
    return weft_http_respond(request, 200, "text/plain", text, sizeof text - 1);
}

static int echo(weft_http_request *request, void *arg)
{
    (void)arg;
    size_t size;
    const char *body = weft_http_body(request, &size);
    return body ? weft_http_respond(request, 200, "application/octet-stream", body, size) : -1;
}

struct sleeper {
    weft_ws *ws;
    weft_fiber *fiber;
};

/* Only a fiber that receives can see a WebSocket's client leave. */
static void cancel_at_close(void *arg)
{
    const struct sleeper *sleeper = arg;
    while (weft_ws_receive(sleeper->ws, &(struct weft_ws_message){0}) > 0)
        continue;
    if (weft_check() == 0) /* otherwise the sleep is over, and this fiber is being stopped */
        weft_cancel(sleeper->fiber);
}

/* For the front page: the sleep begins with the client's first message, and ends with ours. */
static int sleep_on_websocket(weft_http_request *request, long ms)
{
    weft_ws *ws = weft_ws_accept(request, &(struct weft_ws_options){.max_message = 64});
    struct sleeper sleeper = {ws, weft_self()};
    weft_fiber *receiver = NULL;
    if (ws && weft_ws_receive(ws, &(struct weft_ws_message){0}) > 0)
        receiver = helper_start("ws receiver", cancel_at_close, &sleeper);
    if (receiver && usleep(ms * 1000) == 0)
        weft_ws_send(ws, WEFT_WS_TEXT, "slept", 5);
    helper_stop(&receiver);
    weft_ws_destroy(ws);
    return 0;
}

static int sleep_a_while(weft_http_request *request, void *arg)
{
    (void)arg;
    long ms = query_number(request, "ms", SLEEP_MAX_MS);
    if (ms < 0)
        return 0;
    if (weft_http_header(request, "Sec-WebSocket-Key"))
        return sleep_on_websocket(request, ms);
    if (usleep(ms * 1000) < 0) /* libc's own call, which stage 4 makes park the fiber */
        return -1;
    return weft_http_text(request, 200, "slept %ld ms\n", ms);
}

static int stream_lines(weft_http_request *request, void *arg)
{
    (void)arg;
    long lines = query_number(request, "n", STREAM_MAX_LINES);
    if (lines < 0)
        return 0;
    int result = weft_http_begin(request, 200, "text/plain", WEFT_HTTP_UNKNOWN_LENGTH);
    for (long i = 0; i < lines && result == 0; i++)
        result = weft_http_printf(request, "chunk %ld\n", i);
    return result;
}

/* Whoever serves a site of their own has not asked for an open chat room on it. */
static bool wants_front_page(const struct settings *settings)
{
    if (settings->front_page == FRONT_PAGE_AUTO)
        return !*settings->site && settings->files.count == 0 && settings->proxy.count == 0;
    return settings->front_page == FRONT_PAGE_ON;
}

void add_demo_routes(weft_http_router *router, const struct settings *settings)
{
    static const struct {
        const char *pattern;
        weft_http_handler *handler;
    } routes[] = {
        {"GET /hello", hello},         {"POST /echo", echo},          {"PUT /echo", echo},
        {"GET /sleep", sleep_a_while}, {"GET /stream", stream_lines}, {"GET /ws", echo_messages},
    };
    if (wants_front_page(settings)) {
        weft_http_route(router, "GET /", front_page, NULL);
        weft_http_route(router, "GET /chat", join_chat, NULL);
    }
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        /* A route must not hide a site's own file or folder. */
        const char *name = strchr(routes[i].pattern, '/') + 1;
        /* The other handlers wait only for their client, so they notice when it leaves. */
        struct weft_http_route_options options = {.cancel_on_leave =
                                                      routes[i].handler == sleep_a_while};
        if (!*settings->site || !folder_has(settings->site, name))
            weft_http_route_with(router, routes[i].pattern, routes[i].handler, NULL, &options);
    }
}
