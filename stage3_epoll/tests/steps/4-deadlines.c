/* Step 3.4: deadlines, and connecting. Tests on an exact clock, and races, are in races/. */
#include <connections.h>

#define SHORT (3 * WEFT_MS)

/* Every call that a deadline ends, each with something that it has to wait for. */
enum call { SLEEP, PARK, JOIN, RECEIVE, SEND, READ, WRITE, ACCEPT, CALLS };
static const char *const names[] = {"weft_sleep",           "weft_park",         "weft_join",
                                    "weft_channel_receive", "weft_channel_send", "weft_read",
                                    "weft_write",           "weft_accept"};

static weft_fiber *parked;
static weft_channel *empty, *full;
static struct connection connection;
static weft_io listener;
static int port;
static atomic_int progress;

static void set_up(void)
{
    parked = spawn(park_once, NULL);
    empty = new_channel(1);
    full = new_channel(1);
    send_number(full, 1);
    connection = new_connection();
    fill_socket(weft_io_fd(connection.io));
    listener = adopt(tcp_listen(&port));
}

static void clean_up(void)
{
    if (parked) {
        weft_wake(parked);
        join(parked);
    }
    weft_channel_destroy(empty);
    weft_channel_destroy(full);
    close_connection(connection);
    weft_close(listener);
}

static long make_call(enum call call)
{
    int value = 2;
    switch (call) {
    case SLEEP:
        return weft_sleep(HOUR);
    case PARK:
        return weft_park();
    case JOIN:
        return weft_join(parked);
    case RECEIVE:
        return weft_channel_receive(empty, &value);
    case SEND:
        return weft_channel_send(full, &value);
    case READ:
        return weft_read(connection.io, &value, 1);
    case WRITE:
        return weft_write(connection.io, "x", 1);
    default:
        return weft_accept(listener, NULL, NULL);
    }
}

/* Lets one such call, made by `fiber`, succeed. */
static void make_possible(enum call call, weft_fiber *fiber)
{
    if (call == PARK || call == JOIN)
        weft_wake(call == PARK ? fiber : parked);
    else if (call == RECEIVE)
        send_number(empty, 1);
    else if (call == SEND)
        expect_equal("the value that was in the channel", receive_number(full), 1);
    else if (call == READ)
        put_text(connection.peer, "x");
    else if (call == WRITE)
        drain_socket(connection.peer);
    else if (call == ACCEPT)
        tcp_connect(port);
}

static void expect_timeout(enum call call)
{
    assert_fails_at(HERE, names[call], make_call(call), ETIMEDOUT);
}

static void expect_success(enum call call, const char *when)
{
    expect(make_call(call) >= 0, "%s %s: expected success, but it failed with %s", names[call],
           when, error_name(errno));
    if (call == JOIN)
        parked = NULL;
}

static void time_out(enum call call, weft_time duration)
{
    double start = clock_ms();
    weft_scope scope = weft_timeout(duration);
    expect_timeout(call);
    weft_scope_end(scope);
    expect_not_early(names[call], start, duration);
}

static void time_out_everywhere(void *arg)
{
    (void)arg;
    for (enum call call = 0; call < CALLS; call++) {
        time_out(call, SHORT);
        progress++;
    }
}

static void expect_all_to_time_out(weft_fiber *fiber)
{
    for (enum call call = 0; call < CALLS; call++) {
        char event[100];
        snprintf(event, sizeof event, "a deadline ends %s", names[call]);
        sleep_until_count(&progress, call + 1, event);
    }
    join(fiber);
}

/* A fiber sleeps, parks, joins, receives, sends, reads, writes and accepts, each with a timeout.
 * Expected: Each call fails with ETIMEDOUT, and not early. */
FIBER_TEST(deadline_ends_every_kind_of_wait, 1)
{
    set_up();
    expect_all_to_time_out(spawn(time_out_everywhere, NULL));
    clean_up();
}

/* The same is tried on another worker.
 * Expected: Each call fails with ETIMEDOUT there too. */
FIBER_TEST(deadline_works_on_any_worker, 3)
{
    set_up();
    expect_all_to_time_out(spawn_elsewhere(time_out_everywhere, NULL));
    clean_up();
}

static void succeed_in_time(void *call)
{
    weft_scope scope = weft_timeout(HOUR);
    expect_success(AS_NUMBER(call), "long before its deadline");
    weft_scope_end(scope);
}

/* Each wait ends as usual, an hour before its deadline.
 * Expected: Each call succeeds, and weft_run does not wait for the hour to pass. */
FIBER_TEST(wait_can_end_before_its_deadline, 1)
{
    set_up();
    for (enum call call = PARK; call < CALLS; call++) {
        weft_fiber *fiber = spawn(succeed_in_time, AS_ARG(call));
        let_others_run();
        make_possible(call, fiber);
        join(fiber);
    }
    static const weft_time timeouts[] = {HOUR, WEFT_FOREVER - 1, WEFT_FOREVER};
    for (int i = 0; i < COUNT(timeouts); i++) {
        weft_scope scope = weft_timeout(timeouts[i]);
        expect_result(weft_sleep(WEFT_MS), 0);
        weft_scope_end(scope);
    }
    clean_up();
}

/* The deadline has passed. Each call is made twice when it has to wait, and once when it need not.
 * Expected: Those that have to wait fail with ETIMEDOUT. The other succeeds, or fails and takes
 * nothing. */
FIBER_TEST(deadline_stays_in_force_once_it_has_passed, 1)
{
    set_up();
    for (enum call call = PARK; call < CALLS; call++) {
        weft_scope scope = weft_timeout(WEFT_MS);
        expect_timeout(SLEEP);
        expect_timeout(call);
        expect_timeout(call);
        weft_scope_end(scope);
        if (call == JOIN)
            continue;
        make_possible(call, weft_self());
        scope = weft_timeout(0);
        long result = make_call(call);
        weft_scope_end(scope);
        if (result < 0) {
            assert_fails_at(HERE, names[call], result, ETIMEDOUT);
            scope = weft_timeout(PATIENCE_MS * WEFT_MS);
            expect_success(call, "after one that timed out when it need not have waited");
            weft_scope_end(scope);
        }
    }
    expect_equal("bytes written by calls of which one succeeded", drain_socket(connection.peer), 1);
    clean_up();
}

/* Scopes begin with a timeout of 0, a negative one, and a deadline in the past.
 * Expected: Waits fail with ETIMEDOUT, and weft_scope_end leaves errno alone. */
FIBER_TEST(deadline_can_have_passed_from_the_start, 1)
{
    static const weft_time times[] = {0, -1, INT64_MIN};
    for (int i = 0; i < 2 * COUNT(times); i++) {
        weft_scope scope = i % 2 ? weft_timeout(times[i / 2]) : weft_deadline(times[i / 2]);
        expect_timeout(PARK);
        expect_timeout(SLEEP);
        errno = EDOM;
        weft_scope_end(scope);
        expect_text("errno after weft_scope_end", error_name(errno), "EDOM");
    }
}

static void hold_mutex(void *mutex)
{
    weft_mutex_lock(mutex);
    weft_sleep(3 * SHORT);
    note("unlocking");
    weft_mutex_unlock(mutex);
}

/* A fiber's deadline comes while it waits for a mutex. Then it yields, and parks.
 * Expected: It gets the mutex only after the unlock. The yield succeeds, and the park times out. */
FIBER_TEST(deadline_does_not_end_a_lock_or_a_yield, 1)
{
    weft_mutex *mutex = new_mutex();
    weft_fiber *holder = spawn(hold_mutex, mutex);
    weft_yield();
    weft_scope scope = weft_timeout(SHORT);
    weft_mutex_lock(mutex);
    note("locked");
    weft_fiber *other = spawn(note_word, "other");
    expect_result(weft_yield(), 0);
    expect_notes("unlocking, locked, other");
    expect_timeout(PARK);
    weft_mutex_unlock(mutex);
    weft_scope_end(scope);
    join(other);
    join(holder);
    weft_mutex_destroy(mutex);
}

static void sleep_well(void *arg)
{
    (void)arg;
    double start = clock_ms();
    expect_result(weft_sleep(3 * SHORT), 0);
    expect_not_early("weft_sleep", start, 3 * SHORT);
}

static void end_inside_a_scope(void *arg)
{
    (void)arg;
    weft_timeout(0);
}

/* A fiber times out, while a child that it spawned inside the scope sleeps. A fiber ends inside its
 * scope, and then a new one sleeps.
 * Expected: The sleeps succeed, because a deadline belongs to one fiber. */
FIBER_TEST(deadline_belongs_to_one_fiber, 1)
{
    weft_scope scope = weft_timeout(SHORT);
    weft_fiber *child = spawn(sleep_well, NULL);
    expect_timeout(PARK);
    weft_scope_end(scope);
    join(child);
    join(spawn(end_inside_a_scope, NULL));
    join(spawn(sleep_well, NULL));
}

/* Scopes are nested: a short one inside a long one, and long ones inside a short one.
 * Expected: The earliest deadline holds, and the end of a scope puts the outer one back. */
FIBER_TEST(scopes_nest, 1)
{
    double start = clock_ms();
    weft_scope outer = weft_deadline(weft_now() + 6 * SHORT);
    time_out(PARK, 0);
    weft_scope_end(weft_timeout(HOUR));
    weft_scope middle = weft_timeout(HOUR), inner = weft_deadline(WEFT_FOREVER);
    expect_timeout(SLEEP);
    expect_not_early("a wait in the outer scope", start, 6 * SHORT);
    weft_scope_end(inner);
    weft_scope_end(middle);
    expect_timeout(PARK);
    weft_scope_end(outer);

    outer = weft_timeout(HOUR);
    time_out(PARK, SHORT);
    sleep_well(NULL);
    weft_scope_end(outer);
    sleep_well(NULL);
}

/* A fiber sleeps for 1 ms again and again, in one scope with a timeout of 10 ms.
 * Expected: The timeout counts for all the sleeps together, so no more than ten succeed. */
FIBER_TEST(one_deadline_covers_many_waits, 1)
{
    weft_scope scope = weft_timeout(10 * WEFT_MS);
    for (int sleeps = 1; weft_sleep(WEFT_MS) == 0; sleeps++)
        expect(sleeps <= 10, "%d sleeps of 1 ms succeeded within a timeout of 10 ms", sleeps);
    expect_text("errno of the last sleep", error_name(errno), "ETIMEDOUT");
    weft_scope_end(scope);
}

static void park_briefly(void *then_sleep)
{
    weft_scope scope = weft_timeout(SHORT);
    weft_park();
    weft_scope_end(scope);
    if (then_sleep)
        sleep_well(NULL);
}

/* A wait ends before its deadline, and so does the scope. The fiber then sleeps past that deadline,
 * or it ends and a new fiber does.
 * Expected: The old deadline has no effect. */
FIBER_TEST(ended_scope_has_no_effect, 1)
{
    for (int then_sleep = 0; then_sleep < 2; then_sleep++) {
        weft_fiber *fiber = spawn(park_briefly, AS_ARG(then_sleep));
        weft_yield();
        weft_wake(fiber);
        join(fiber);
        join(spawn(sleep_well, NULL));
    }
}

/* A deadline ends a sleep, and the fiber then begins a longer one.
 * Expected: The moment of the first sleep does not end the second. */
FIBER_TEST(timed_out_sleep_has_no_effect, 1)
{
    weft_scope scope = weft_timeout(WEFT_MS);
    weft_sleep(SHORT);
    weft_scope_end(scope);
    sleep_well(NULL);
}

static void time_out_then_park(void *call)
{
    time_out(AS_NUMBER(call), SHORT);
    progress++;
    park_once(NULL);
    progress++;
}

static void succeed(void *call)
{
    expect_success(AS_NUMBER(call), "after another fiber's call had timed out");
    progress += 10;
}

/* A call times out, and its fiber parks. Another fiber makes the same call, and then what both had
 * waited for comes.
 * Expected: The second fiber gets it, and the first stays parked. */
FIBER_TEST(timed_out_call_leaves_nothing_behind, 1)
{
    set_up();
    for (enum call call = JOIN; call < CALLS; call++) {
        char event[100];
        snprintf(event, sizeof event, "%s succeeds after an earlier one timed out", names[call]);
        progress = 0;
        weft_fiber *first = spawn(time_out_then_park, AS_ARG(call));
        sleep_until_count(&progress, 1, "the call times out");
        weft_fiber *second = spawn(succeed, AS_ARG(call));
        let_others_run();
        make_possible(call, second);
        sleep_until_count(&progress, 11, event);
        let_others_run();
        expect(progress == 11, "a fiber whose %s had timed out was woken from a later weft_park",
               names[call]);
        weft_wake(first);
        join(first);
        join(second);
    }
    clean_up();
}

/* A call times out. Then what it had waited for comes, and the same fiber calls again.
 * Expected: The second call succeeds: the wake, the value or the byte was kept for it. */
FIBER_TEST(call_can_be_repeated_after_a_timeout, 1)
{
    set_up();
    for (enum call call = PARK; call < CALLS; call++) {
        time_out(call, SHORT);
        make_possible(call, weft_self());
        weft_sleep(WEFT_MS);
        weft_scope scope = weft_timeout(PATIENCE_MS * WEFT_MS);
        expect_success(call, "after a timeout, when it has become possible");
        weft_scope_end(scope);
    }
    expect_equal("the value of the send that succeeded", receive_number(full), 2);
    weft_channel_close(full);
    assert_fails(weft_channel_receive(full, &(int){0}), EPIPE);
    clean_up();
}

/* A join times out, and the fiber is detached instead. It ends while the joiner sleeps.
 * Expected: Its end does not disturb the sleep. */
FIBER_TEST(fiber_can_be_detached_after_a_join_timed_out, 1)
{
    parked = spawn(park_once, NULL);
    time_out(JOIN, SHORT);
    weft_wake(parked);
    expect_result(weft_detach(parked), 0);
    sleep_well(NULL);
}

static void time_out_and_end(void *call)
{
    time_out(AS_NUMBER(call), SHORT);
}

/* Three fibers wait in one call. The first, the second or the third times out and ends, and a
 * fourth begins to wait.
 * Expected: The three that are left are all served. */
FIBER_TEST(any_waiter_can_leave_the_line, 1)
{
    set_up();
    for (int i = 0; i < 6; i++) {
        enum call call = i < 3 ? RECEIVE : READ;
        weft_fiber *fibers[3];
        progress = 0;
        for (int j = 0; j < 3; j++)
            fibers[j] = spawn(j == i % 3 ? time_out_and_end : succeed, AS_ARG(call));
        join(fibers[i % 3]);
        fibers[i % 3] = spawn(succeed, AS_ARG(call));
        let_others_run();
        for (int j = 1; j <= 3; j++) {
            make_possible(call, NULL);
            sleep_until_count(&progress, 10 * j, "each fiber that still waits is served");
        }
        join_all(fibers, 3);
    }
    clean_up();
}

static void try_briefly(void *call)
{
    weft_scope scope = weft_timeout(SHORT);
    if (make_call(AS_NUMBER(call)) >= 0)
        progress += 10;
    else
        expect_text("errno of the call that failed", error_name(errno), "ETIMEDOUT");
    weft_scope_end(scope);
}

/* Two fibers wait for a value or a byte. It comes just when the deadline of the first has passed.
 * Expected: Exactly one of them gets it. It is not lost between them. */
FIBER_TEST(value_that_comes_at_the_deadline_is_not_lost, 1)
{
    static const enum call calls[] = {RECEIVE, SEND, READ};
    for (int i = 0; i < 3 * COUNT(calls); i++) {
        enum call call = calls[i / 3];
        set_up();
        progress = 0;
        weft_fiber *hasty = spawn(try_briefly, AS_ARG(call));
        weft_fiber *patient = spawn(succeed, AS_ARG(call));
        weft_yield();
        block_thread(4);
        for (int yields = i % 3; yields > 0; yields--)
            weft_yield();
        make_possible(call, NULL);
        join(hasty);
        sleep_until_count(&progress, 10, "one of the two waiting calls succeeds");
        let_others_run();
        expect(progress == 10, "two calls of %s succeeded where only one could", names[call]);
        if (call == SEND)
            receive_number(full);
        else
            make_possible(call, NULL);
        join(patient);
        clean_up();
    }
}

static void try_briefly_then_park(void *arg)
{
    try_briefly(AS_ARG(PARK));
    if (!progress)
        park_once(arg);
    progress = 1;
}

/* A parked fiber is woken just before or just after its deadline, while the worker is busy.
 * Expected: Either the park succeeds, or it times out and the wake is kept for the next one. */
FIBER_TEST(wake_that_comes_at_the_deadline_is_not_lost, 1)
{
    for (int late = 0; late < 2; late++) {
        progress = 0;
        weft_fiber *fiber = spawn(try_briefly_then_park, NULL);
        weft_yield();
        block_thread(late ? 4 : 0);
        weft_wake(fiber);
        block_thread(4);
        sleep_until_count(&progress, 1, "the wake ends one of the two parks");
        join(fiber);
    }
}

static weft_time base;
static weft_time latest_timeout;

static void park_until(void *offset)
{
    weft_time deadline = base + AS_NUMBER(offset) * WEFT_US;
    weft_scope scope = weft_deadline(deadline);
    if (weft_park() < 0) {
        expect(weft_now() >= deadline, "weft_park timed out before its deadline");
        expect(!progress || deadline >= latest_timeout,
               "a fiber timed out after another whose "
               "deadline was %ld us later",
               (long)((latest_timeout - deadline) / WEFT_US));
        latest_timeout = deadline;
    }
    weft_scope_end(scope);
}

/* 200 fibers park with random deadlines, and half of them are woken first, in a random order.
 * Expected: The others time out in the order of their deadlines. */
FIBER_TEST(deadlines_stay_in_order_when_some_are_removed, 1)
{
    weft_fiber *fibers[200];
    int count = scaled(COUNT(fibers));
    for (unsigned round = 1; round <= 3; round++) {
        unsigned seed = round;
        progress = false;
        latest_timeout = 0;
        for (int i = 0; i < count; i++)
            fibers[i] = spawn(park_until, AS_ARG(test_random(&seed, 10000)));
        base = weft_after(20 * WEFT_MS);
        weft_yield();
        for (int i = 0; i < count * 2 / 3; i++)
            weft_wake(fibers[test_random(&seed, count)]);
        let_others_run();
        progress = weft_now() < base; /* if the machine was too slow, there is no order to check */
        join_all(fibers, count);
    }
}

static void wait_under_a_deadline(void)
{
    weft_fiber *fiber = spawn(succeed_in_time, AS_ARG(PARK));
    weft_yield();
    weft_wake(fiber);
    join(fiber);
}

static void time_out_in_a_crowd(void)
{
    weft_fiber *fibers[CALLS];
    for (enum call call = 0; call < CALLS; call++)
        fibers[call] = spawn(time_out_and_end, AS_ARG(call));
    join_all(fibers, CALLS);
}

/* Many waits end before their deadline, and many others time out.
 * Expected: The process does not grow. */
FIBER_TEST(deadlines_leave_no_memory_behind, 1)
{
    set_up();
    expect_no_leak("a wait that ends before its deadline", wait_under_a_deadline, 500);
    expect_no_leak("a timeout in each kind of wait", time_out_in_a_crowd, 20);
    clean_up();
}

static void *watch_then_wake(void *fiber)
{
    expect_idle("after waits on a socket have timed out, and the socket has become ready");
    weft_wake(fiber);
    return NULL;
}

/* A read and a write time out. Later the socket becomes ready, but nobody waits for it.
 * Expected: The worker sleeps. */
FIBER_TEST(timed_out_socket_costs_nothing, 1)
{
    set_up();
    time_out(READ, SHORT);
    time_out(WRITE, SHORT);
    make_possible(READ, NULL);
    make_possible(WRITE, NULL);
    pthread_t thread = start_thread(watch_then_wake, weft_self());
    succeed_in_time(AS_ARG(PARK));
    pthread_join(thread, NULL);
    clean_up();
}

static weft_io new_socket(void)
{
    return adopt(socket(AF_INET, SOCK_STREAM, 0));
}

static int connect_to(weft_io io, int to_port)
{
    struct sockaddr_in address = loopback(to_port);
    return weft_connect(io, (struct sockaddr *)&address, sizeof address);
}

/* A new socket connects to a listener, and then waits for data.
 * Expected: weft_connect returns 0, and the connection works in both directions. */
FIBER_TEST(connect_makes_a_connection, 1)
{
    listener = adopt(tcp_listen(&port));
    connection.io = new_socket();
    expect_result(connect_to(connection.io, port), 0);
    weft_io server = weft_accept(listener, NULL, NULL);
    time_out(READ, SHORT);
    expect_result(weft_write(server, "hello", 5), 5);
    expect_read(connection.io, "hello");
    expect_result(weft_write(connection.io, "world", 5), 5);
    expect_read(server, "world");
}

/* A socket connects to a port where nobody listens. Before that, it is given an address that is too
 * short.
 * Expected: The calls fail with EINVAL and ECONNREFUSED. */
FIBER_TEST(connect_reports_why_it_failed, 1)
{
    weft_io io = new_socket();
    struct sockaddr_in address = loopback(refusing_port());
    assert_fails(weft_connect(io, (struct sockaddr *)&address, 1), EINVAL);
    assert_fails(weft_connect(io, (struct sockaddr *)&address, sizeof address), ECONNREFUSED);
    expect_result(weft_close(io), 0);
}

/* A socket connects, with a timeout, to a port that does not answer.
 * Expected: The call fails with ETIMEDOUT, and not early. */
FIBER_TEST(deadline_ends_a_connect, 1)
{
    int fd, silent = silent_port(&fd);
    for (int pause = 0; pause < 2; pause++) {
        weft_io io = new_socket();
        if (pause)
            weft_sleep(WEFT_MS); /* epoll reports a socket that is not connected as ready */
        double start = clock_ms();
        weft_scope scope = weft_timeout(4 * SHORT);
        assert_fails(connect_to(io, silent), ETIMEDOUT);
        weft_scope_end(scope);
        expect_not_early("weft_connect", start, 4 * SHORT);
        expect_result(weft_close(io), 0);
    }
}

static void *answer_once(void *fd)
{
    put_text(accept(AS_NUMBER(fd), NULL, NULL), "world\n");
    return NULL;
}

/* examples/ask.c asks a server that answers.
 * Expected: It prints the answer. */
TEST(example_ask_works)
{
    char command[40];
    pthread_t server = start_thread(answer_once, AS_ARG(tcp_listen(&port)));
    snprintf(command, sizeof command, "stage3/ask %d", port);
    expect_text("the output", run_example(command), "the answer: world\n");
    pthread_join(server, NULL);
}
