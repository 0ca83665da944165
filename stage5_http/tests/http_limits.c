/* Servers whose peers are slow, gone or too many. */
#include "../src/base/arena.h"
#include "../src/base/buffer.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <talk.h>
#include <weft/http_client.h>
#include <weft/internal/clock.h>
#include <weft/offload.h>

#define GET(path) "GET " path " HTTP/1.1\r\nHost: h\r\n\r\n"

enum { KIB = 1024 };

static weft_http_server *server;
static char zeros[12 << 20];
static atomic_int handler_error = -1;

static void serve(weft_http_handler *handler, struct weft_http_options options)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/*", handler, NULL);
    server = talk_serve(router, &options);
}

static void until_open(uint64_t count)
{
    while (weft_http_server_stats(server).connections.open != count)
        weft_sleep(WEFT_MS);
}

static int fd_of(const weft_stream *stream)
{
    return weft_io_fd(weft_stream_io(stream));
}

TEST(budget_is_shared_by_buffers_and_arenas_and_given_back)
{
    struct budget budget = {.limit = 100 * KIB};
    weft_bytes first = {.budget = &budget}, second = {.budget = &budget};
    struct arena arena = {.budget = &budget};
    ck_assert_int_eq(weft_bytes_put(&first, zeros, BUDGET_FREE), 0);
    ck_assert_uint_eq(budget.used, 0);
    ck_assert_int_eq(weft_bytes_put(&first, zeros, 60 * KIB), 0);
    ck_assert_int_eq(weft_bytes_put(&first, zeros, 40 * KIB), 0); /* with no room to double */
    ck_assert_uint_eq(budget.used, 100 * KIB);

    ck_assert_int_eq(weft_bytes_put(&second, "small", 5), 0);
    assert_fails(weft_bytes_put(&second, zeros, 8 * KIB), ENOBUFS);
    ck_assert_uint_eq(weft_bytes_size(&second), 5);
    ck_assert_ptr_null(arena_alloc(&arena, 8 * KIB));
    bytes_release(&first);
    ck_assert_ptr_nonnull(arena_alloc(&arena, 8 * KIB));
    arena_free(&arena);
    bytes_release(&second);
    ck_assert_uint_eq(budget.used, 0);
}

static int tell_size(weft_http_request *request, void *arg)
{
    (void)arg;
    size_t size;
    return weft_http_body(request, &size) ? weft_http_text(request, 200, "%zu.", size) : -1;
}

static weft_stream *upload(size_t promised, size_t sent)
{
    weft_stream *stream = talk_open("POST / HTTP/1.1\r\nHost: h\r\nConnection: close\r\n");
    weft_stream_printf(stream, "Content-Length: %zu\r\n\r\n", promised);
    weft_stream_write(stream, zeros, sent);
    weft_stream_flush(stream);
    return stream;
}

FIBER_TEST(http_bodies_beyond_the_budget_get_503_until_memory_is_free, 1)
{
    serve(tell_size, (struct weft_http_options){.max_buffered = 100 * KIB});
    assert_response(talk_until_closed(upload(200 * KIB, 200 * KIB)), 503, NULL);
    assert_response(talk_until_closed(upload(90 * KIB, 90 * KIB)), 200, "92160.");

    weft_stream *unfinished = upload(60 * KIB, 60 * KIB - 1);
    assert_response(talk_until_closed(upload(3, 3)), 200, "3.");
    assert_response(talk_until_closed(upload(60 * KIB, 60 * KIB)), 503, NULL);
    talk_send(unfinished, "x");
    assert_response(talk_until_closed(unfinished), 200, "61440.");
    assert_response(talk_until_closed(upload(60 * KIB, 60 * KIB)), 200, "61440.");
    weft_http_server_destroy(server);
}

FIBER_TEST(http_heads_count_against_the_budget, 1)
{
    serve(tell_size, (struct weft_http_options){.max_buffered = 8 * KIB});
    weft_stream *stream = talk_open("GET / HTTP/1.1\r\nHost: h\r\n");
    weft_stream_printf(stream, "X-Long: %020000d\r\n\r\n", 0);
    assert_response(talk_until_closed(stream), 503, NULL);
    assert_response(talk_ask("GET /", ""), 200, "0.");
    weft_http_server_destroy(server);
}

FIBER_TEST(http_clients_beyond_the_limit_wait_for_a_place, 2)
{
    serve(tell_size, (struct weft_http_options){.max_connections = 1});
    weft_stream *clients[3];
    for (int i = 0; i < COUNT(clients); i++)
        clients[i] = talk_open(GET("/"));
    talk_until(clients[0], "0.");
    weft_sleep(60 * WEFT_MS);
    ck_assert_uint_eq(weft_http_server_stats(server).requests, 1);

    weft_stream_close(clients[0]);
    talk_until(clients[1], "0.");
    ck_assert_uint_eq(weft_http_server_stats(server).requests, 2);
    struct weft_http_options more = {.max_connections = 2};
    ck_assert_int_eq(weft_http_server_update(server, weft_http_router_create(), &more), 0);
    talk_until(clients[2], "404 Not Found\n");
    weft_stream_close(clients[1]);
    weft_stream_close(clients[2]);
    weft_http_server_destroy(server);
}

static int tell_worker(weft_http_request *request, void *arg)
{
    (void)arg;
    return weft_http_text(request, 200, "worker %d!", weft_worker_index());
}

static int open_and_ask_worker(weft_stream **stream)
{
    *stream = talk_open(GET("/"));
    const char *answer = talk_until(*stream, "!");
    struct weft_tcp_stats stats;
    while (stats = weft_http_server_stats(server).connections, stats.idle < stats.open)
        weft_sleep(WEFT_MS);
    return answer[strlen(answer) - 2] - '0';
}

FIBER_TEST(http_new_connections_go_to_the_less_busy_worker, 2)
{
    serve(tell_worker, (struct weft_http_options){0});
    weft_stream *streams[8];
    int workers[COUNT(streams)], closed = 0, moved = 0;
    for (int i = 0; i < COUNT(streams); i++)
        workers[i] = open_and_ask_worker(&streams[i]);
    for (int i = 0; i < COUNT(streams); i++) {
        if (workers[i] == 1) {
            weft_stream_close(streams[i]);
            closed++;
        }
    }
    until_open(COUNT(streams) - closed);
    for (int i = 0; i < COUNT(streams); i++)
        if (workers[i] == 1)
            moved += open_and_ask_worker(&streams[i]) == 1;
    if (weft_http_server_stats(server).connections.dozing == 0) /* those are no load */
        ck_assert_int_ge(moved, 3);
    for (int i = 0; i < COUNT(streams); i++)
        weft_stream_close(streams[i]);
    weft_http_server_destroy(server);
}

static int hold_the_worker(weft_http_request *request, void *arg)
{
    (void)arg;
    for (weft_time end = weft_after(20 * WEFT_MS); weft_now() < end;)
        continue;
    return weft_http_text(request, 200, "done");
}

struct crowd {
    int port, refused;
    bool one_gives_up;
};

/* On a thread. All but one client end their sending at once, and wait as long as it takes. */
static void send_crowd(void *arg)
{
    static const char request[] = "GET / HTTP/1.0\r\n\r\n";
    enum { IMPATIENT = 30 };
    struct crowd *crowd = arg;
    int clients[40];
    for (int i = 0; i < COUNT(clients); i++) {
        clients[i] = tcp_connect(crowd->port);
        int flags = i == IMPATIENT ? 0 : MSG_MORE; /* which puts the FIN in the same packet */
        ck_assert_int_eq(send(clients[i], request, strlen(request), flags), strlen(request));
        if (i != IMPATIENT)
            shutdown(clients[i], SHUT_WR);
    }
    usleep(100000);
    if (crowd->one_gives_up)
        shutdown(clients[IMPATIENT], SHUT_WR);
    for (int i = 0; i < COUNT(clients); i++) {
        char start[sizeof "HTTP/1.1 200"] = "";
        ck_assert_int_eq(recv(clients[i], start, sizeof start - 1, MSG_WAITALL), sizeof start - 1);
        crowd->refused += strcmp(start, "HTTP/1.1 503") == 0;
        close(clients[i]);
    }
}

static int count_refused(const weft_address *address, bool one_gives_up)
{
    struct crowd crowd = {weft_address_port(address), 0, one_gives_up};
    ck_assert_int_eq(weft_offload(send_crowd, &crowd), 0);
    return crowd.refused;
}

FIBER_TEST(http_sheds_late_requests_only_while_clients_give_up, 1)
{
    serve(hold_the_worker, (struct weft_http_options){0});
    weft_address address;
    ck_assert_int_eq(weft_http_server_listen(server, "127.0.0.1:0", &address), 0);
    ck_assert_int_gt(count_refused(&address, true), 1);
    weft_sleep(WEFT_SECOND);
    ck_assert_int_eq(count_refused(&address, false), 0);
    weft_http_server_destroy(server);
}

static int send_much(weft_http_request *request, void *arg)
{
    (void)arg;
    int file = open(test_dir(), O_TMPFILE | O_RDWR, 0600);
    ck_assert_int_eq(ftruncate(file, sizeof zeros), 0);
    weft_http_begin(request, 200, NULL, sizeof zeros);
    int result = strcmp(weft_http_path(request), "/file") == 0
                     ? weft_http_sendfile(request, file, 0, sizeof zeros)
                     : weft_http_write(request, zeros, sizeof zeros);
    handler_error = result < 0 ? errno : 0;
    close(file);
    return result;
}

/* In a send timeout the client takes far less than would make the kernel report room. */
static void read_slowly_and_then_stop(const char *request)
{
    static char part[64 * KIB];
    serve(send_much, (struct weft_http_options){.send_timeout = 600 * WEFT_MS});
    weft_stream *stream = talk_open(request);
    for (int i = 0; i < 20; i++) {
        ck_assert_int_eq(weft_stream_read_exact(stream, part, sizeof part), 0);
        weft_sleep(50 * WEFT_MS);
    }
    ck_assert_int_eq(handler_error, -1);
    until_open(0);
    ck_assert_int_eq(handler_error, ETIMEDOUT);
    weft_stream_close(stream);
    weft_http_server_destroy(server);
}

FIBER_TEST(http_send_timeout_spares_a_slow_reader_of_memory, 1)
{
    read_slowly_and_then_stop(GET("/memory"));
}

FIBER_TEST(http_send_timeout_spares_a_slow_reader_of_a_file, 1)
{
    read_slowly_and_then_stop(GET("/file"));
}

static int send_and_close(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_http_close_after(request);
    return weft_http_respond(request, 200, NULL, zeros, 512 * KIB);
}

/* The kernel takes the whole response at once. A close would make it drop the rest at our byte. */
FIBER_TEST(http_close_waits_for_a_late_reader_up_to_the_send_timeout, 1)
{
    static char content[512 * KIB];
    serve(send_and_close, (struct weft_http_options){.send_timeout = 60 * WEFT_SECOND});
    weft_stream *late = talk_open(GET("/")), *deaf = talk_open(GET("/"));
    talk_until(late, "\r\n\r\n");
    talk_until(deaf, "\r\n\r\n");
    clock_set_virtual(weft_now());
    weft_sleep(20 * WEFT_SECOND);
    talk_send(late, "x");
    ck_assert_int_eq(weft_stream_read_exact(late, content, sizeof content), 0);
    ck_assert_str_eq(talk_until_closed(late), "");
    until_open(0);
    weft_stream_close(deaf);
    weft_http_server_destroy(server);
}

static int take_slowly(weft_http_request *request, void *arg)
{
    (void)arg;
    static char part[64 * KIB];
    while (weft_http_read(request, part, sizeof part) > 0)
        weft_sleep(40 * WEFT_MS);
    return weft_http_text(request, 200, "taken");
}

/* The kernel takes most of the body at once, and then needs longer than the timeout to send it. */
FIBER_TEST(http_client_waits_for_a_server_that_reads_slowly, 1)
{
    serve(take_slowly, (struct weft_http_options){0});
    weft_address address;
    ck_assert_int_eq(weft_http_server_listen(server, "127.0.0.1:0", &address), 0);
    char url[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d/", weft_address_port(&address));
    weft_http_client *client =
        weft_http_client_create(&(struct weft_http_client_options){.timeout = 700 * WEFT_MS});
    struct weft_http_fetch_options put = {.method = "PUT", .body = zeros, .body_size = 2 << 20};
    weft_http_response *response = weft_http_fetch(client, url, &put);
    ck_assert_ptr_nonnull(response);
    ck_assert_pstr_eq(weft_http_response_body(response, NULL), "taken");
    weft_http_response_close(response);
    weft_http_client_destroy(client);
    weft_http_server_destroy(server);
}

static int answer_late(weft_http_request *request, void *arg)
{
    weft_scope scope = weft_timeout(WEFT_MS);
    assert_fails(weft_sleep(WEFT_FOREVER), ETIMEDOUT);
    int result = send_much(request, arg);
    ck_assert_int_eq(weft_check(), -1); /* the deadline still holds for everything else */
    weft_scope_end(scope);
    return result;
}

FIBER_TEST(http_answers_at_any_size_after_the_deadline, 1)
{
    serve(answer_late, (struct weft_http_options){0});
    static char content[sizeof zeros];
    weft_stream *stream = talk_open(GET("/memory") GET("/file"));
    for (int i = 0; i < 2; i++) {
        assert_response(talk_until(stream, "\r\n\r\n"), 200, "");
        ck_assert_int_eq(weft_stream_read_exact(stream, content, sizeof content), 0);
    }
    /* A cancellation still ends such an answer. */
    weft_stream_close(stream);
    stream = talk_open(GET("/memory"));
    talk_until(stream, "\r\n\r\n");
    assert_fails(weft_http_server_shutdown(server, 0), ETIMEDOUT);
    ck_assert_int_eq(handler_error, ECANCELED);
    weft_stream_close(stream);
    weft_http_server_destroy(server);
}

static _Atomic(weft_fiber *) announcer;

static int announce_twice(weft_http_request *request, void *arg)
{
    (void)arg;
    announcer = weft_self();
    weft_http_begin_events(request);
    weft_http_send_event(request, &(struct weft_http_event){.type = "reload"});
    handler_error = weft_park() < 0 ? errno : 0;
    return weft_http_send_event(request, &(struct weft_http_event){.data = "last"});
}

FIBER_TEST(http_event_stream_ends_when_its_client_leaves, 1)
{
    serve(announce_twice, (struct weft_http_options){0});
    const char *requests[] = {GET("/"), "GET / HTTP/1.0\r\n\r\n"};
    for (int i = 0; i < COUNT(requests); i++) {
        handler_error = -1;
        weft_stream *stream = talk_open(requests[i]);
        const char *heard = talk_until(stream, i == 0 ? "\n\r\n1\r\n\n\r\n" : "data: \n\n");
        assert_contains(heard, "event: reload\n");
        assert_contains(heard, "data: \n");
        weft_stream_close(stream);
        until_open(0);
        ck_assert_int_eq(handler_error, ECANCELED);
    }
    weft_http_server_destroy(server);
}

FIBER_TEST(http_event_stream_outlives_a_half_close, 1)
{
    serve(announce_twice, (struct weft_http_options){0});
    weft_stream *stream = talk_open(GET("/"));
    shutdown(fd_of(stream), SHUT_WR);
    talk_until(stream, "\r\n1\r\n\n\r\n0"); /* the probe */
    weft_wake(announcer);
    ck_assert_str_eq(talk_until_closed(stream), "b\r\ndata: last\n\r\n1\r\n\n\r\n0\r\n\r\n");
    weft_http_server_destroy(server);
}

FIBER_TEST(http_event_stream_ends_when_its_client_closes_long_after_a_half_close, 1)
{
    serve(announce_twice, (struct weft_http_options){0});
    weft_stream *stream = talk_open(GET("/"));
    talk_until(stream, "\r\n1\r\n\n\r\n");
    clock_set_virtual(weft_now());
    shutdown(fd_of(stream), SHUT_WR);
    ck_assert_str_eq(talk_until(stream, ":\n\r\n"), "00000002\r\n:\n\r\n");
    ck_assert_str_eq(talk_until(stream, ":\n\r\n"), "2\r\n:\n\r\n");
    weft_stream_close(stream);
    until_open(0);
    ck_assert_int_eq(handler_error, ECANCELED);
    weft_http_server_destroy(server);
}

enum { MANY = 30000 };

static int add_up_values(weft_http_request *request, void *arg)
{
    (void)arg;
    long sum = 0;
    const char *value;
    for (size_t i = 0; (value = weft_http_form_at(request, "i d", i)); i++) {
        char name[32];
        snprintf(name, sizeof name, "n%s", value);
        const char *named = weft_http_form(request, name);
        const char *queried = weft_http_query_at(request, "q", i % 3);
        if (strtoul(value, NULL, 10) != i || !named || (queried != NULL) != (i % 3 < 2))
            return -1;
        sum += strtol(named, NULL, 10) + (queried ? *queried - '0' : 0);
    }
    return weft_http_text(request, 200, "%ld", sum);
}

/* With a scan for each value this would outlast the test's time limit. */
FIBER_TEST(http_form_gives_many_values_in_order, 1)
{
    serve(add_up_values, (struct weft_http_options){0});
    weft_stream *stream = talk_open("POST /?q=1&p=9&q=2 HTTP/1.0\r\n"
                                    "Content-Type: application/x-www-form-urlencoded\r\n");
    char *form;
    size_t size;
    FILE *out = open_memstream(&form, &size);
    for (int i = 0; i < MANY; i++)
        fprintf(out, "n%d=2&%s=%d&%%00&", i, i % 2 ? "i+d" : "i%20%64", i);
    fclose(out);
    weft_stream_printf(stream, "Content-Length: %zu\r\n\r\n%s", size, form);
    free(form);
    assert_response(talk_until_closed(stream), 200, "90000");
    weft_http_server_destroy(server);
}

static int tell_number(weft_http_request *request, void *number)
{
    return weft_http_text(request, 200, "%d %s", (int)(intptr_t)number,
                          weft_http_param(request, "id"));
}

FIBER_TEST(http_router_takes_many_routes, 1)
{
    weft_http_router *router = weft_http_router_create();
    for (intptr_t i = 0; i < MANY; i++) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "GET /v%d/r%d/:id", (int)i % 7, (int)i);
        weft_http_route(router, pattern, tell_number, (void *)i);
    }
    server = talk_serve(router, NULL);
    assert_response(talk_ask("GET /v0/r0/a", ""), 200, "0 a");
    assert_response(talk_ask("GET /v4/r29999/b", ""), 200, "29999 b");
    assert_response(talk_ask("GET /v3/r29999/b", ""), 404, NULL);
    assert_contains(talk_ask("PUT /v4/r29999/b", ""), "Allow: GET, HEAD\r\n");
    weft_http_server_destroy(server);
}
