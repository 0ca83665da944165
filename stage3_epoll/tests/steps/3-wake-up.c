/* Step 3.3: sleeps and sockets on several workers. More races are in races/. */
#include <connections.h>

enum { WORKERS = 4 };

static struct connection connection;
static atomic_int progress;

static void sleep_a_few_times(void *arg)
{
    pid_t thread = gettid();
    for (int i = 0; i < 4; i++) {
        weft_time duration = (1 + (AS_NUMBER(arg) + i) % 4) * 700 * WEFT_US;
        double start = clock_ms();
        expect_result(weft_sleep(duration), 0);
        expect_not_early("weft_sleep", start, duration);
        expect(gettid() == thread, "a fiber was on another thread after weft_sleep");
    }
}

/* Twelve fibers on four workers sleep a few times each.
 * Expected: Every sleep ends, not early, and on the fiber's own worker. */
FIBER_TEST(fibers_sleep_on_every_worker, WORKERS)
{
    weft_fiber *fibers[12];
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = i % 4 ? spawn_elsewhere(sleep_a_few_times, AS_ARG(i))
                          : spawn(sleep_a_few_times, AS_ARG(i));
    sleep_a_few_times(NULL);
    join_all(fibers, COUNT(fibers));
}

static void read_text(void *text)
{
    pid_t thread = gettid();
    expect_read(connection.io, text);
    expect(gettid() == thread, "a fiber was on another thread after weft_read");
    progress++;
}

static void *send_when_idle(void *text)
{
    until_others_sleep();
    put_text(connection.peer, text);
    return NULL;
}

/* Fibers of two workers take turns to wait on one socket. The data comes when all workers sleep.
 * Expected: Each read returns, on the fiber's own worker. */
FIBER_TEST(socket_moves_between_workers, 2)
{
    connection = new_connection();
    for (int i = 0; i < 4; i++) {
        weft_fiber *reader = i % 2 ? spawn_elsewhere(read_text, "hello") : NULL;
        pthread_t thread = start_thread(send_when_idle, "hello");
        if (reader)
            join(reader);
        else
            read_text("hello");
        pthread_join(thread, NULL);
    }
}

static void wait_for_socket(void *arg)
{
    (void)arg;
    expect_read(new_connection().io, "nothing ever comes");
}

static void sleep_an_hour(void *arg)
{
    (void)arg;
    weft_sleep(HOUR);
    ck_abort_msg("a sleep of an hour ended when its worker was woken");
}

/* Gives both workers a socket and a moment to watch, neither of which will wake them. */
static void give_workers_things_to_watch(void)
{
    weft_detach(spawn_elsewhere(wait_for_socket, NULL));
    weft_detach(spawn_elsewhere(sleep_an_hour, NULL));
    weft_detach(spawn(wait_for_socket, NULL));
    weft_detach(spawn(sleep_an_hour, NULL));
    let_others_run();
}

static weft_mutex *mutex;
static weft_channel *channel;

static void wait_in_every_way(void *arg)
{
    park_once(arg);
    progress++;
    weft_mutex_lock(mutex);
    weft_mutex_unlock(mutex);
    progress++;
    receive_number(channel);
    progress++;
}

/* A worker sleeps while it watches a socket and the time. A busy fiber of another worker wakes,
 * unlocks, sends and spawns.
 * Expected: The worker wakes each time. */
ENDLESS_TEST(worker_wakes_while_it_watches_sockets, 2)
{
    give_workers_things_to_watch();
    mutex = new_mutex();
    channel = new_channel(1);
    for (int i = 0; i < 2; i++) {
        progress = 0;
        weft_mutex_lock(mutex);
        weft_fiber *waiter = spawn_elsewhere(wait_in_every_way, NULL);
        until_others_sleep();
        weft_wake(waiter);
        block_until(&progress, 1, "a weft_wake wakes the fiber's worker");
        until_others_sleep();
        weft_mutex_unlock(mutex);
        block_until(&progress, 2, "an unlock wakes the worker of the fiber that waits");
        until_others_sleep();
        send_number(channel, 0);
        block_until(&progress, 3, "a send wakes the worker of the receiver");
        join(waiter);
    }
}

static void *wake_twice(void *fiber)
{
    until_others_sleep();
    weft_wake(fiber);
    block_until(&progress, 1, "a weft_wake from another thread wakes the fiber's worker");
    expect_idle("after both workers have been woken");
    weft_wake(fiber);
    return NULL;
}

/* Both workers sleep while they watch sockets and the time. A thread that is no worker wakes a
 * fiber twice.
 * Expected: The fiber runs each time. In between, the workers use no CPU time and do not wake up to
 * look. */
ENDLESS_TEST(worker_sleeps_again_after_a_wake_up, 2)
{
    give_workers_things_to_watch();
    pthread_t thread = start_thread(wake_twice, weft_self());
    park_once(NULL);
    progress++;
    park_once(NULL);
    pthread_join(thread, NULL);
}

/* All workers sleep until a moment that is an hour away. Then a fiber of each sleeps briefly.
 * Expected: The short sleeps end. */
ENDLESS_TEST(short_sleep_begins_after_a_long_one, 2)
{
    give_workers_things_to_watch();
    until_others_sleep();
    sleep_a_few_times(NULL);
    until_others_sleep();
    join(spawn_elsewhere(sleep_a_few_times, NULL));
}

static void meet(void *arg)
{
    (void)arg;
    progress++;
    block_until(&progress, WORKERS, "a sleeping worker wakes for each new fiber");
}

/* While three workers sleep and watch, three fibers are spawned at once. All four fibers then keep
 * their threads busy.
 * Expected: Every worker wakes and starts one. */
ENDLESS_TEST(burst_of_fibers_wakes_every_watching_worker, WORKERS)
{
    give_workers_things_to_watch();
    for (int round = 0; more_rounds(round, 5); round++) {
        weft_fiber *fibers[WORKERS - 1];
        progress = 0;
        until_others_sleep();
        for (int i = 0; i < COUNT(fibers); i++)
            fibers[i] = spawn(meet, NULL);
        meet(NULL);
        join_all(fibers, COUNT(fibers));
    }
}

static void read_one_byte(void *arg)
{
    expect_result(weft_read(connection.io, &arg, 1), 1);
    progress++;
}

static void write_one_byte(void *arg)
{
    (void)arg;
    expect_result(weft_write(connection.io, "x", 1), 1);
    progress++;
}

static void *make_socket_ready(void *arg)
{
    until_others_sleep();
    put_text(connection.peer, "ab");
    block_until(&progress, 2, "two readers on different workers get a byte each");
    drain_socket(connection.peer);
    block_until(&progress, 3, "a writer goes on after readers of another worker");
    return arg;
}

/* Fibers of two workers wait on one socket at the same time: two to read, and one to write.
 * Expected: All three go on when the socket is ready for them. */
FIBER_TEST(workers_wait_on_one_socket_together, 2)
{
    connection = new_connection();
    fill_socket(weft_io_fd(connection.io));
    weft_fiber *reader = spawn_elsewhere(read_one_byte, NULL);
    weft_fiber *writer = spawn_elsewhere(write_one_byte, NULL);
    pthread_t thread = start_thread(make_socket_ready, NULL);
    read_one_byte(NULL);
    join(reader);
    join(writer);
    pthread_join(thread, NULL);
}

/* A fiber waits on a socket, and a fiber of another worker closes it afterwards. A new socket gets
 * the number.
 * Expected: The first worker can wait on the new socket too. */
FIBER_TEST(socket_can_be_closed_on_another_worker, 2)
{
    for (int i = 1; i <= 3; i++) {
        connection = new_connection();
        weft_fiber *reader = spawn_elsewhere(read_text, "new");
        until_others_sleep();
        put_text(connection.peer, "new");
        sleep_until_count(&progress, i, "a read ends on a socket whose number was used before");
        join(reader);
        close_connection(connection);
    }
}

static void echo(void *arg)
{
    weft_io io = *(weft_io *)arg;
    int number;
    while (weft_read(io, &number, sizeof number) > 0)
        expect_result(weft_write(io, &number, sizeof number), sizeof number);
    expect_result(weft_close(io), 0);
}

static void talk(void *arg)
{
    double start = clock_ms();
    for (int round = 0; round < scaled(30) && clock_ms() - start < 500; round++) {
        struct connection own = new_connection();
        weft_io far_end = adopt(own.peer);
        weft_fiber *server = spawn(echo, &far_end);
        for (int i = 0; i < 5; i++) {
            int sent = AS_NUMBER(arg) * 1000 + i, answer = 0;
            expect_result(weft_write(own.io, &sent, sizeof sent), sizeof sent);
            expect_result(weft_read(own.io, &answer, sizeof answer), sizeof answer);
            expect_equal("the number that came back", answer, sent);
        }
        expect_result(weft_close(own.io), 0);
        join(server);
    }
}

static void talk_everywhere(void)
{
    weft_fiber *fibers[8];
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn(talk, AS_ARG(i));
    join_all(fibers, COUNT(fibers));
}

/* Fibers on four workers open, use and close hundreds of connections to echo fibers.
 * Expected: Every answer comes, and no descriptor is open after the run. */
TEST(connections_come_and_go_on_every_worker)
{
    long before = usage_now().descriptors;
    run_on_fibers(WORKERS, talk_everywhere);
    if (!test_is_instrumented()) /* ThreadSanitizer opens some to look at a reused number */
        expect_equal("descriptors that were left open", usage_now().descriptors - before, 0);
}

static void end_when_others_sleep(void *arg)
{
    (void)arg;
    weft_sleep(WEFT_MS);
    until_others_sleep();
}

static void end_elsewhere(void *arg)
{
    weft_sleep(WEFT_MS);
    weft_detach(spawn_elsewhere(end_when_others_sleep, arg));
}

/* The last fiber ends while all other workers sleep: once on worker 0, and once on another.
 * Expected: weft_run returns, and has closed the descriptors of all its workers. */
TEST(end_of_the_run_wakes_watching_workers)
{
    long before = usage_now().descriptors;
    expect_result(weft_run(WORKERS, end_when_others_sleep, NULL), 0);
    expect_result(weft_run(WORKERS, end_elsewhere, NULL), 0);
    expect_equal("descriptors that were left open", usage_now().descriptors - before, 0);
}
