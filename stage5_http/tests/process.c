/* Every server program, however it was started: with closed descriptors, or as process 1. */
#include <fcntl.h>
#include <harness.h>
#include <signal.h>
#include <sys/wait.h>
#include <weft/deadline.h>
#include <weft/http_server.h>

#define ANY_PORT " --listen 127.0.0.1:0 --workers 1"

static const char *const servers[] = {"bin/weft-httpd" ANY_PORT, "bin/weft-rpc serve" ANY_PORT,
                                      "stage5/hello 127.0.0.1:0"};

TEST_WITH_LIMIT(servers_do_not_reuse_closed_standard_descriptors, 30)
{
    for (int i = 0; i < COUNT(servers); i++) {
        struct server server = server_start("$TEST_BUILD/%s <&- 2>&-", servers[i]);
        ck_assert_str_eq(
            run_command("readlink /proc/%d/fd/0 /proc/%d/fd/2", server.pid, server.pid).output,
            "/dev/null\n/dev/null\n");
        server_stop(&server, SIGTERM);
    }
}

TEST(programs_report_a_closed_standard_output)
{
    struct server server = server_start("$TEST_BUILD/bin/weft-rpc serve" ANY_PORT);
    struct outcome call =
        run_command("$TEST_BUILD/bin/weft-rpc call 127.0.0.1:%d echo hi >&-", server.port);
    assert_contains(call.output, "standard output: Bad file descriptor");
    ck_assert_int_eq(call.status, 1);
    ck_assert_int_eq(run_command("echo 1 | $TEST_BUILD/bin/weft-yaml - >&-").status, 1);
    server_stop(&server, SIGTERM);
}

/* Starts a server as process 1 of a new namespace. `*inner` is its id outside that namespace. */
static struct server start_as_process_1(const char *command, pid_t *inner)
{
    if (test_is_instrumented() || run_command("unshare -rpf true").status != 0)
        skip_test("needs a plain build, and permission to make a PID namespace");
    struct server server = server_start("unshare -rpf $TEST_BUILD/%s", command);
    struct outcome children = run_command("cat /proc/%d/task/%d/children", server.pid, server.pid);
    *inner = (pid_t)strtol(children.output, NULL, 10);
    ck_assert_int_gt(*inner, 1);
    return server;
}

TEST_WITH_LIMIT(servers_stop_as_process_1, 30)
{
    for (int i = 0; i < COUNT(servers); i++) {
        pid_t inner;
        struct server server = start_as_process_1(servers[i], &inner);
        ck_assert_int_eq(kill(inner, SIGTERM), 0);
        int status = server_stop(&server, 0).status;
        ck_assert(status == 0 || status == 128 + SIGTERM);
    }
}

/* Sends SIGTERM to `target` until `child` has ended, and returns the exit status of `child`. */
static int signal_until_it_ends(pid_t target, pid_t child)
{
    int status;
    for (; waitpid(child, &status, WNOHANG) == 0; usleep(50000))
        kill(target, SIGTERM);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

TEST(a_second_signal_ends_process_1_with_a_request_in_flight)
{
    pid_t inner;
    struct server server = start_as_process_1(servers[0], &inner);
    dprintf(tcp_connect(server.port), "GET /sleep?ms=20000 HTTP/1.0\r\n\r\n");
    ck_assert_int_eq(signal_until_it_ends(inner, server.pid), 128 + SIGTERM);
}

static int handler_started[2];

static int never_yield(weft_http_request *request, void *arg)
{
    (void)request, (void)arg;
    ck_assert_int_eq(write(handler_started[1], "", 1), 1);
    for (weft_time end = weft_after(20 * WEFT_SECOND); weft_now() < end;)
        continue;
    return 0;
}

static int sleep_long(weft_http_request *request, void *arg)
{
    (void)request, (void)arg;
    ck_assert_int_eq(write(handler_started[1], "", 1), 1);
    return weft_sleep(20 * WEFT_SECOND);
}

static int write_to_nobody(weft_http_request *request, void *arg)
{
    (void)arg;
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    close(ends[0]);
    int error = write(ends[1], "", 1) < 0 ? errno : 0;
    close(ends[1]);
    return weft_http_text(request, 200, "%s", strerror(error));
}

/* Runs weft_http_main in a child process, and sends it one request on `*connection`. */
static pid_t request_from_http_main(weft_http_handler *handler, int *connection)
{
    int output[2];
    ck_assert_int_eq(pipe(output), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGPIPE, SIG_DFL);
        dup2(output[1], STDOUT_FILENO);
        weft_http_router *router = weft_http_router_create();
        weft_http_route(router, "/", handler, NULL);
        _exit(weft_http_main("127.0.0.1:0", router));
    }
    char line[100] = "";
    ck_assert_int_gt(read(output[0], line, sizeof line - 1), 0);
    *connection = tcp_connect((int)strtol(strrchr(line, ':') + 1, NULL, 10));
    dprintf(*connection, "GET / HTTP/1.0\r\n\r\n");
    return child;
}

TEST(http_main_survives_sigpipe)
{
    int connection;
    pid_t child = request_from_http_main(write_to_nobody, &connection);
    char response[512] = "";
    ck_assert_int_gt(recv(connection, response, sizeof response - 1, MSG_WAITALL), 0);
    assert_contains(response, strerror(EPIPE));
    kill(child, SIGKILL);
}

TEST(a_second_signal_ends_http_main_while_a_handler_holds_its_worker)
{
    int connection;
    ck_assert_int_eq(pipe(handler_started), 0);
    pid_t child = request_from_http_main(never_yield, &connection);
    ck_assert_int_eq(read(handler_started[0], &(char){0}, 1), 1);
    ck_assert_int_eq(signal_until_it_ends(child, child), 128 + SIGTERM);
}

TEST(a_second_signal_ends_http_main_although_its_parent_ignored_that_signal)
{
    int connection;
    ck_assert_int_eq(pipe(handler_started), 0);
    void (*before)(int) = signal(SIGTERM, SIG_IGN);
    pid_t child = request_from_http_main(sleep_long, &connection);
    signal(SIGTERM, before);
    ck_assert_int_eq(read(handler_started[0], &(char){0}, 1), 1);
    ck_assert_int_eq(signal_until_it_ends(child, child), 128 + SIGTERM);
}
