/* RPC when callers give up, send too much, read nothing or leave. */
#include "../src/rpc/queue.h"
#include "../src/rpc/session.h"

#include <fibers.h>
#include <sched.h>
#include <weft/deadline.h>
#include <weft/hooks.h>
#include <weft/inspect.h>
#include <weft/log.h>
#include <weft/socket.h>

enum { MIB = 1 << 20 };

static weft_rpc_server *server;
static weft_rpc_client *client;
static weft_address address;
static weft_semaphore *gate;
static atomic_int entered, left, last_error, workers_used;
static const char zeros[MIB];

static int hold(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)request, (void)reply, (void)arg;
    entered++;
    int result = weft_semaphore_wait(gate);
    last_error = result < 0 ? errno : 0;
    left++;
    return result;
}

static int give_much(weft_bytes *request, weft_bytes *reply, void *wait_first)
{
    if (!wait_first)
        entered++;
    else if (hold(request, reply, NULL) < 0)
        return -1;
    return weft_bytes_put(reply, zeros, MIB);
}

static int give_some_later(weft_bytes *request, weft_bytes *reply, void *arg)
{
    return hold(request, reply, arg) < 0 ? -1 : weft_bytes_put(reply, zeros, 60000);
}

static int do_nothing(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)request, (void)reply, (void)arg;
    workers_used |= 1 << weft_worker_index();
    return 0;
}

/* Keeps its worker until a call has run on the other worker too. */
static int compute(weft_bytes *request, weft_bytes *reply, void *arg)
{
    do_nothing(request, reply, arg);
    weft_set_hooks(false); /* or sched_yield would let the other call run on this worker */
    while (workers_used != 3)
        sched_yield();
    return 0;
}

static int spin(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)request, (void)reply, (void)arg;
    entered++;
    for (weft_time end = weft_after(3 * WEFT_MS); weft_now() < end;)
        continue;
    return 0;
}

static size_t most_ready;

static int spin_briefly(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)request, (void)reply, (void)arg;
    weft_time end = weft_after(20 * WEFT_US);
    struct weft_stats stats;
    weft_snapshot(&stats, NULL, 0);
    most_ready = stats.ready > most_ready ? stats.ready : most_ready;
    while (weft_now() < end)
        continue;
    entered++;
    return 0;
}

static void start(struct weft_rpc_server_options options)
{
    char text[WEFT_ADDRESS_TEXT_MAX];
    weft_logger_set_level(weft_logger_get("rpc"), WEFT_LOG_OFF);
    gate = weft_semaphore_create(0);
    options.silence = 600 * WEFT_SECOND; /* so that silence is never what ends a connection */
    server = weft_rpc_server_create(&options);
    weft_rpc_server_add(server, "hold", hold, NULL);
    weft_rpc_server_add(server, "hold too", hold, NULL);
    weft_rpc_server_add(server, "much", give_much, NULL);
    weft_rpc_server_add(server, "much later", give_much, &gate);
    weft_rpc_server_add(server, "some later", give_some_later, NULL);
    weft_rpc_server_add(server, "nothing", do_nothing, NULL);
    weft_rpc_server_add(server, "compute", compute, NULL);
    weft_rpc_server_add(server, "spin", spin, NULL);
    weft_rpc_server_add(server, "spin briefly", spin_briefly, NULL);
    ck_assert_int_eq(weft_rpc_server_listen(server, "127.0.0.1:0", &address), 0);
    client = weft_rpc_client_create(&(const char *){weft_address_format(&address, text)}, 1, NULL);
    ck_assert_int_eq(weft_rpc_call(client, "nothing", NULL, NULL, NULL), 0);
}

static int64_t held(enum memory_use use)
{
    return server->memory.used[use];
}

static void stop(void)
{
    weft_rpc_client_destroy(client);
    weft_rpc_server_shutdown(server, 0);
    ck_assert(held(REQUESTS) == 0 && held(ANSWERS) == 0);
    weft_rpc_server_destroy(server);
    weft_semaphore_destroy(gate);
}

#define until(condition)                                                                           \
    while (!(condition))                                                                           \
    weft_sleep(WEFT_MS)

static void open_gate(int count)
{
    for (int i = 0; i < count; i++)
        weft_semaphore_post(gate);
}

struct caller {
    const char *method;
    size_t size;
    weft_time timeout;
    int error, code;
    bool got_much;
};

static void call(void *arg)
{
    struct caller *caller = arg;
    weft_bytes request = bytes_view(zeros, caller->size), reply = {0};
    weft_scope scope = weft_timeout(caller->timeout ? caller->timeout : WEFT_FOREVER);
    int result = weft_rpc_call(client, caller->method, &request, &reply, &caller->code);
    weft_scope_end(scope);
    caller->error = result < 0 ? errno : 0;
    caller->got_much = weft_bytes_size(&reply) == MIB && !memcmp(reply.data, zeros, MIB);
    bytes_release(&reply);
}

static uint64_t micros_left; /* of the requests that send_frame makes */

/* A client that sends frames and reads nothing. */
static int send_frame(weft_io io, int type, const char *method, size_t size)
{
    struct rpc_frame frame = {.type = type, .method = method, .method_size = strlen(method)};
    frame.micros = micros_left;
    frame.payload = zeros;
    frame.payload_size = size;
    weft_bytes bytes = {0};
    rpc_frame_put(&bytes, &frame);
    int result = weft_bytes_send(io, &(weft_bytes *){&bytes}, 1);
    bytes_release(&bytes);
    return result;
}

static weft_io connect_raw(void)
{
    weft_io io = weft_dial_at(&address);
    ck_assert_int_eq(send_frame(io, RPC_HELLO, "", 0), 0);
    return io;
}

/* Sends large requests until the server takes no more. */
static void send_until_stuck(weft_io io, const char *method)
{
    for (int sent = 0, result = 0; result == 0; sent++) {
        ck_assert_int_lt(sent, 100);
        weft_scope scope = weft_timeout(200 * WEFT_MS);
        result = send_frame(io, RPC_REQUEST, method, MIB);
        weft_scope_end(scope);
    }
    ck_assert_int_eq(errno, ETIMEDOUT);
}

TEST(rpc_queue_serves_the_newest_only_under_overload)
{
    weft_time now = weft_now(), hour = 3600 * WEFT_SECOND;
    struct rpc_waiter waiters[] = {
        {.since = now - hour, .deadline = now + 3 * hour}, /* has most of its time left */
        {.since = now - hour, .deadline = now - 1},        /* has none left */
        {.since = now - hour, .deadline = WEFT_FOREVER},
        {.since = now - 3 * hour, .deadline = now + hour}, /* has used more than half */
        {.since = now, .deadline = now + hour},
        {.since = now, .deadline = now + hour},
        {.since = now, .deadline = WEFT_FOREVER},
    };
    static const int order[] = {0, 1, 2, 5, 4, 3, 6};
    struct rpc_queue queue = {0};
    rpc_queue_init(&queue);
    for (int i = 0; i < COUNT(waiters); i++)
        rpc_queue_add(&queue, &waiters[i]);
    for (int i = 0; i < COUNT(order); i++) {
        ck_assert_int_eq(rpc_queue_next(&queue) - waiters, order[i]);
        rpc_queue_remove(&queue, &waiters[order[i]]);
    }
}

TEST(rpc_call_that_needs_most_of_its_time_is_late_sooner)
{
    struct rpc_waiter waiter = {.since = 1000, .deadline = 1300};
    ck_assert(!rpc_is_late(&waiter, 1149) && rpc_is_late(&waiter, 1151));
    waiter.needed = 200;
    ck_assert(!rpc_is_late(&waiter, 1049) && rpc_is_late(&waiter, 1051));
}

TEST(rpc_table_finds_each_id_as_it_grows)
{
    static struct rpc_entry entries[1000];
    struct rpc_table table = {0};
    ck_assert_ptr_null(rpc_table_find(&table, 0));
    for (int i = 0; i < COUNT(entries); i++) {
        entries[i].id = (uint64_t)i << 20;
        ck_assert_int_eq(rpc_table_add(&table, &entries[i]), 0);
    }
    for (int i = 0; i < COUNT(entries); i += 2)
        rpc_table_remove(&table, &entries[i]);
    for (int i = 0; i < COUNT(entries); i++)
        ck_assert_ptr_eq(rpc_table_find(&table, entries[i].id), i % 2 ? &entries[i] : NULL);
    ck_assert(table.count == 500 && table.size == 1024);
    free(table.buckets);
}

FIBER_TEST(rpc_cancel_reaches_a_running_call_and_a_waiting_one, 2)
{
    start((struct weft_rpc_server_options){.max_calls = 1});
    struct caller first = {.method = "hold"}, second = {.method = "hold", .size = MIB};
    weft_fiber *running = spawn(call, &first);
    until(entered == 1);
    weft_fiber *waiting = spawn(call, &second);
    until(held(REQUESTS) > MIB);
    weft_cancel(waiting);
    join(waiting);
    until(held(REQUESTS) < MIB);
    ck_assert_int_eq(left, 0);

    weft_cancel(running);
    join(running);
    ck_assert_int_eq(weft_rpc_call(client, "nothing", NULL, NULL, NULL), 0);
    ck_assert(entered == 1 && last_error == ECANCELED);
    ck_assert(first.error == ECANCELED && second.error == ECANCELED);
    stop();
}

FIBER_TEST(rpc_runs_no_handler_for_a_caller_that_timed_out, 1)
{
    start((struct weft_rpc_server_options){.max_calls = 1});
    weft_fiber *blocker = spawn(call, &(struct caller){.method = "hold"}), *fibers[100];
    until(entered == 1);
    struct caller late = {.method = "hold", .size = 20000, .timeout = 20 * WEFT_MS};
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn(call, &late);
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
    assert_fails(weft_rpc_call(client, "none", NULL, NULL, NULL), EREMOTE); /* all is read now */
    ck_assert_int_lt(held(REQUESTS), (int64_t)late.size);
    open_gate(1);
    join(blocker);
    ck_assert(entered == 1 && late.error == ETIMEDOUT);
    stop();
}

FIBER_TEST(rpc_refuses_a_call_that_cannot_finish_in_time, 1)
{
    start((struct weft_rpc_server_options){.max_calls = 1});
    weft_time began = weft_now();
    weft_fiber *first = spawn(call, &(struct caller){.method = "hold"});
    until(entered == 1);
    weft_sleep(400 * WEFT_MS);
    open_gate(1);
    join(first);

    weft_time usual = weft_now() - began;
    struct caller second = {.method = "hold", .timeout = usual + 50 * WEFT_MS};
    do { /* on a loaded machine its time can be up before it is looked at */
        weft_fiber *blocker = spawn(call, &(struct caller){.method = "hold too"});
        until(entered > left);
        weft_fiber *waiting = spawn(call, &second);
        weft_sleep(second.timeout - 300 * WEFT_MS);
        open_gate(1);
        join(blocker);
        join(waiting);
        until(entered == left);
    } while (second.error == ETIMEDOUT);
    ck_assert(second.error == EREMOTE && second.code == WEFT_RPC_BUSY);
    stop();
}

FIBER_TEST(rpc_full_server_refuses_late_calls_and_reads_on, 1)
{
    start((struct weft_rpc_server_options){.max_calls = 1, .max_connection_bytes = 16 << 20});
    weft_io io = connect_raw();
    ck_assert_int_eq(send_frame(io, RPC_REQUEST, "hold", 0), 0);
    until(entered == 1);
    micros_left = 20000;
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(send_frame(io, RPC_REQUEST, "hold", MIB), 0);

    weft_bytes input = {0};
    struct rpc_frame frame = {0};
    while (frame.type != RPC_ERROR)
        if (rpc_frame_get(&input, &frame) < 0)
            ck_assert_int_gt(weft_bytes_receive(io, &(weft_bytes *){&input}, &(size_t){99}, 1), 0);
    ck_assert(frame.code == WEFT_RPC_BUSY && entered == 1);
    bytes_release(&input);
    weft_close(io);
    stop();
}

FIBER_TEST(rpc_server_does_not_collect_a_large_hello, 1)
{
    start((struct weft_rpc_server_options){0});
    static const char header[RPC_HEADER_SIZE] = {'W', 'R', 1, RPC_HELLO, 0, 0x10}; /* 1 MiB */
    weft_io io = weft_dial_at(&address);
    ck_assert_int_gt(weft_write(io, header, sizeof header), 0);
    char input[64];
    ck_assert_int_gt(weft_read(io, input, sizeof input), 0); /* the server's hello */
    ck_assert_int_eq(weft_read(io, input, sizeof input), 0);
    weft_close(io);
    stop();
}

FIBER_TEST(rpc_client_that_leaves_a_full_server_frees_everything, 2)
{
    start((struct weft_rpc_server_options){.max_calls = 2, .max_connection_bytes = 16 << 20});
    weft_io io = connect_raw();
    send_until_stuck(io, "hold");
    ck_assert_int_le(held(REQUESTS), 6 << 20);
    weft_close(io);
    until(held(REQUESTS) == 0);
    ck_assert(entered == left && last_error == ECANCELED);
    stop();
}

FIBER_TEST(rpc_memory_is_bounded_over_all_connections_and_small_calls_go_on, 2)
{
    start((struct weft_rpc_server_options){.max_bytes = 16 << 20});
    weft_io hogs[3];
    for (int i = 0; i < COUNT(hogs); i++)
        send_until_stuck(hogs[i] = connect_raw(), i == 1 ? "hold" : "much");
    ck_assert_int_le(held(REQUESTS) + held(ANSWERS), 17 << 20);
    ck_assert_int_eq(weft_rpc_call(client, "nothing", NULL, NULL, NULL), 0);

    struct caller large = {.method = "much", .size = MIB};
    weft_fiber *caller = spawn(call, &large);
    for (int i = 0; i < COUNT(hogs); i++)
        weft_close(hogs[i]);
    join(caller);
    ck_assert_int_eq(large.error, 0);
    stop();
}

FIBER_TEST(rpc_clients_that_stop_inside_a_large_request_hold_nobody_up, 1)
{
    start((struct weft_rpc_server_options){.max_bytes = 16 << 20});
    static const char header[RPC_HEADER_SIZE] = {'W', 'R', 1, RPC_REQUEST, 0, 0x10}; /* 1 MiB */
    weft_io stopped[10];
    for (int i = 0; i < COUNT(stopped); i++)
        ck_assert_int_gt(weft_write(stopped[i] = connect_raw(), header, sizeof header), 0);
    until(held(REQUESTS) >= COUNT(stopped) << 16);
    struct caller upload = {.method = "nothing", .size = MIB};
    call(&upload);
    ck_assert_int_eq(upload.error, 0);
    for (int i = 0; i < COUNT(stopped); i++)
        weft_close(stopped[i]);
    stop();
}

static void upload_the_largest_request(void *arg)
{
    (void)arg;
    static const char largest[WEFT_RPC_PAYLOAD_MAX];
    char text[WEFT_ADDRESS_TEXT_MAX];
    weft_bytes request = bytes_view(largest, sizeof largest);
    weft_rpc_client *own =
        weft_rpc_client_create(&(const char *){weft_address_format(&address, text)}, 1, NULL);
    ck_assert_int_eq(weft_rpc_call(own, "nothing", &request, NULL, NULL), 0);
    weft_rpc_client_destroy(own);
}

FIBER_TEST(rpc_large_requests_that_arrive_together_all_finish, 2)
{
    start((struct weft_rpc_server_options){.max_bytes = 16 << 20});
    weft_fiber *fibers[8];
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn(upload_the_largest_request, NULL);
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
    stop();
}

FIBER_TEST(rpc_starts_no_handlers_while_their_answers_are_not_read, 1)
{
    start((struct weft_rpc_server_options){.max_connection_bytes = 16 << 20});
    weft_io io = connect_raw();
    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(send_frame(io, RPC_REQUEST, "much", 0), 0);
    until(held(ANSWERS) > 3 << 20);
    weft_sleep(100 * WEFT_MS);
    ck_assert(held(ANSWERS) < 5 << 20 && entered < 40);
    static char input[1 << 16];
    for (ssize_t size = 0, got; size < 100L * MIB; size += got)
        ck_assert_int_gt(got = weft_read(io, input, sizeof input), 0);
    weft_close(io);
    stop();
}

/* Returns how many of 32 calls at once get an answer of 1 MiB. The others must get an error. */
static int call_for_much_later(void)
{
    struct caller callers[32];
    weft_fiber *fibers[COUNT(callers)];
    for (int i = 0; i < COUNT(callers); i++) {
        callers[i] = (struct caller){.method = "much later"};
        fibers[i] = spawn(call, &callers[i]);
    }
    until(entered >= COUNT(callers));
    open_gate(COUNT(callers));
    int answered = 0;
    for (int i = 0; i < COUNT(callers); i++) {
        join(fibers[i]);
        ck_assert(callers[i].got_much || callers[i].code == WEFT_RPC_INTERNAL);
        answered += callers[i].got_much;
    }
    return answered;
}

FIBER_TEST(rpc_unexpected_large_answers_borrow_from_the_server, 1)
{
    start((struct weft_rpc_server_options){.max_connection_bytes = 16 << 20});
    ck_assert_int_eq(call_for_much_later(), 32);
    stop();
}

FIBER_TEST(rpc_calls_of_many_connections_wait_for_memory_and_none_fails, 1)
{
    start((struct weft_rpc_server_options){.max_bytes = 16 << 20});
    open_gate(1);
    ck_assert_int_eq(weft_rpc_call(client, "much later", NULL, NULL, NULL), 0);
    weft_io others[20];
    for (int i = 0; i < COUNT(others); i++)
        ck_assert_int_eq(send_frame(others[i] = connect_raw(), RPC_REQUEST, "much later", 0), 0);
    until(held(REQUESTS) >= COUNT(others) * 256 && entered >= 1 + 5);
    struct caller last = {.method = "much later"};
    weft_fiber *caller = spawn(call, &last);
    ck_assert_int_le(held(ANSWERS), 6 << 20);
    for (int i = 0; i < COUNT(others); i++)
        weft_close(others[i]);
    open_gate(COUNT(others) + 1);
    join(caller);
    ck_assert_int_eq(last.error, 0);
    stop();
}

/* Returns a connection whose unread answers fill their share of a server's 16 MiB. */
static weft_io leave_answers_unread(void)
{
    enum { UNREAD = 14 };
    weft_io hog = connect_raw();
    for (int i = 0; i < UNREAD; i++)
        ck_assert_int_eq(send_frame(hog, RPC_REQUEST, "much later", 0), 0);
    until(entered == UNREAD);
    open_gate(UNREAD);
    until(held(REQUESTS) == 0);
    entered = 0;
    return hog;
}

FIBER_TEST(rpc_calls_with_small_answers_run_together_while_unread_answers_fill_their_share, 1)
{
    start((struct weft_rpc_server_options){.max_bytes = 16 << 20});
    weft_io hog = leave_answers_unread();
    struct caller upload = {.method = "hold", .size = 100000};
    weft_fiber *fibers[10];
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn(call, &upload);
    until(entered == COUNT(fibers));
    open_gate(COUNT(fibers));
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
    ck_assert_int_eq(upload.error, 0);
    weft_close(hog);
    stop();
}

FIBER_TEST(rpc_connection_with_a_running_call_notices_memory_that_another_frees, 1)
{
    start((struct weft_rpc_server_options){.max_bytes = 16 << 20});
    weft_io hog = leave_answers_unread(), io = connect_raw();
    ck_assert_int_eq(send_frame(io, RPC_REQUEST, "hold", 0), 0);
    ck_assert_int_eq(send_frame(io, RPC_REQUEST, "much later", 1000), 0);
    until(entered == 1 && held(REQUESTS) > 1000);
    weft_close(hog);
    until(entered == 2);
    ck_assert_int_eq(held(ANSWERS) / MIB, 1);
    weft_close(io);
    stop();
}

FIBER_TEST(rpc_unread_burst_of_many_middling_answers_stays_within_the_limit, 1)
{
    enum { BURST = 1000 };
    start((struct weft_rpc_server_options){.max_calls = BURST, .max_bytes = 16 << 20});
    weft_io hog = connect_raw();
    for (int i = 0; i < BURST; i++)
        ck_assert_int_eq(send_frame(hog, RPC_REQUEST, "some later", 0), 0);
    until(entered == BURST);
    open_gate(BURST);
    until(held(REQUESTS) == 0);
    ck_assert_int_le(held(ANSWERS), 17 << 20);
    weft_close(hog);
    stop();
}

FIBER_TEST(rpc_unread_burst_stays_within_the_limit_on_two_workers, 2)
{
    enum { BURST = 40 };
    start((struct weft_rpc_server_options){.max_bytes = 16 << 20});
    weft_io hog = connect_raw();
    for (int i = 0; i < BURST; i++)
        ck_assert_int_eq(send_frame(hog, RPC_REQUEST, "much later", 0), 0);
    until(entered == BURST);
    open_gate(BURST);
    until(held(REQUESTS) == 0);
    ck_assert_int_le(held(ANSWERS), (16 + 2) << 20); /* two workers may each admit a last one */
    ck_assert_int_eq(weft_rpc_call(client, "nothing", NULL, NULL, NULL), 0);
    weft_close(hog);
    stop();
}

FIBER_TEST(rpc_refuses_unexpected_large_answers_once_and_then_plans_for_them, 1)
{
    start((struct weft_rpc_server_options){.max_bytes = 16 << 20});
    int answered = call_for_much_later();
    ck_assert(answered >= 15 && answered < 32);
    ck_assert_int_eq(call_for_much_later(), 32);
    stop();
}

FIBER_TEST(rpc_senders_all_get_their_turn_while_some_give_up, 2)
{
    start((struct weft_rpc_server_options){0});
    struct caller callers[300];
    weft_fiber *fibers[COUNT(callers)];
    for (int i = 0; i < COUNT(callers); i++) {
        callers[i] = (struct caller){.method = "nothing", .size = 100000};
        fibers[i] = spawn_on(i % 2, call, &callers[i]);
    }
    for (int i = 0; i < COUNT(callers); i += 3) {
        weft_cancel(fibers[i]);
        weft_yield();
    }
    for (int i = 0; i < COUNT(callers); i++) {
        join(fibers[i]);
        ck_assert(callers[i].error == 0 || (i % 3 == 0 && callers[i].error == ECANCELED));
    }
    stop();
}

FIBER_TEST(rpc_keeps_single_calls_on_one_worker_and_spreads_long_ones, 2)
{
    start((struct weft_rpc_server_options){0});
    for (int i = 0; i < 500; i++)
        ck_assert_int_eq(weft_rpc_call(client, "nothing", NULL, NULL, NULL), 0);
    ck_assert(workers_used == 1 || workers_used == 2);

    weft_bytes both = {0}; /* in one write, since the first call stops its worker from reading */
    for (int i = 0; i < 2; i++)
        rpc_frame_put(
            &both, &(struct rpc_frame){.type = RPC_NOTIFY, .method = "compute", .method_size = 7});
    weft_io io = connect_raw();
    ck_assert_int_eq(weft_bytes_send(io, &(weft_bytes *){&both}, 1), 0);
    until(workers_used == 3);
    bytes_release(&both);
    weft_close(io);
    stop();
}

FIBER_TEST(rpc_answer_does_not_wait_for_the_handlers_of_other_connections, 1)
{
    start((struct weft_rpc_server_options){0});
    weft_io others[40];
    char input[64];
    for (int i = 0; i < COUNT(others); i++)
        ck_assert_int_gt(weft_read(others[i] = connect_raw(), input, sizeof input), 0);
    for (int i = 0; i < COUNT(others); i++)
        ck_assert_int_eq(send_frame(others[i], RPC_REQUEST, "spin", 0), 0);
    ck_assert_int_eq(weft_read(others[0], input, sizeof input), RPC_HEADER_SIZE);
    ck_assert_int_eq(weft_rpc_call(client, "nothing", NULL, NULL, NULL), 0);
    ck_assert_int_lt(entered, COUNT(others) / 2);
    for (int i = 0; i < COUNT(others); i++) {
        ck_assert(i == 0 || weft_read(others[i], input, sizeof input) == RPC_HEADER_SIZE);
        weft_close(others[i]);
    }
    stop();
}

FIBER_TEST(rpc_quick_handlers_do_not_fill_the_run_queue, 1)
{
    start((struct weft_rpc_server_options){0});
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(weft_rpc_call(client, "spin briefly", NULL, NULL, NULL), 0);
    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(weft_rpc_notify(client, "spin briefly", NULL), 0);
    until(entered == 20 + 100);
    ck_assert_uint_lt(most_ready, 30);
    stop();
}

static void cut_off_waiting_notifications(void *arg)
{
    (void)arg;
    start((struct weft_rpc_server_options){.max_calls = 1});
    weft_logger_set_level(weft_logger_get("rpc.server"), WEFT_LOG_WARN);
    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(weft_rpc_notify(client, "hold", NULL), 0);
    until(entered == 1);
    stop();
}

static void run_cut_off(void)
{
    ck_assert_int_eq(weft_run(1, cut_off_waiting_notifications, NULL), 0);
}

TEST(rpc_shutdown_does_not_warn_about_each_call_that_it_cuts_off)
{
    struct outcome outcome = run_function(run_cut_off);
    ck_assert_int_eq(outcome.status, 0);
    ck_assert_str_eq(outcome.output, "");
}

FIBER_TEST(rpc_clients_beyond_the_limit_wait_for_a_place, 1)
{
    assert_fails(weft_rpc_server_create(&(struct weft_rpc_server_options){.max_bytes = 1}) ? 0 : -1,
                 EINVAL);
    start((struct weft_rpc_server_options){.max_connections = 1});
    weft_io io = connect_raw();
    weft_scope scope = weft_timeout(100 * WEFT_MS);
    assert_fails(weft_read(io, &(char){0}, 1), ETIMEDOUT);
    weft_scope_end(scope);
    weft_rpc_client_destroy(client);
    client = NULL;
    ck_assert_int_eq(weft_read(io, &(char){0}, 1), 1);
    weft_close(io);
    stop();
}
