/* The transport seam, with a toy in place of TLS. */
#include "support/peers.h"
#include "support/talk.h"
#include "support/toy_transport.h"

#include <fcntl.h>
#include <weft/sync.h>
#include <weft/websocket.h>

#define GET(path) "GET " path " HTTP/1.1\r\nHost: h\r\n\r\n"

static weft_http_server *server;
static weft_http_client *client;
static char address[WEFT_ADDRESS_TEXT_MAX];

static int hello(weft_http_request *request, void *arg)
{
    (void)arg;
    return weft_http_text(request, 200, weft_http_is_secure(request) ? "hello" : "plain");
}

/* Serves `handler` at every path but /hello. */
static void start(weft_http_handler *handler, void *arg, const struct weft_http_options *options)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/hello", hello, NULL);
    weft_http_route(router, "/*", handler, arg);
    server = weft_http_server_create(router, options);
    ck_assert_ptr_nonnull(server);
    weft_address bound;
    ck_assert_int_eq(weft_http_server_listen_over(server, "127.0.0.1:0", &toy_transport, &bound),
                     0);
    weft_address_format(&bound, address);
    client =
        weft_http_client_create(&(struct weft_http_client_options){.transport = &toy_transport});
}

static void stop(void)
{
    weft_http_client_destroy(client);
    weft_http_server_destroy(server);
    ck_assert_int_eq(toy_sessions, 0);
}

static weft_stream *open_and_send(const char *text)
{
    weft_stream *stream = weft_stream_open_over(weft_dial(address), &toy_transport, "127.0.0.1");
    ck_assert_ptr_nonnull(stream);
    talk_send(stream, text);
    return stream;
}

FIBER_TEST(transport_connections_are_kept_apart_from_plain_ones, 1)
{
    start(hello, NULL, NULL);
    assert_fetches(client, url_of("https", address, "/"), NULL, 200, "hello");
    /* On the kept connection this would succeed. On a new one, the handshake fails. */
    ck_assert_ptr_null(weft_http_fetch(client, url_of("http", address, "/"), NULL));
    assert_fetches(client, url_of("HTTPS", address, "/"), NULL, 200, "hello");
    ck_assert_int_eq(toy_handshakes, 1);

    weft_stream *plain = weft_stream_open(weft_http_server_dial(server));
    talk_send(plain, "GET / HTTP/1.0\r\n\r\n");
    assert_response(talk_until_closed(plain), 200, "plain");

    char by_name[64];
    snprintf(by_name, sizeof by_name, "localhost%s", strchr(address, ':'));
    ck_assert_ptr_null(weft_http_fetch(client, url_of("https", by_name, "/"), NULL));
    ck_assert_int_eq(errno, EKEYREJECTED);
    stop();
}

TEST(transport_that_is_missing_is_named_in_the_error)
{
    const char *commands[] = {"fetch https://127.0.0.1:1/", "ws_talk wss://127.0.0.1:1/ hi"};
    for (int i = 0; i < COUNT(commands); i++) {
        struct outcome outcome = run_command("$TEST_BUILD/stage5/%s", commands[i]);
        ck_assert_int_eq(outcome.status, 1);
        assert_contains(outcome.output, i == 0 ? "https:// needs TLS" : "wss:// needs TLS");
        assert_contains(outcome.output, "docs/tls.md");
        assert_contains(outcome.output, strerror(EPROTONOSUPPORT));
    }
}

static void echo_16_mib(void)
{
    start(stream_back, NULL, &(struct weft_http_options){.max_body = WEFT_HTTP_UNLIMITED});
    assert_long_echo(client, url_of("https", address, "/"), false);
    stop();
}

TEST_WITH_LIMIT(transport_carries_a_long_body_both_ways_at_once, 30)
{
    run_on_fibers(2, echo_16_mib);
}

enum { FILE_SIZE = 300001, FILE_OFFSET = 7 };

static int send_file(weft_http_request *request, void *file)
{
    if (weft_http_begin(request, 200, NULL, WEFT_HTTP_UNKNOWN_LENGTH) < 0)
        return -1;
    return weft_http_sendfile(request, *(int *)file, FILE_OFFSET, FILE_SIZE - FILE_OFFSET);
}

FIBER_TEST(transport_is_not_bypassed_by_sendfile, 1)
{
    static char content[FILE_SIZE + 1];
    unsigned seed = 1;
    for (int i = 0; i < FILE_SIZE; i++)
        content[i] = (char)('a' + test_random(&seed, 26));
    char path[300];
    snprintf(path, sizeof path, "%s/file", test_dir());
    int file = open(path, O_RDWR | O_CREAT, 0600);
    ck_assert_int_eq(write(file, content, FILE_SIZE), FILE_SIZE);
    start(send_file, &file, NULL);
    assert_fetches(client, url_of("https", address, "/"), NULL, 200, content + FILE_OFFSET);
    stop();
    close(file);
}

FIBER_TEST(transport_input_that_was_read_ahead_is_served_and_a_doze_keeps_the_session, 1)
{
    enum { REQUESTS = 256, SIZE = 32 }; /* so that the stream's buffer ends between two */
    static char requests[REQUESTS * SIZE + 1];
    for (int i = 0; i < REQUESTS; i++)
        memcpy(requests + i * SIZE, GET("/hello"), SIZE + 1);
    start(hello, NULL, NULL);
    weft_stream *stream = open_and_send(requests);
    for (int i = 0; i < REQUESTS; i++)
        assert_response(talk_until(stream, "hello"), 200, "hello");

    while (weft_http_server_stats(server).connections.dozing == 0)
        weft_sleep(10 * WEFT_MS);
    talk_send(stream, GET("/hello"));
    assert_response(talk_until(stream, "hello"), 200, "hello");

    /* An idle connection's end is announced too: without that, the read would fail. */
    ck_assert_int_eq(weft_http_server_shutdown(server, WEFT_FOREVER), 0);
    ck_assert_str_eq(talk_until_closed(stream), "");
    stop();
}

/* Answers a request with `arg` and a ticket. A body that has no length ends with the connection. */
static enum weft_tcp_next reply(weft_tcp_connection *connection, weft_stream *stream, void *arg)
{
    (void)connection;
    char line[256];
    do {
        if (weft_stream_read_line(stream, line, sizeof line) <= 0)
            return WEFT_TCP_CLOSE;
    } while (strcmp(line, "\r\n") != 0);
    const char *text = *(const char **)arg;
    int socket = weft_io_fd(weft_stream_io(stream));
    talk_send(stream, text);
    if (strstr(text, "cut"))
        shutdown(socket, SHUT_WR);
    if (!strstr(text, "Content-Length"))
        return WEFT_TCP_CLOSE;
    weft_sleep(WEFT_MS); /* the client has read the response when the ticket comes */
    toy_send_ticket(weft_stream_io(stream));
    *(const char **)arg = NULL;
    return WEFT_TCP_AGAIN;
}

FIBER_TEST(transport_tells_a_ticket_from_input_and_an_end_from_a_cut, 1)
{
    const char *text = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nkept";
    weft_tcp_server *peer = weft_tcp_server_create(reply, &text, NULL);
    weft_address bound;
    ck_assert_int_eq(weft_tcp_server_listen_over(peer, "127.0.0.1:0", &toy_transport, &bound), 0);
    const char *url = url_of("https", weft_address_format(&bound, address), "/");
    client =
        weft_http_client_create(&(struct weft_http_client_options){.transport = &toy_transport});

    assert_fetches(client, url, NULL, 200, "kept");
    while (text)
        weft_sleep(WEFT_MS);
    text = "HTTP/1.1 200 OK\r\n\r\nwhole";
    assert_fetches(client, url, NULL, 200, "whole");
    ck_assert_int_eq(toy_handshakes, 1);

    text = "HTTP/1.1 200 OK\r\n\r\ncut";
    weft_http_response *response = weft_http_fetch(client, url, NULL);
    ck_assert_ptr_nonnull(response);
    ck_assert_ptr_null(weft_http_response_body(response, NULL));
    ck_assert_msg(errno == ENODATA || errno == ECONNRESET, "%s", strerror(errno));
    weft_http_response_close(response);
    weft_tcp_server_destroy(peer);
    stop();
}

enum { MESSAGES = 40, MESSAGE_SIZE = 100000 };

static int echo_messages(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_ws *ws = weft_ws_accept(request, NULL);
    struct weft_ws_message message;
    while (ws && weft_ws_receive(ws, &message) > 0)
        weft_ws_send(ws, message.type, message.data, message.size);
    weft_ws_destroy(ws);
    return 0;
}

static void send_messages(void *ws)
{
    static char data[MESSAGE_SIZE];
    for (int i = 0; i < MESSAGES; i++)
        ck_assert_int_eq(
            weft_ws_send(ws, WEFT_WS_BINARY, memset(data, i, sizeof data), sizeof data), 0);
}

FIBER_TEST(transport_carries_a_websocket_that_two_workers_use, 2)
{
    start(echo_messages, NULL, NULL);
    weft_ws *ws =
        weft_ws_connect(url_of("wss", address, "/"), &(struct weft_ws_options){.client = client});
    ck_assert_ptr_nonnull(ws);
    weft_fiber *sender = spawn_on(1 - weft_worker_index(), send_messages, ws);
    for (int i = 0; i < MESSAGES; i++) {
        struct weft_ws_message message;
        ck_assert_int_eq(weft_ws_receive(ws, &message), 1);
        ck_assert_uint_eq(message.size, MESSAGE_SIZE);
        ck_assert(message.data[0] == i && message.data[MESSAGE_SIZE - 1] == i);
    }
    join(sender);
    weft_ws_destroy(ws);
    stop();
}

static atomic_int handler_error;

static void await_handler_error(int expected)
{
    while (!handler_error)
        weft_sleep(WEFT_MS);
    ck_assert_int_eq(handler_error, expected);
}

static int wait_for_ever(weft_http_request *request, void *started)
{
    (void)request;
    weft_semaphore_post(started);
    handler_error = weft_sleep(WEFT_FOREVER) < 0 ? errno : -1;
    return -1;
}

FIBER_TEST(transport_does_not_hide_that_the_client_has_left, 1)
{
    weft_semaphore *started = weft_semaphore_create(0);
    start(wait_for_ever, started, &(struct weft_http_options){.cancel_on_leave = true});
    weft_stream *stream = open_and_send(GET("/"));
    weft_semaphore_wait(started);
    weft_stream_close(stream);
    await_handler_error(ECANCELED);
    stop();
    weft_semaphore_destroy(started);
}

static int write_for_ever(weft_http_request *request, void *arg)
{
    (void)arg;
    static const char zeros[50000];
    weft_http_begin(request, 200, NULL, WEFT_HTTP_UNKNOWN_LENGTH);
    while (weft_http_write(request, zeros, sizeof zeros) == 0)
        continue;
    handler_error = errno;
    return -1;
}

FIBER_TEST(transport_leaves_the_send_timeout_in_force, 1)
{
    start(write_for_ever, NULL, &(struct weft_http_options){.send_timeout = 100 * WEFT_MS});
    weft_stream *stream = open_and_send(GET("/"));
    await_handler_error(ETIMEDOUT);
    weft_stream_close(stream);
    stop();
}

FIBER_TEST(transport_handshakes_have_a_time_limit_and_do_not_hold_up_a_shutdown, 1)
{
    start(hello, NULL, &(struct weft_http_options){.header_timeout = 20 * WEFT_MS});
    ck_assert_str_eq(talk_until_closed(weft_stream_open(weft_dial(address))), "");
    stop();

    start(hello, NULL, &(struct weft_http_options){.header_timeout = WEFT_FOREVER});
    weft_io silent = weft_dial(address);
    ck_assert_int_eq(weft_http_server_shutdown(server, WEFT_FOREVER), 0);
    weft_close(silent);
    weft_http_server_destroy(server);
    server = NULL;

    weft_io mute = weft_listen("127.0.0.1:0");
    weft_address bound;
    weft_address_local(&bound, mute);
    weft_http_client *hasty = weft_http_client_create(&(struct weft_http_client_options){
        .transport = &toy_transport, .connect_timeout = 20 * WEFT_MS});
    ck_assert_ptr_null(
        weft_http_fetch(hasty, url_of("https", weft_address_format(&bound, address), "/"), NULL));
    ck_assert_int_eq(errno, ETIMEDOUT);
    weft_http_client_destroy(hasty);
    weft_close(mute);
    stop();
}
