/* weft-httpd as an operator meets it: flags, its settings file, reloads and the status pages. */
#include <harness.h>
#include <signal.h>

#define HTTPD "$TEST_BUILD/bin/weft-httpd"

static void assert_one_line_error(const char *flags, int status, const char *cause)
{
    struct outcome run = run_command(HTTPD " %s", flags);
    assert_contains(run.output, cause);
    ck_assert_msg(strchr(run.output, '\n')[1] == '\0', "more than one line:\n%s", run.output);
    ck_assert_int_eq(run.status, status);
}

TEST(httpd_names_a_bad_flag_in_one_line)
{
    assert_one_line_error("--lisen 1", 2, "--lisen");
    assert_one_line_error("--workers many", 2, "--workers");
    assert_one_line_error("--workers 1000", 2, "256");
    assert_one_line_error("--idle-timeout -1", 2, "--idle-timeout");
    assert_one_line_error("stray", 2, "stray");
    assert_one_line_error("--listen 8899", 2, "HOST:PORT");
    assert_one_line_error("--root no/such/folder", 1, "no/such/folder at /static: No such file");
    assert_one_line_error("--site no/such/folder", 1, "no/such/folder at /: No such file");
    assert_one_line_error("--config no-such.yaml", 1, "no-such.yaml");
}

TEST(httpd_names_a_port_in_use)
{
    int port;
    char flags[64];
    tcp_listen(&port);
    snprintf(flags, sizeof flags, "--listen 127.0.0.1:%d", port);
    assert_one_line_error(flags, 1, "Address already in use");
}

TEST(httpd_prints_settings_that_read_back_with_flags_over_the_file)
{
    struct outcome first =
        run_command(HTTPD " --config stage5_http/examples/httpd.yaml "
                          "--header-timeout 0.5 --print-config | tee %s/out.yaml",
                    test_dir());
    assert_contains(first.output, "header: 500ms");
    assert_contains(first.output, "body: 1MiB");
    ck_assert_str_eq(run_command(HTTPD " --config %s/out.yaml --print-config", test_dir()).output,
                     first.output);
}

static void write_settings(const char *text)
{
    ck_assert_int_eq(
        run_command("cd %s && printf '%s' >new && mv new httpd.yaml", test_dir(), text).status, 0);
}

/* Sends a GET on an open connection, and returns the response. */
static const char *get(int fd, const char *path)
{
    static char response[32768];
    dprintf(fd, "GET %s HTTP/1.1\r\nHost: a\r\n\r\n", path);
    for (size_t size = 0;;) {
        ssize_t got = read(fd, response + size, sizeof response - size - 1);
        ck_assert_int_gt(got, 0);
        response[size += got] = '\0';
        const char *body = strstr(response, "\r\n\r\n"), *length = strstr(response, "Length: ");
        if (body && (length ? strlen(body + 4) == strtoul(length + 8, NULL, 10)
                            : strstr(body, "\r\n0\r\n\r\n") != NULL))
            return response;
    }
}

static void reload_and_await(const struct server *server, const char *logged)
{
    ck_assert_int_eq(kill(server->pid, SIGHUP), 0);
    while (!strstr(run_command("cat %s", server->log).output, logged))
        usleep(5000);
}

TEST(httpd_reloads_all_or_nothing_and_keeps_its_connections)
{
    write_settings("files: {/old: docs}\\n");
    struct server server =
        server_start(HTTPD " --listen 127.0.0.1:0 --config %s/httpd.yaml", test_dir());
    int fd = tcp_connect(server.port);
    assert_contains(get(fd, "/old/building.md"), "200 OK");

    write_settings("files: {/new: docs}\\nlimts: {}\\n");
    reload_and_await(&server,
                     "httpd.yaml:2:1: unknown key \"limts\"; the nearest known key is \"limits\"");
    write_settings("files: {/new: docs, /gone: no-such-folder}\\n");
    reload_and_await(&server, "httpd.yaml:1:28: cannot serve no-such-folder");
    write_settings("files: {/new: docs}\\nworkers: 7\\n");
    reload_and_await(&server, "restart");
    assert_contains(get(fd, "/old/building.md"), "200 OK");
    assert_contains(get(fd, "/new/building.md"), "404 Not Found");

    write_settings("files: {/new: docs}\\nlog: {access: stdout}\\n");
    reload_and_await(&server, "reloaded");
    assert_contains(get(fd, "/new/building.md"), "200 OK");
    assert_contains(get(fd, "/old/\"x"), "404 Not Found");

    struct outcome end = server_stop(&server, SIGTERM);
    assert_contains(end.output, "127.0.0.1 - - [");
    assert_contains(end.output, " HTTP/1.1\" 404 14\n");
    ck_assert_int_eq(end.status, 0);
}

TEST(httpd_serves_status_pages_only_when_asked)
{
    struct server plain = server_start(HTTPD " --listen 127.0.0.1:0");
    assert_contains(get(tcp_connect(plain.port), "/_/status"), "404 Not Found");
    ck_assert_int_eq(server_stop(&plain, SIGINT).status, 0);

    struct server server = server_start(HTTPD " --listen 127.0.0.1:0 --workers 2 --status");
    int fd = tcp_connect(server.port);
    get(fd, "/hello");
    get(fd, "/missing");
    const char *metrics = get(fd, "/_/metrics");
    assert_contains(metrics, "# TYPE weft_http_requests_total counter\n");
    assert_contains(metrics, "weft_http_requests_total 3\n");
    assert_contains(metrics, "weft_http_responses_total{class=\"4xx\"} 1\n");
    assert_contains(metrics, "weft_connections_open 1\n");
    assert_contains(metrics, "weft_worker_queued_fibers{worker=\"1\"}");
    assert_contains(get(fd, "/_/config"), "workers: 2\n");
    const char *page = get(fd, "/_/status");
    assert_contains(page, "Requests a second");
    assert_contains(page, "<polyline");
    ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
}

TEST(httpd_leaves_the_front_page_off_a_site_unless_asked)
{
    static const char *const cases[][2] = {
        {"", "200 OK"},
        {"--front-page off", "404 Not Found"},
        {"--root docs", "404 Not Found"},
        {"--root docs --front-page on", "200 OK"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        struct server server = server_start(HTTPD " --listen 127.0.0.1:0 %s", cases[i][0]);
        int fd = tcp_connect(server.port);
        assert_contains(get(fd, "/"), cases[i][1]);
        close(fd);
        ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
    }
}

TEST(httpd_serves_a_site_and_prints_where_its_folders_are)
{
    run_command("cd %s && mkdir hello && echo home >index.html && echo own >hello/index.html",
                test_dir());
    struct server server =
        server_start(HTTPD " --listen 127.0.0.1:0 --root docs --site %s", test_dir());
    int fd = tcp_connect(server.port);
    assert_contains(get(fd, "/"), "home");
    assert_contains(get(fd, "/hello"), "Location: /hello/");
    assert_contains(get(fd, "/sleep?ms=0"), "slept");
    assert_contains(get(fd, "/static/building.md"), "200 OK");

    char line[512];
    struct outcome end = server_stop(&server, SIGTERM);
    snprintf(line, sizeof line, "serving %s at http://127.0.0.1:%d/\n", test_dir(), server.port);
    assert_contains(end.output, line);
    snprintf(line, sizeof line, "serving docs at http://127.0.0.1:%d/static/ (it has no index.html",
             server.port);
    assert_contains(end.output, line);
}
