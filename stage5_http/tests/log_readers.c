/* The log, when whatever reads it stops reading. */
#include <fcntl.h>
#include <harness.h>
#include <pty.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <weft/log.h>

WEFT_LOGGER(logger, "test");

enum { LINES = 3000, LINE_SIZE = 1000 }; /* more than a pipe, socket or terminal holds */

static int ends[2]; /* the reader's, and the log's */

static void install(struct weft_log_appender appender)
{
    appender.pattern = "{message}";
    weft_log_setup *setup =
        weft_log_prepare(&(struct weft_log_settings){.appenders = {&appender, 1}}, NULL);
    ck_assert_ptr_nonnull(setup);
    weft_log_install(setup);
}

static void flood(void)
{
    for (int i = 0; i < LINES; i++)
        weft_log_info(logger, "%*d", LINE_SIZE - 1, i);
    ck_assert_uint_gt(weft_log_dropped(), 0);
}

/* Reads all that has arrived, and returns its size. */
static size_t drain(void)
{
    char text[4096];
    size_t size = 0;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    for (ssize_t got; (got = read(ends[0], text, sizeof text)) > 0;)
        size += got;
    return size;
}

static void stall_stderr_then_read_on(void)
{
    dup2(ends[1], STDERR_FILENO);
    install((struct weft_log_appender){.name = "stderr"});
    flood();
    ck_assert_uint_eq(drain() / LINE_SIZE + weft_log_dropped(), LINES);
    ck_assert(!(fcntl(STDERR_FILENO, F_GETFL) & O_NONBLOCK));

    weft_log_info(logger, "back");
    char text[100] = "", expected[100];
    ck_assert_int_gt(read(ends[0], text, sizeof text - 1), 0);
    snprintf(expected, sizeof expected, "back\nweft: stderr: %d log lines were dropped\n",
             (int)weft_log_dropped());
    ck_assert_str_eq(text, expected);
}

TEST(log_drops_and_counts_what_a_stalled_pipe_or_socket_cannot_take)
{
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(run_function(stall_stderr_then_read_on).status, 0);
    socket_pair(ends);
    ck_assert_int_eq(run_function(stall_stderr_then_read_on).status, 0);
}

static void stall_stdout(void)
{
    dup2(ends[1], STDOUT_FILENO);
    install((struct weft_log_appender){.name = "stdout"});
    flood();
}

TEST(log_does_not_wait_for_a_stalled_terminal)
{
    if (openpty(&ends[0], &ends[1], NULL, NULL, NULL) < 0)
        skip_test("there is no pseudo-terminal");
    struct outcome outcome = run_function(stall_stdout);
    assert_contains(outcome.output, "cannot write to stdout: its reader is too slow");
    ck_assert_int_eq(outcome.status, 0);
}

TEST_WITH_LIMIT(httpd_serves_on_and_reports_its_drops_when_the_access_log_stalls, 30)
{
    char fifo[256];
    snprintf(fifo, sizeof fifo, "%s/fifo", test_dir());
    ck_assert_int_eq(mkfifo(fifo, 0600), 0);
    ends[0] = open(fifo, O_RDONLY | O_NONBLOCK);
    fcntl(ends[0], F_SETPIPE_SZ, 4096);
    run_command("echo 'log: {access: a, appenders: {a: {path: %s}}}' >%s.yaml", fifo, fifo);
    struct server server = server_start(
        "$TEST_BUILD/bin/weft-httpd --listen 127.0.0.1:0 --status --config %s.yaml", fifo);
    char response[8192];
    for (int i = 0; i < 40; i++) {
        int fd = tcp_connect(server.port);
        dprintf(fd, "GET /_/metrics?%03000d HTTP/1.0\r\n\r\n", i);
        ssize_t got = recv(fd, response, sizeof response - 1, MSG_WAITALL);
        ck_assert_int_gt(got, 0);
        response[got] = '\0';
        close(fd);
    }
    assert_contains(response, "\nweft_log_lines_dropped_total ");
    ck_assert_ptr_null(strstr(response, "\nweft_log_lines_dropped_total 0"));
    struct outcome end = server_stop(&server, SIGTERM);
    assert_contains(end.output, "log lines were dropped");
    ck_assert_int_eq(end.status, 0);
}
