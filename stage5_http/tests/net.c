/* Addresses, sockets, streams and the TCP server. */
#include "../src/net/tcp.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <talk.h>
#include <weft/log.h>
#include <weft/sync.h>

TEST(addresses_print_as_they_parse)
{
    static const char *const good[] = {"127.0.0.1:80", "0.0.0.0:0",   "[::1]:65535",
                                       "[::]:1",       "unix:/a b/c", "unix:@name"};
    static const char *const bad[] = {"",       "80",         "127.0.0.1",     "127.0.0.1:",
                                      "::1:80", "[::1]",      "[1.2.3.4]:80",  "1.2.3.4:65536",
                                      "unix:",  "1.2.3.4:-1", "localhost:8080"};
    weft_address address;
    char text[WEFT_ADDRESS_TEXT_MAX];
    for (int i = 0; i < COUNT(good); i++) {
        ck_assert_int_eq(weft_address_parse(&address, good[i]), 0);
        ck_assert_str_eq(weft_address_format(&address, text), good[i]);
    }
    for (int i = 0; i < COUNT(bad); i++)
        assert_fails(weft_address_parse(&address, bad[i]), EINVAL);
    snprintf(text, sizeof text, "unix:%0108d", 0);
    assert_fails(weft_address_parse(&address, text), ENAMETOOLONG);
}

FIBER_TEST(a_name_is_dialled_and_a_used_port_refused, 1)
{
    weft_io listener = weft_listen("127.0.0.1:0");
    weft_address address;
    ck_assert_int_eq(weft_address_local(&address, listener), 0);
    assert_fails(weft_listen_at(&address), EADDRINUSE);
    char name[32];
    snprintf(name, sizeof name, "localhost:%d", weft_address_port(&address));
    ck_assert_int_eq(weft_close(weft_dial(name)), 0);
    weft_close(listener);
}

FIBER_TEST(only_a_dead_unix_socket_is_replaced, 1)
{
    char address[WEFT_ADDRESS_TEXT_MAX];
    snprintf(address, sizeof address, "unix:%s/s", test_dir());
    weft_io first = weft_listen(address);
    assert_fails(weft_listen(address), EADDRINUSE);
    weft_close(first);
    assert_fails(weft_dial(address), ECONNREFUSED);
    ck_assert_int_eq(weft_close(weft_listen(address)), 0);

    run_command("cd '%s' && rm s && echo precious >s", test_dir());
    assert_fails(weft_listen(address), EADDRINUSE);
}

static void stream_pair(weft_stream **near, weft_stream **far)
{
    int ends[2];
    socket_pair(ends);
    *near = weft_stream_open(weft_io_adopt(ends[0]));
    *far = weft_stream_open(weft_io_adopt(ends[1]));
}

FIBER_TEST(a_stream_reads_lines_and_exact_sizes, 1)
{
    weft_stream *near, *far;
    stream_pair(&near, &far);
    weft_stream_printf(far, "one\n%09000d\nabclast", 0);
    weft_stream_flush(far);
    weft_stream_close(far);

    static char line[10000];
    ck_assert_int_eq(weft_stream_read_line(near, line, 5), 4);
    ck_assert_str_eq(line, "one\n");
    assert_fails(weft_stream_read_line(near, line, 9001), EMSGSIZE);
    ck_assert_int_eq(weft_stream_read_line(near, line, 9002), 9001);
    ck_assert_int_eq(weft_stream_read_exact(near, line, 3), 0);
    ck_assert_int_eq(weft_stream_read_line(near, line, sizeof line), 4);
    ck_assert_str_eq(line, "last");
    ck_assert_int_eq(weft_stream_read_line(near, line, sizeof line), 0);
    assert_fails(weft_stream_read_exact(near, line, 1), ENODATA);
    weft_stream_close(near);
}

FIBER_TEST(output_waits_in_the_buffer_until_a_read, 1)
{
    weft_stream *near, *far;
    stream_pair(&near, &far);
    char got[8] = "";
    weft_stream_write(near, "ask", 3);
    assert_fails(weft_recvfrom(weft_stream_io(far), got, 7, MSG_DONTWAIT, NULL, NULL), EAGAIN);
    weft_write(weft_stream_io(far), "!", 1);
    ck_assert_int_eq(weft_stream_fill(near), 1);
    ck_assert_int_eq(weft_stream_read(far, got, 7), 3);
    ck_assert_str_eq(got, "ask");
    weft_stream_close(near);
    weft_stream_close(far);
}

FIBER_TEST(output_fails_for_good_once_bytes_are_lost, 1)
{
    static char much[4 << 20];
    weft_stream *near, *far;
    stream_pair(&near, &far);
    weft_stream_set_send_timeout(near, 5 * WEFT_MS);
    assert_fails(weft_stream_write(near, much, sizeof much), ETIMEDOUT);
    assert_fails(weft_stream_write(near, "x", 1), ETIMEDOUT);
    weft_stream_close(near);
    weft_stream_close(far);
}

static void raise_flag(void *flag)
{
    *(bool *)flag = true;
}

FIBER_TEST(a_writer_that_never_has_to_wait_lets_others_run, 1)
{
    weft_stream *near, *far;
    stream_pair(&near, &far);
    bool ran = false;
    weft_fiber *other = spawn(raise_flag, &ran);
    for (int i = 0; i < 5000 && !ran; i++) {
        talk_send(near, "x");
        weft_recvfrom(weft_stream_io(far), &(char){0}, 1, MSG_DONTWAIT, NULL, NULL);
    }
    ck_assert(ran);
    join(other);
    weft_stream_close(near);
    weft_stream_close(far);
}

static atomic_int states_freed;

static void free_state(void *state)
{
    free(state);
    states_freed++;
}

/* Greets with its worker's number, then answers each line with how many there have been. */
static enum weft_tcp_next count_lines(weft_tcp_connection *connection, weft_stream *stream,
                                      void *arg)
{
    (void)arg;
    int *lines = weft_tcp_data(connection);
    char line[16];
    if (!lines) {
        weft_tcp_set_data(connection, calloc(1, sizeof *lines), free_state);
        weft_stream_printf(stream, "worker %d\n", weft_worker_index());
    } else if (weft_stream_read_line(stream, line, sizeof line) > 0) {
        weft_stream_printf(stream, "%d\n", ++*lines);
    } else {
        return WEFT_TCP_CLOSE;
    }
    return WEFT_TCP_AGAIN;
}

FIBER_TEST(connections_of_all_listeners_go_to_the_workers_in_turn, 2)
{
    weft_tcp_server *server = weft_tcp_server_create(count_lines, NULL, NULL);
    char path[WEFT_ADDRESS_TEXT_MAX];
    snprintf(path, sizeof path, "unix:%s/s", test_dir());
    weft_address bound[2];
    ck_assert_int_eq(weft_tcp_server_listen(server, "127.0.0.1:0", &bound[0]), 0);
    ck_assert_int_eq(weft_tcp_server_listen(server, path, &bound[1]), 0);
    for (int i = 0; i < 4; i++) {
        weft_stream *client = weft_stream_open(weft_dial_at(&bound[i / 2]));
        ck_assert_str_eq(talk_until(client, "\n"), i % 2 ? "worker 1\n" : "worker 0\n");
        talk_send(client, "a\nb\n");
        ck_assert_str_eq(talk_until(client, "2\n"), "1\n2\n");
        weft_stream_close(client);
        while (server->admitted > 0) /* workers take turns only while their loads are equal */
            weft_sleep(WEFT_MS);
    }
    ck_assert_uint_eq(weft_tcp_server_stats(server).accepted, 4);
    weft_tcp_server_destroy(server);
    ck_assert_int_eq(states_freed, 4);
    assert_fails(weft_dial_at(&bound[1]), ECONNREFUSED);
}

/* Fills the socket, leaves a last word in the stream's buffer, and waits for something else. */
static enum weft_tcp_next fill_and_wait(weft_tcp_connection *connection, weft_stream *stream,
                                        void *filled)
{
    (void)connection;
    int small = 4096;
    setsockopt(weft_io_fd(weft_stream_io(stream)), SOL_SOCKET, SO_SNDBUF, &small, sizeof small);
    while (weft_sendto(weft_stream_io(stream), "........", 8, MSG_DONTWAIT, NULL, 0) > 0)
        continue;
    weft_stream_write(stream, "end", 3);
    *(weft_fiber **)filled = weft_self();
    weft_park();
    return WEFT_TCP_CLOSE;
}

FIBER_TEST(output_leaves_while_a_handler_waits_even_if_the_socket_was_full, 1)
{
    weft_fiber *handler = NULL;
    weft_tcp_server *server = weft_tcp_server_create(fill_and_wait, &handler, NULL);
    char path[WEFT_ADDRESS_TEXT_MAX];
    snprintf(path, sizeof path, "unix:%s/s", test_dir());
    ck_assert_int_eq(weft_tcp_server_listen(server, path, NULL), 0);
    weft_stream *client = weft_stream_open(weft_dial(path));
    while (!handler)
        weft_sleep(WEFT_MS);
    talk_until(client, "end");
    weft_wake(handler);
    ck_assert_str_eq(talk_until_closed(client), "");
    weft_tcp_server_destroy(server);
}

FIBER_TEST(a_server_out_of_descriptors_recovers, 1)
{
    weft_tcp_server *server = weft_tcp_server_create(count_lines, NULL, NULL);
    weft_address bound;
    ck_assert_int_eq(weft_tcp_server_listen(server, "127.0.0.1:0", &bound), 0);
    weft_io io = weft_socket(AF_INET, SOCK_STREAM, 0);

    weft_logger_set_level(weft_logger_get("tcp"), WEFT_LOG_OFF);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){weft_io_fd(io) + 1, limit.rlim_max});
    int connected = weft_connect(io, &bound.any, bound.size);
    weft_sleep(20 * WEFT_MS);
    uint64_t accepted = weft_tcp_server_stats(server).accepted;
    setrlimit(RLIMIT_NOFILE, &limit);
    ck_assert_int_eq(connected, 0);
    ck_assert_uint_eq(accepted, 0);

    weft_stream *client = weft_stream_open(io);
    if (!test_is_instrumented()) /* Valgrind imitates the limit by accepting and closing */
        ck_assert_str_eq(talk_until(client, "\n"), "worker 0\n");
    weft_stream_close(client);
    weft_tcp_server_destroy(server);
}

/* Its first call holds the worker for longer than a shutdown gives an idle connection. */
static enum weft_tcp_next greet_after_work(weft_tcp_connection *connection, weft_stream *stream,
                                           void *worked)
{
    (void)connection;
    for (weft_time end = weft_after(120 * WEFT_MS); !*(bool *)worked && weft_now() < end;)
        continue;
    *(bool *)worked = true;
    weft_stream_printf(stream, "hello");
    return WEFT_TCP_CLOSE;
}

FIBER_TEST(a_busy_server_that_shuts_down_still_takes_its_whole_queue, 1)
{
    bool worked = false;
    weft_tcp_server *server = weft_tcp_server_create(greet_after_work, &worked, NULL);
    weft_address bound;
    ck_assert_int_eq(weft_tcp_server_listen(server, "127.0.0.1:0", &bound), 0);
    int clients[400]; /* they connect without a turn for the server */
    for (int i = 0; i < COUNT(clients); i++) {
        clients[i] = socket(AF_INET, SOCK_STREAM, 0);
        ck_assert_int_eq(syscall(SYS_connect, clients[i], &bound.any, bound.size), 0);
    }
    ck_assert_int_eq(weft_tcp_server_shutdown(server, WEFT_FOREVER), 0);
    for (int i = 0; i < COUNT(clients); i++) {
        char text[8] = "";
        ck_assert_int_eq(read(clients[i], text, sizeof text), 5);
        close(clients[i]);
    }
    weft_tcp_server_destroy(server);
}

static enum weft_tcp_next count_lines_in_haste(weft_tcp_connection *connection, weft_stream *stream,
                                               void *arg)
{
    weft_tcp_set_idle_timeout(connection, 1); /* over before the fiber can look for input */
    return count_lines(connection, stream, arg);
}

FIBER_TEST(a_connection_whose_input_has_come_is_not_closed_as_idle, 1)
{
    weft_tcp_server *server = weft_tcp_server_create(count_lines_in_haste, NULL, NULL);
    char path[WEFT_ADDRESS_TEXT_MAX];
    snprintf(path, sizeof path, "unix:%s/s", test_dir());
    ck_assert_int_eq(weft_tcp_server_listen(server, path, NULL), 0);
    weft_io io = weft_dial(path);
    ck_assert_int_eq(weft_sendto(io, "a\n", 2, MSG_DONTWAIT, NULL, 0), 2);
    ck_assert_str_eq(talk_until_closed(weft_stream_open(io)), "worker 0\n1\n");
    weft_tcp_server_destroy(server);
}

enum { LISTENING = 150 }; /* enough callbacks for their fiber to use up its budget and yield */
static weft_mutex *told_lock;
static int waiting_to_be_told, told;

static void tell_under_a_lock(void *handler)
{
    weft_scope_end(weft_timeout(WEFT_SECOND));
    weft_mutex_lock(told_lock);
    told++;
    weft_mutex_unlock(told_lock);
    weft_wake(handler);
}

static enum weft_tcp_next wait_to_be_told(weft_tcp_connection *connection, weft_stream *stream,
                                          void *arg)
{
    (void)stream, (void)arg;
    weft_tcp_on_shutdown(connection, tell_under_a_lock, weft_self());
    waiting_to_be_told++;
    ck_assert_int_eq(weft_park(), 0);
    return WEFT_TCP_CLOSE;
}

FIBER_TEST(a_shutdown_callback_may_make_calls_that_need_a_fiber, 1)
{
    told_lock = weft_mutex_create();
    weft_tcp_server *server = weft_tcp_server_create(wait_to_be_told, NULL, NULL);
    weft_address bound;
    ck_assert_int_eq(weft_tcp_server_listen(server, "127.0.0.1:0", &bound), 0);
    int clients[LISTENING];
    for (int i = 0; i < LISTENING; i++) {
        clients[i] = socket(AF_INET, SOCK_STREAM, 0);
        ck_assert_int_eq(connect(clients[i], &bound.any, bound.size), 0);
    }
    while (waiting_to_be_told < LISTENING)
        weft_yield();
    ck_assert_int_eq(weft_tcp_server_shutdown(server, WEFT_FOREVER), 0);
    ck_assert_int_eq(told, LISTENING);
    for (int i = 0; i < LISTENING; i++)
        close(clients[i]);
    weft_tcp_server_destroy(server);
    weft_mutex_destroy(told_lock);
}
