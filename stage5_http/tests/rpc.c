/* RPC with both ends in one process. */
#include <fibers.h>
#include <stdatomic.h>
#include <weft/deadline.h>
#include <weft/log.h>
#include <weft/rpc.h>
#include <weft/socket.h>
#include <weft/stream.h>
#include <weft/sync.h>

static weft_rpc_server *server;
static weft_rpc_client *client;
static char address[WEFT_ADDRESS_TEXT_MAX];
static weft_semaphore *gate;
static atomic_int entered, left, last_error;
static _Atomic weft_time handler_deadline;

static int echo(weft_bytes *request, weft_bytes *reply, void *arg)
{
    weft_bytes_put(reply, weft_bytes_data(request), weft_bytes_size(request));
    return arg ? 42 : 0;
}

static int hold(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)request, (void)reply, (void)arg;
    handler_deadline = weft_current_deadline();
    entered++;
    int result = weft_semaphore_wait(gate);
    last_error = result < 0 ? errno : 0;
    left++;
    return result;
}

static void start_server(const char *where, int max_calls)
{
    weft_address bound;
    server = weft_rpc_server_create(&(struct weft_rpc_server_options){.max_calls = max_calls});
    weft_rpc_server_add(server, "echo", echo, NULL);
    weft_rpc_server_add(server, "fail", echo, &server);
    weft_rpc_server_add(server, "hold", hold, NULL);
    assert_fails(weft_rpc_server_add(server, "hold", hold, NULL), EEXIST);
    ck_assert_int_eq(weft_rpc_server_listen(server, where, &bound), 0);
    weft_address_format(&bound, address);
}

static void start(int max_calls, const struct weft_rpc_client_options *options)
{
    weft_logger_set_level(weft_logger_get("rpc"), WEFT_LOG_OFF);
    gate = weft_semaphore_create(0);
    start_server("127.0.0.1:0", max_calls);
    client = weft_rpc_client_create(&(const char *){address}, 1, options);
    ck_assert_int_eq(weft_rpc_call(client, "echo", NULL, NULL, NULL), 0);
}

static void stop(void)
{
    weft_rpc_client_destroy(client);
    weft_rpc_server_destroy(server);
    weft_semaphore_destroy(gate);
}

static void until(atomic_int *count, int value)
{
    while (*count < value)
        weft_sleep(WEFT_MS);
}

/* `expected` points to the errno to expect, or is NULL for success. */
static void call_hold(void *expected)
{
    int error = weft_rpc_call(client, "hold", NULL, NULL, NULL) < 0 ? errno : 0;
    ck_assert_int_eq(error, expected ? *(int *)expected : 0);
}

static void call_echo(void *arg)
{
    (void)arg;
    weft_bytes *bytes = weft_bytes_create();
    for (uint64_t i = 0; i < 20; i++) {
        uint64_t sent = weft_fiber_id(weft_self()) * 100 + i, got;
        weft_bytes_put_varint(bytes, sent);
        ck_assert_int_eq(weft_rpc_call(client, "echo", bytes, bytes, NULL), 0);
        ck_assert(weft_bytes_get_varint(bytes, &got) == 0 && got == sent);
    }
    weft_bytes_destroy(bytes);
}

FIBER_TEST(rpc_answers_overtake_and_reach_their_callers, 3)
{
    start(8, NULL);
    weft_fiber *slow = spawn(call_hold, NULL), *callers[50];
    until(&entered, 1);
    for (int i = 0; i < COUNT(callers); i++)
        callers[i] = spawn_on(i % 3, call_echo, NULL);
    for (int i = 0; i < COUNT(callers); i++)
        join(callers[i]);
    ck_assert_int_eq(left, 0);
    weft_semaphore_post(gate);
    join(slow);
    stop();
}

FIBER_TEST(rpc_errors_and_limits, 2)
{
    start(0, NULL);
    int code;
    weft_bytes *bytes = weft_bytes_create();
    weft_bytes_put(bytes, "why", 4);
    assert_fails(weft_rpc_call(client, "fail", bytes, bytes, &code), EREMOTE);
    ck_assert(code == 42 && strcmp(weft_bytes_data(bytes), "why") == 0);
    assert_fails(weft_rpc_call(client, "ech", NULL, NULL, &code), EREMOTE);
    ck_assert_int_eq(code, WEFT_RPC_NO_METHOD);
    assert_fails(weft_rpc_call(client, "", NULL, NULL, NULL), EINVAL);
    assert_fails(weft_rpc_server_add(server, "late", echo, NULL), EBUSY);

    memset(weft_bytes_reserve(bytes, WEFT_RPC_PAYLOAD_MAX), 'x', WEFT_RPC_PAYLOAD_MAX);
    weft_bytes_commit(bytes, WEFT_RPC_PAYLOAD_MAX - 3);
    assert_fails(weft_rpc_call(client, "echo", bytes, bytes, NULL), EMSGSIZE);
    weft_bytes_skip(bytes, 1);
    ck_assert_int_eq(weft_rpc_call(client, "echo", bytes, bytes, NULL), 0);
    ck_assert_uint_eq(weft_bytes_size(bytes), WEFT_RPC_PAYLOAD_MAX);
    weft_bytes_destroy(bytes);
    stop();
}

FIBER_TEST(rpc_deadline_travels, 2)
{
    start(0, NULL);
    weft_time deadline;
    do { /* on a loaded machine the time can be up before the handler starts */
        deadline = weft_after(50 * WEFT_MS);
        weft_scope scope = weft_deadline(deadline);
        call_hold(&(int){ETIMEDOUT});
        weft_scope_end(scope);
    } while (entered == 0);
    until(&left, 1);
    ck_assert_int_eq(last_error, ETIMEDOUT);
    ck_assert(handler_deadline != WEFT_FOREVER);
    call_echo(NULL); /* the late answer is not taken for another's */
    stop();
}

FIBER_TEST(rpc_full_server_holds_senders_back_and_stays_up, 1)
{
    enum { TOO_MANY = 1000 };
    start(2, &(struct weft_rpc_client_options){.silence = WEFT_SECOND});
    weft_bytes *bytes = weft_bytes_create();
    memset(weft_bytes_reserve(bytes, 1 << 18), 0, 1 << 18);
    weft_bytes_commit(bytes, 1 << 18);
    int sent = 0;
    weft_scope scope = weft_timeout(1300 * WEFT_MS); /* longer than the silence */
    while (sent < TOO_MANY && weft_rpc_notify(client, "hold", bytes) == 0)
        sent++;
    weft_scope_end(scope);
    ck_assert(sent < TOO_MANY && errno == ETIMEDOUT);
    ck_assert_int_le(entered, 2);
    for (int i = 0; i < sent; i++)
        weft_semaphore_post(gate);
    until(&left, sent);
    weft_bytes_destroy(bytes);
    stop();
}

FIBER_TEST(rpc_notifications_outlive_the_client_and_requests_do_not, 2)
{
    start(0, NULL);
    weft_fiber *caller = spawn(call_hold, &(int){ECANCELED});
    until(&entered, 1);
    weft_cancel(caller);
    join(caller);
    for (int i = 0; i < 10; i++)
        ck_assert_int_eq(weft_rpc_notify(client, "hold", NULL), 0);
    weft_rpc_client_destroy(client);
    client = NULL;
    until(&left, 1);
    ck_assert_int_eq(last_error, ECANCELED);
    for (int i = 0; i < 10; i++)
        weft_semaphore_post(gate);
    ck_assert_int_eq(weft_rpc_server_shutdown(server, WEFT_FOREVER), 0);
    ck_assert(left == 11 && last_error == 0);
    stop();
}

static void shut_down(void *arg)
{
    (void)arg;
    ck_assert_int_eq(weft_rpc_server_shutdown(server, WEFT_FOREVER), 0);
}

FIBER_TEST(rpc_shutdown_lets_calls_finish, 2)
{
    start(0, NULL);
    weft_fiber *caller = spawn(call_hold, NULL);
    until(&entered, 1);
    weft_fiber *closer = spawn(shut_down, NULL);
    while (weft_rpc_call(client, "echo", NULL, NULL, NULL) == 0)
        ;
    ck_assert_int_eq(errno, ENOTCONN);
    weft_semaphore_post(gate);
    join(caller);
    join(closer);
    stop();
}

FIBER_TEST(rpc_client_reconnects_and_sends_nothing_twice, 2)
{
    start(0, &(struct weft_rpc_client_options){.wait_for_server = true});
    weft_fiber *caller = spawn(call_hold, &(int){ECONNRESET});
    until(&entered, 1);
    assert_fails(weft_rpc_server_shutdown(server, 0), ETIMEDOUT);
    weft_rpc_server_destroy(server);
    join(caller);
    caller = spawn(call_echo, NULL);
    weft_sleep(100 * WEFT_MS);
    start_server(address, 0);
    join(caller);
    ck_assert_int_eq(entered, 1);
    stop();
}

FIBER_TEST(rpc_server_drops_a_silent_client, 1)
{
    weft_logger_set_level(weft_logger_get("rpc"), WEFT_LOG_OFF);
    weft_address bound;
    server = weft_rpc_server_create(&(struct weft_rpc_server_options){.silence = 50 * WEFT_MS});
    ck_assert_int_eq(weft_rpc_server_listen(server, "127.0.0.1:0", &bound), 0);
    weft_io io = weft_dial_at(&bound);
    static const char hello[] = "WR\1\1\0\0\0\1\0\0\0\0\0\0\0\0\0";
    ck_assert_int_eq(weft_write(io, hello, sizeof hello - 1), sizeof hello - 1);
    char input[64];
    ssize_t got;
    while ((got = weft_read(io, input, sizeof input)) > 0)
        ;
    ck_assert(got == 0 || errno == ECONNRESET);
    weft_close(io);
    weft_rpc_server_destroy(server);
}

FIBER_TEST(rpc_server_that_was_held_up_keeps_a_client_that_was_not_silent, 1)
{
    weft_address bound;
    weft_time silence = 500 * WEFT_MS;
    server = weft_rpc_server_create(&(struct weft_rpc_server_options){.silence = silence});
    weft_rpc_server_add(server, "e", echo, NULL);
    ck_assert_int_eq(weft_rpc_server_listen(server, "127.0.0.1:0", &bound), 0);
    weft_stream *stream = weft_stream_open(weft_dial_at(&bound));
    static const char hello[] = "WR\1\1\0\0\0\1\0\0\0\0\0\0\0\0\0";
    static const char request[] = "WR\1\2\0\0\0\3\0\0\0\0\0\0\0\7\0\1e";
    char input[19]; /* the size of the server's hello */
    weft_stream_write(stream, hello, sizeof hello - 1);
    ck_assert_int_eq(weft_stream_read_exact(stream, input, sizeof input), 0);
    weft_sleep(10 * WEFT_MS);

    weft_stream_write(stream, request, sizeof request - 1);
    weft_stream_flush(stream);
    for (weft_time end = weft_after(silence); weft_now() <= end;)
        continue;
    ck_assert_int_eq(weft_stream_read_exact(stream, input, 16), 0);
    ck_assert_mem_eq(input, "WR\1\4\0\0\0\0\0\0\0\0\0\0\0\7", 16);
    weft_stream_close(stream);
    weft_rpc_server_destroy(server);
}
