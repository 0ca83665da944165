/* For the lab: shutdown, on a TCP server with a small protocol. A client sends a
 * digit, and gets "done" after that many seconds; or "w", and gets "bye" when a shutdown begins. */
#include <lab_client.h>
#include <weft/tcp_server.h>

static weft_tcp_server *server;
static int descriptors_before, cleaned_up, data_destroyed;

static void cancel(void *fiber)
{
    weft_cancel(fiber);
}

static void note_destroyed(void *data)
{
    (void)data;
    data_destroyed++;
}

static enum weft_tcp_next work(weft_tcp_connection *connection, weft_stream *stream, void *arg)
{
    weft_tcp_set_data(connection, arg, note_destroyed);
    size_t size;
    const char *input = weft_stream_peek(stream, &size);
    if (size == 0)
        return WEFT_TCP_AGAIN;
    char order = *input;
    weft_stream_consume(stream, 1);

    if (order == 'w')
        weft_tcp_on_shutdown(connection, cancel, weft_self());
    if (weft_sleep((order == 'w' ? 3600 : order - '0') * WEFT_SECOND) == 0) {
        weft_stream_printf(stream, "done");
        return weft_tcp_stopping(connection) ? WEFT_TCP_CLOSE : WEFT_TCP_AGAIN;
    }
    weft_scope scope = weft_shield();
    weft_sleep(WEFT_SECOND); /* clean-up that takes time */
    cleaned_up++;
    weft_stream_printf(stream, "bye");
    weft_stream_flush(stream);
    weft_scope_end(scope);
    return WEFT_TCP_CLOSE;
}

static void start_server(void)
{
    weft_sleep(0); /* the poller takes its descriptors */
    descriptors_before = lab_open_descriptors();
    server = weft_tcp_server_create(work, NULL, NULL);
    ck_assert_ptr_nonnull(server);
    ck_assert_int_eq(weft_tcp_server_listen(server, lab_address(), NULL), 0);
}

static int client(const char *order)
{
    int fd = lab_dial(order);
    lab_take(fd);
    return fd;
}

/* Call it straight after the shutdown, with the number of clients that the test still holds. */
static void assert_nothing_left(int clients)
{
    int open = (int)weft_tcp_server_stats(server).open;
    ck_assert_msg(open == 0, "the shutdown returned with %d connections still open", open);
    int leaked = lab_open_descriptors() - descriptors_before - clients;
    ck_assert_msg(leaked == 0, "the shutdown left %d of the server's descriptors open", leaked);
    ck_assert_msg(data_destroyed == clients,
                  "%d connections ended, but %d had their data destroyed", clients, data_destroyed);
    weft_tcp_server_destroy(server);
}

static void assert_got(const char *who, int fd, const char *expected)
{
    const char *got = lab_take_all(fd);
    ck_assert_msg(strcmp(got, expected) == 0, "%s should get \"%s\", but got \"%s\"", who, expected,
                  got);
}

CLOCKED_LAB_TEST(lab_shutdown_closes_every_listener)
{
    start_server();
    ck_assert_int_eq(weft_tcp_server_listen(server, "127.0.0.1:0", NULL), 0);
    assert_gives(weft_tcp_server_shutdown(server, 30 * WEFT_SECOND), 0);
    assert_clock("the shutdown of a server with no clients returned", 0, 300);
    assert_gives(weft_tcp_server_listen(server, "127.0.0.1:0", NULL), -ESHUTDOWN);
    assert_nothing_left(0);
}

static void be_refused(int unused)
{
    (void)unused;
    ck_assert_msg(lab_dial("0") < 0, "a new client could connect 1 s into the shutdown");
}

CLOCKED_LAB_TEST(lab_shutdown_lets_requests_finish)
{
    start_server();
    int busy = client("5");
    act_after(1000, be_refused, 0);
    assert_gives(weft_tcp_server_shutdown(server, 30 * WEFT_SECOND), 0);
    assert_clock("a shutdown whose only request ended at 5 s returned", 5000, 5300);
    assert_nothing_left(1);
    assert_got("a request in flight", busy, "done");
}

static void send_order(int fd)
{
    lab_send(fd, "0");
}

CLOCKED_LAB_TEST(lab_shutdown_closes_idle_connections_after_a_last_call)
{
    start_server();
    int dozing = client("");
    weft_sleep(2 * WEFT_SECOND);
    int idle = client(""), late = client("");
    act_after(50, send_order, late);
    assert_gives(weft_tcp_server_shutdown(server, 0), 0);
    assert_clock("a shutdown that began at 2 s, with only idle clients, returned", 2100, 2300);
    assert_nothing_left(3);
    assert_got("a request sent 50 ms into the shutdown", late, "done");
    assert_got("an idle client", idle, "");
    assert_got("a dozing client", dozing, "");
}

CLOCKED_LAB_TEST(lab_shutdown_tells_long_handlers)
{
    start_server();
    int waiting = client("w");
    assert_gives(weft_tcp_server_shutdown(server, 30 * WEFT_SECOND), 0);
    assert_clock("a shutdown whose only handler ends 1 s after it is told returned", 1000, 1300);
    assert_nothing_left(1);
    assert_got("a handler that asked to be told", waiting, "bye");
}

CLOCKED_LAB_TEST(lab_shutdown_cuts_off_after_the_grace)
{
    start_server();
    int slow = client("9"), quick = client("2");
    assert_gives(weft_tcp_server_shutdown(server, 3 * WEFT_SECOND), -ETIMEDOUT);
    ck_assert_msg(cleaned_up == 1, "the shutdown returned before a cancelled handler had ended");
    assert_clock("a shutdown with 3 s of grace, and 1 s of clean-up, returned", 4000, 4300);
    assert_nothing_left(2);
    assert_got("a request that outlasts the grace", slow, "bye");
    assert_got("a request that ends within the grace", quick, "done");
}

CLOCKED_LAB_TEST(lab_shutdown_is_shielded)
{
    start_server();
    int busy = client("5");
    weft_scope scope = weft_timeout(WEFT_SECOND);
    assert_gives(weft_tcp_server_shutdown(server, 30 * WEFT_SECOND), 0);
    ck_assert_msg(weft_check() < 0, "after the shutdown the caller has lost its own deadline");
    weft_scope_end(scope);
    assert_nothing_left(1);
    assert_got("a request in flight", busy, "done");
}

static void hold_the_worker_for_a_minute(void *arg)
{
    (void)arg;
    fake_clock_advance(60 * WEFT_SECOND);
}

CLOCKED_LAB_TEST(a_slow_shutdown_that_cuts_nobody_off_succeeds)
{
    start_server();
    weft_detach(spawn(hold_the_worker_for_a_minute, NULL));
    assert_gives(weft_tcp_server_shutdown(server, WEFT_SECOND), 0);
    assert_nothing_left(0);
}
