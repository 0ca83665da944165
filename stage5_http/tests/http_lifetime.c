/* A request's timeout, its cancellation and its stack. No test here opens a port. */
#include "support/peers.h"
#include "support/talk.h"

#include <signal.h>
#include <weft/log.h>
#include <weft/timer.h>

#define SHORT (20 * WEFT_MS)

static int greet(weft_http_request *request, void *arg)
{
    (void)arg;
    return weft_http_text(request, 200, "Hello, %s!", weft_http_param(request, "name"));
}

static void greets_by_name(void)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "GET /hello/:name", greet, NULL);
    weft_http_server *server = weft_http_server_create(router, NULL);
    weft_http_client *client =
        weft_http_client_create(&(struct weft_http_client_options){.server = server});

    weft_http_response *response = weft_http_fetch(client, "http://test/hello/Ada", NULL);
    ck_assert_int_eq(weft_http_response_status(response), 200);
    ck_assert_str_eq(weft_http_response_body(response, NULL), "Hello, Ada!");

    weft_http_response_close(response);
    weft_http_client_destroy(client);
    weft_http_server_destroy(server);
}

TEST(lifetime_a_handler_is_tested_with_no_port)
{
    run_on_fibers(2, greets_by_name);
}

static weft_http_server *server;
static weft_http_client *client;

static void start(weft_http_router *router, const struct weft_http_options *options)
{
    weft_logger_set_level(weft_logger_get("http"), WEFT_LOG_OFF);
    weft_http_route(router, "GET /hello/:name", greet, NULL);
    server = weft_http_server_create(router, options);
    ck_assert_ptr_nonnull(server);
    client = weft_http_client_create(&(struct weft_http_client_options){.server = server});
}

static void stop(void)
{
    weft_http_client_destroy(client);
    weft_http_server_destroy(server);
}

static weft_stream *open_and_send(const char *text)
{
    weft_stream *stream = weft_stream_open(weft_http_server_dial(server));
    talk_send(stream, text);
    return stream;
}

static int nap(weft_http_request *request, void *arg)
{
    (void)arg;
    return weft_sleep(5 * SHORT) < 0 ? -1 : weft_http_text(request, 200, "awake");
}

static int apologise(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_sleep(WEFT_FOREVER);
    return weft_http_text(request, 504, "sorry");
}

static int begin_and_nap(weft_http_request *request, void *arg)
{
    weft_http_begin(request, 200, NULL, WEFT_HTTP_UNKNOWN_LENGTH);
    return nap(request, arg);
}

FIBER_TEST(lifetime_timeouts_of_the_server_and_of_routes, 1)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/nap", nap, NULL);
    weft_http_route(router, "/sorry", apologise, NULL);
    weft_http_route(router, "/begun", begin_and_nap, NULL);
    struct weft_http_route_options route = {.timeout = 60 * WEFT_SECOND};
    weft_http_route_with(router, "/longer", nap, NULL, &route);
    route.timeout = WEFT_FOREVER;
    weft_http_route_with(router, "/exempt", nap, NULL, &route);
    start(router, &(struct weft_http_options){.handler_timeout = SHORT});

    assert_fetches(client, "http://test/nap", NULL, 503, NULL);
    assert_fetches(client, "http://test/sorry", NULL, 504, "sorry");
    assert_fetches(client, "http://test/longer", NULL, 200, "awake");
    assert_fetches(client, "http://test/exempt", NULL, 200, "awake");
    ck_assert_uint_eq(weft_http_server_stats(server).connections.accepted, 1);

    weft_http_response *response = weft_http_fetch(client, "http://test/begun", NULL);
    ck_assert(!response || !weft_http_response_body(response, NULL));
    weft_http_response_close(response);
    stop();
}

FIBER_TEST(lifetime_bad_options_are_refused, 1)
{
    const struct weft_http_options bad[] = {
        {.handler_timeout = -1}, {.stack_size = 4096}, {.stack_size = SIZE_MAX}};
    for (int i = 0; i < COUNT(bad); i++) {
        ck_assert_ptr_null(weft_http_server_create(weft_http_router_create(), &bad[i]));
        ck_assert_int_eq(errno, EINVAL);
    }
    weft_http_router *router = weft_http_router_create();
    struct weft_http_route_options route = {.timeout = -1};
    assert_fails(weft_http_route_with(router, "/", nap, NULL, &route), EINVAL);
    start(weft_http_router_create(), NULL);
    weft_http_server_shutdown(server, 0);
    assert_fails(weft_http_server_dial(server), ECONNREFUSED);
    weft_http_router_destroy(router);
    stop();
}

static void main_with_bad_options(void)
{
    struct weft_http_options options = {.handler_timeout = -1};
    exit(weft_http_main_with("127.0.0.1:0", weft_http_router_create(), &options));
}

TEST(lifetime_options_reach_the_server_of_a_whole_program)
{
    struct outcome outcome = run_function(main_with_bad_options);
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.output, "cannot start: Invalid argument");
}

static atomic_int libraries_waiting, libraries_failed;

/* Waits as libpq does. It must find a broken connection, and never a poll that fails. */
static int call_library(weft_http_request *request, void *arg)
{
    (void)request, (void)arg;
    int ends[2];
    socket_pair(ends);
    libraries_waiting++;
    ck_assert_int_eq(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1), 1);
    ck_assert_int_le(read(ends[0], &(char){0}, 1), 0);
    close(ends[0]);
    close(ends[1]);
    libraries_failed++;
    return -1;
}

FIBER_TEST(lifetime_a_library_sees_a_timeout_or_a_client_that_left_as_a_broken_connection, 1)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route_with(router, "/timed", call_library, NULL,
                         &(struct weft_http_route_options){.timeout = SHORT});
    weft_http_route_with(router, "/watched", call_library, NULL,
                         &(struct weft_http_route_options){.cancel_on_leave = true});
    start(router, NULL);
    assert_fetches(client, "http://test/timed", NULL, 503, NULL);
    ck_assert_int_eq(libraries_failed, 1);

    weft_stream *stream = open_and_send("GET /watched HTTP/1.1\r\nHost: h\r\n\r\n");
    while (libraries_waiting < 2)
        weft_sleep(WEFT_MS);
    weft_stream_close(stream);
    while (libraries_failed < 2)
        weft_sleep(WEFT_MS);
    assert_fetches(client, "http://test/hello/you", NULL, 200, "Hello, you!");
    stop();
}

static int upgrade_and_nap(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_stream *stream = weft_http_upgrade(request, "other");
    return !stream || weft_sleep(600 * WEFT_MS) < 0 ? -1 : weft_stream_write(stream, "awake", 5);
}

FIBER_TEST(lifetime_a_client_that_only_ends_its_sending_has_not_left, 1)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/nap", nap, NULL);
    weft_http_route(router, "/upgrade", upgrade_and_nap, NULL);
    start(router, &(struct weft_http_options){.cancel_on_leave = true});
    const char *requests[] = {
        "GET /nap HTTP/1.1\r\nHost: h\r\n\r\n",
        "GET /upgrade HTTP/1.1\r\nHost: h\r\nConnection: upgrade\r\nUpgrade: other\r\n\r\n"};
    for (int i = 0; i < COUNT(requests); i++) {
        weft_stream *stream = open_and_send(requests[i]);
        shutdown(weft_io_fd(weft_stream_io(stream)), SHUT_WR);
        assert_response(talk_until_closed(stream), i == 0 ? 200 : 101, "awake");
    }
    stop();
}

static size_t stack_size;
static atomic_bool stack_was_enough;

__attribute__((noinline)) static void use_stack(void *arg)
{
    (void)arg;
    volatile char large[300 << 10];
    for (size_t i = sizeof large; i > 0; i -= 1024)
        large[i - 1] = 1;
    stack_was_enough = large[1023];
}

static int handle_with_stack(weft_http_request *request, void *arg)
{
    use_stack(arg);
    return weft_http_text(request, 200, "done");
}

static void call_handler(void)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/", handle_with_stack, NULL);
    start(router, &(struct weft_http_options){.stack_size = stack_size});
    assert_fetches(client, "http://test/", NULL, 200, "done");
    stop();
}

static void fire_timer(void)
{
    stack_was_enough = false;
    weft_timer *timer = weft_timer_create(use_stack, NULL);
    assert_fails(weft_timer_set_stack_size(timer, SIZE_MAX), EINVAL);
    ck_assert_int_eq(weft_timer_set_stack_size(timer, stack_size), 0);
    weft_timer_set(timer, 0, 0);
    while (!stack_was_enough)
        weft_sleep(WEFT_MS);
    weft_timer_destroy(timer);
}

static void run_handler(void)
{
    run_on_fibers(1, call_handler);
}

static void run_timer(void)
{
    run_on_fibers(1, fire_timer);
}

TEST(lifetime_handlers_and_timers_can_have_a_larger_stack)
{
    stack_size = 1 << 20;
    run_handler();
    run_timer();
}

TEST(lifetime_an_overflow_report_names_the_way_to_a_larger_stack)
{
    if (test_is_instrumented())
        skip_test("the tool would report the crash itself");
    struct outcome outcome = run_function(run_handler);
    ck_assert_int_eq(outcome.status, 128 + SIGSEGV);
    assert_contains(outcome.output, "set .stack_size in struct weft_http_options.");
    assert_contains(run_function(run_timer).output, "call weft_timer_set_stack_size.");
}
