/* Many clients, clients that behave badly, and the real ones. */
#include "client.h"

#include <poll.h>
#include <time.h>

TEST_WITH_LIMIT(no_increment_is_lost, 60)
{
    enum { CLIENTS = 8, BATCH = 500, ROUNDS = 10, TOTAL = CLIENTS * BATCH * ROUNDS };
    static char batch[BATCH * 8 + 1];
    static bool seen[TOTAL + 1];
    int fds[CLIENTS];
    for (int i = 0; i < BATCH; i++)
        stpcpy(batch + 8 * i, "INCR n\r\n");
    for (int i = 0; i < CLIENTS; i++)
        fds[i] = connect_to_kv();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < CLIENTS; i++)
            send_text(fds[i], batch);
        for (int i = 0; i < CLIENTS * BATCH; i++) {
            long long count = read_integer(fds[i / BATCH]);
            if (count < 1 || count > TOTAL || seen[count])
                ck_abort_msg("INCR gave %lld, which is out of range or was given before", count);
            seen[count] = true;
        }
    }
}

TEST_WITH_LIMIT(hundreds_of_clients_are_served_at_once, 60)
{
    int fds[300];
    for (int i = 0; i < COUNT(fds); i++) {
        fds[i] = connect_to_kv();
        send_text(fds[i], "*2\r\n$4\r\nIN");
    }
    for (int i = 0; i < COUNT(fds); i++) {
        int fd = fds[COUNT(fds) - 1 - i];
        send_text(fd, "CR\r\n$1\r\nn\r\n");
        ck_assert_int_eq(read_integer(fd), i + 1);
    }
}

static long peak_memory_kib(void)
{
    return strtol(run_command("sed -n 's/^VmHWM://p' /proc/%d/status", kv.pid).output, NULL, 10);
}

TEST_WITH_LIMIT(client_that_does_not_read_harms_nobody, 60)
{
    enum { REQUESTS = 100 };
    static char requests[REQUESTS * 7 + 1];
    const char *value = random_bytes(MIB);
    int fd = connect_to_kv(), slow = connect_to_kv();
    send_request_with(fd, "SET v", value, MIB);
    expect(fd, "+OK\r\n");
    long before = peak_memory_kib();
    for (int i = 0; i < REQUESTS; i++)
        stpcpy(requests + 7 * i, "GET v\r\n");
    send_text(slow, requests);
    ck_assert_msg(poll(&(struct pollfd){slow, POLLIN, 0}, 1, 30000) == 1, "GET got no reply");
    for (int i = 1; i <= 30; i++) {
        usleep(10000);
        send_request(fd, "INCR n");
        ck_assert_int_eq(read_integer(fd), i);
    }
    long growth = peak_memory_kib() - before;
    ck_assert_msg(test_is_instrumented() || growth < 48 * 1024,
                  "a client that does not read made the server grow by %ld KiB", growth);
    for (int i = 0; i < 20; i++)
        expect_bulk(slow, value, MIB);

    close(slow); /* in the middle of its replies */
    usleep(50000);
    ask(fd, "PING", "+PONG\r\n");
}

static int open_descriptors(void)
{
    return (int)strtol(run_command("ls /proc/%d/fd | wc -l", kv.pid).output, NULL, 10);
}

TEST_WITH_LIMIT(connections_are_closed, 60)
{
    ask(connect_to_kv(), "PING", "+PONG\r\n");
    int before = open_descriptors();
    for (int i = 0; i < 100; i++) {
        int fd = connect_to_kv();
        send_text(fd, i % 2 ? "PING\r\n" : "PING\r\n*2\r\n$3\r\nGE");
        expect(fd, "+PONG\r\n");
        close(fd);
    }
    for (int tries = 0; open_descriptors() > before + 20; tries++) {
        ck_assert_msg(tries < 50, "100 clients have left, and their descriptors are still open");
        usleep(100000);
    }
}

static double cpu_seconds(void)
{
    clockid_t clock;
    struct timespec used;
    ck_assert_int_eq(clock_getcpuclockid(kv.pid, &clock), 0);
    ck_assert_int_eq(clock_gettime(clock, &used), 0);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

TEST(waiting_costs_almost_no_cpu_time)
{
    int fd = connect_to_kv();
    ask(fd, "SET a 1 PX 60000", "+OK\r\n");
    send_request(connect_to_kv(), "BLPOP q 0");
    await_blocked(fd, 1);
    double before = cpu_seconds();
    usleep(500000);
    double used = cpu_seconds() - before;
    ck_assert_msg(used < 0.05, "half a second of waiting took %.2f s of CPU time", used);
}

static void need(const char *program)
{
    if (run_command("command -v %s", program).status != 0)
        skip_test("the client is not installed; Debian and Ubuntu have it in redis-tools");
}

TEST_WITH_LIMIT(redis_cli_works, 30)
{
    connect_to_kv();
    need("redis-cli");
    struct outcome run =
        run_command("printf '%%s\\n' 'set a \"b c\"' 'get a' 'incr n' 'rpush q x' 'blpop q 1' | "
                    "redis-cli -h 127.0.0.1 -p %d",
                    kv.port);
    ck_assert_str_eq(run.output, "OK\nb c\n1\n1\nq\nx\n");
    run = run_command("printf 'INCR n\\r\\nINCR n\\r\\n' | redis-cli -h 127.0.0.1 -p %d --pipe",
                      kv.port);
    assert_contains(run.output, "errors: 0, replies: 2");
}

TEST_WITH_LIMIT(redis_benchmark_works, 60)
{
    int fd = connect_to_kv();
    need("redis-benchmark");
    struct outcome run = run_command("redis-benchmark -h 127.0.0.1 -p %d --csv -c 20 -P 4 -n 2000 "
                                     "-t ping,set,get,incr,rpush,lpop",
                                     kv.port);
    ck_assert_msg(run.status == 0, "redis-benchmark failed: %.2000s", run.output);
    assert_contains(run.output, "\"LPOP\"");
    send_request(fd, "INCR counter:__rand_int__");
    ck_assert_int_gt(read_integer(fd), 2000);
}
