/* Step 5.4: routes, the query, and examples/hello.c. */
#include <clients.h>
#include <dirent.h>
#include <sched.h>
#include <signal.h>

/* Each route answers with its own pattern, in a field that the answer to HEAD has too. */
static int name_route(weft_http_request *request, void *pattern)
{
    return weft_http_respond(request, 200, pattern, "", 0);
}

/* The patterns are added from `first` on, in steps of `stride`, out of one buffer. */
static int serve_patterns(char *const *patterns, int count, int first, int stride)
{
    weft_http_router *router = weft_http_router_create();
    for (int i = 0; i < count; i++) {
        char copy[100], *pattern = patterns[(first + i * stride) % count];
        snprintf(copy, sizeof copy, "%s", pattern);
        expect(weft_http_route(router, copy, name_route, pattern) == 0,
               "weft_http_route failed for \"%s\" with %s", pattern, error_name(errno));
        explicit_bzero(copy, sizeof copy);
    }
    return serve_routes(router, NULL);
}

static struct answer ask(int fd, const char *request, int status)
{
    dprintf(fd, "%s HTTP/1.1\r\nHost: a\r\n\r\n", request);
    return expect_answer_at(HERE, request, fd, status, strncmp(request, "HEAD ", 5));
}

/* `outcome` is the pattern of the route that must answer, or "404" or "405". */
static void expect_route(int port, const char *request, const char *outcome)
{
    int fd = dial(port);
    struct answer answer = ask(fd, request, 0);
    char status[16];
    snprintf(status, sizeof status, "%d", answer.status);
    expect_text(request, answer.status == 200 ? field_of(answer, "Content-Type") : status, outcome);
    close(fd);
}

/* Paths are asked for that equal a route's, or are longer, shorter or in another letter case. Some
 * have a query.
 * Expected: Only the equal path matches, whatever its query is. The others get 404. */
TEST(path_must_equal_the_pattern)
{
    static char *const patterns[] = {"/", "/about", "/about/team", "GET /a"};
    static const char *const cases[][2] = {
        {"GET /", "/"},
        {"GET /about", "/about"},
        {"GET /a", "GET /a"},
        {"GET /about/team", "/about/team"},
        {"GET /?x=/about", "/"},
        {"GET /about?to=/team?", "/about"},
        {"GET /about?", "/about"},
        {"GET /abou", "404"},
        {"GET /abouts", "404"},
        {"GET /about/", "404"},
        {"GET /About", "404"},
        {"GET /about/team/x", "404"},
        {"GET /x/about", "404"},
        {"GET /ab?out", "404"},
    };
    int port = serve_patterns(patterns, COUNT(patterns), 0, 1);
    for (int i = 0; i < COUNT(cases); i++)
        expect_route(port, cases[i][0], cases[i][1]);
    expect_route(serve_routes(weft_http_router_create(), NULL), "GET /", "404");
}

/* Routes with stars overlap each other and exact routes. They are added in ten different orders.
 * Expected: In every order an exact route wins, or else the longest. */
TEST(closest_route_wins)
{
    static char *const patterns[] = {"/*", "GET /f/*", "/f/img/*", "/f/img/a", "/f/x"};
    static const char *const cases[][2] = {
        {"GET /", "/*"},
        {"GET /fx", "/*"},
        {"GET /other/f/a", "/*"},
        {"GET /f/", "GET /f/*"},
        {"GET /f/a/b/c?d", "GET /f/*"},
        {"GET /f/imgs", "GET /f/*"},
        {"GET /f/x", "/f/x"},
        {"GET /f/xy", "GET /f/*"},
        {"GET /f/img/", "/f/img/*"},
        {"GET /f/img/ab", "/f/img/*"},
        {"GET /f/img/a", "/f/img/a"},
        {"GET /f/img/a?b", "/f/img/a"},
        {"POST /f/a", "/*"},
    };
    for (int order = 0; order < 10; order++) {
        int port = serve_patterns(patterns, COUNT(patterns), order / 2, order % 2 ? 4 : 1);
        for (int i = 0; i < COUNT(cases); i++)
            expect_route(port, cases[i][0], cases[i][1]);
    }
}

/* An exact route is shorter than a route with a star that matches too. A method makes a pattern
 * longer, but not its path.
 * Expected: The exact route wins, and between two stars only the paths count. */
TEST(only_the_path_decides_between_routes)
{
    static char *const patterns[] = {"/*", "/", "/d/*", "/d/", "DELETE /e/*", "/e/f/*"};
    for (int stride = 1; stride <= 5; stride += 4) {
        int port = serve_patterns(patterns, COUNT(patterns), stride == 1 ? 0 : 5, stride);
        expect_route(port, "GET /", "/");
        expect_route(port, "GET /d/", "/d/");
        expect_route(port, "DELETE /e/f/g", "/e/f/*");
    }
}

/* Routes for one path have different methods, or none. Requests come with these and with others.
 * Expected: The method's own route answers, and a GET route answers HEAD. A path that has only
 * routes for other methods gets 405. */
TEST(method_chooses_the_route)
{
    static char *const patterns[] = {"GET /item", "POST /item", "/any", "PUT /up/*", "POST /up/x"};
    static const char *const cases[][2] = {
        {"GET /item", "GET /item"}, {"POST /item", "POST /item"}, {"HEAD /item", "GET /item"},
        {"PUT /item", "405"},       {"GE /item", "405"},          {"GETS /item", "405"},
        {"get /item", "405"},       {"DELETE /any", "/any"},      {"HEAD /any", "/any"},
        {"PUT /up/a", "PUT /up/*"}, {"GET /up/a", "405"},         {"HEAD /up/a", "405"},
        {"PUT /up/x", "PUT /up/*"}, {"POST /up/x", "POST /up/x"}, {"PUT /other", "404"},
    };
    for (int stride = 1; stride <= 4; stride += 3) {
        int port = serve_patterns(patterns, COUNT(patterns), stride == 1 ? 0 : 4, stride);
        for (int i = 0; i < COUNT(cases); i++)
            expect_route(port, cases[i][0], cases[i][1]);
    }
}

/* One connection carries requests that get 404 and 405, with and without a body, and then a good
 * one.
 * Expected: The connection stays open and in step. The answers to HEAD have no content. */
TEST(connection_outlasts_404_and_405)
{
    static char *const patterns[] = {"PUT /item"};
    int fd = dial(serve_patterns(patterns, 1, 0, 1));
    ask(fd, "GET /other", 404);
    ask(fd, "HEAD /other", 404);
    ask(fd, "HEAD /item", 405);
    send_text(fd, "POST /item HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\nhello");
    expect_answer("POST /item with a body", fd, 405);
    ask(fd, "PUT /item", 200);
}

/* 300 routes are added, and patterns without a path.
 * Expected: Each route answers for its own path. The wrong patterns fail with EINVAL. */
TEST(router_takes_any_number_of_routes)
{
    static char texts[300][32], *patterns[COUNT(texts)];
    for (int i = 0; i < COUNT(texts); i++)
        snprintf(patterns[i] = texts[i], sizeof *texts, "GET /page%d", i);
    int port = serve_patterns(patterns, COUNT(patterns), 0, 1);
    for (int i = 0; i < COUNT(patterns); i += 13)
        expect_route(port, patterns[i], patterns[i]);

    weft_http_router *router = weft_http_router_create();
    assert_fails(weft_http_route(router, "GET", name_route, NULL), EINVAL);
    assert_fails(weft_http_route(router, "GET ", name_route, NULL), EINVAL);
    assert_fails(weft_http_route(router, "GET about/team", name_route, NULL), EINVAL);
}

/* Answers "A,B" with the values of "a" and "b c". Both are looked up many times before either is
 * used. */
static int tell_query(weft_http_request *request, void *arg)
{
    (void)arg;
    const char *a = weft_http_query(request, "a"), *b = weft_http_query(request, "b c");
    for (int i = 0; i < 40; i++) {
        expect_text("the value of \"a\" at a later call", weft_http_query(request, "a"), a);
        weft_http_query(request, i % 2 ? "b c" : "absent");
    }
    return weft_http_text(request, 200, "%s,%s", a ? a : "NULL", b ? b : "NULL");
}

static int connection;

static void expect_query(const char *target, const char *values)
{
    static char request[9000];
    snprintf(request, sizeof request, "GET %s", target);
    expect_text(printable(target, strlen(target)), ask(connection, request, 200).content, values);
}

/* Queries have names that are missing, repeated, alike or without a value.
 * Expected: weft_http_query gives the first value of exactly that name, "" or NULL. */
TEST(query_values_are_found_by_name)
{
    static const char *const cases[][2] = {
        {"/?a=1&b+c=2", "1,2"},
        {"/?b+c=2&a=1", "1,2"},
        {"/", "NULL,NULL"},
        {"/?", "NULL,NULL"},
        {"/x&a=1", "NULL,NULL"},
        {"/?a=1&a=2", "1,NULL"},
        {"/?aa=1&ba=2&A=3&b=4", "NULL,NULL"},
        {"/?x=a&y=a=1", "NULL,NULL"},
        {"/?a", ",NULL"},
        {"/?a=&b+c", ","},
        {"/?a&b+c=2", ",2"},
        {"/?x&a=1", "1,NULL"},
        {"/?&&a=1&&", "1,NULL"},
        {"/?=1&a=2", "2,NULL"},
        {"/?a=1=2?3/4", "1=2?3/4,NULL"},
    };
    connection = dial(serve_http(tell_query, NULL));
    for (int i = 0; i < COUNT(cases); i++)
        expect_query(cases[i][0], cases[i][1]);
}

/* Queries have escapes in names and values: right ones, broken ones, and one for NUL. One value has
 * 8,000 bytes.
 * Expected: Each is decoded exactly once, after the query was split. A value with a NUL gives
 * NULL. */
TEST(query_is_decoded)
{
    static const char *const cases[][2] = {
        {"/?a=x+y%20z", "x y z,NULL"},
        {"/?a=%4a%4B%c3%A9", "JK\xc3\xa9,NULL"},
        {"/?%61=1&b%20c=2", "1,2"},
        {"/?a=%2B%2b", "++,NULL"},
        {"/?a=1%26b+c%3D2", "1&b c=2,NULL"},
        {"/?a%3D1=2", "NULL,NULL"},
        {"/?a=%2541", "%41,NULL"},
        {"/?a=100%&b+c=%4", "100%,%4"},
        {"/?a=%zz%4g%g4%%41", "%zz%4g%g4%A,NULL"},
        {"/?a=%+1%-1", "% 1%-1,NULL"},
        {"/?a=x%00y&b+c=2", "NULL,2"},
        {"/?a%00x=1", "NULL,NULL"},
    };
    static char target[8100], values[8100];
    connection = dial(serve_http(tell_query, NULL));
    for (int i = 0; i < COUNT(cases); i++)
        expect_query(cases[i][0], cases[i][1]);
    snprintf(target, sizeof target, "/?a=%08000d&b+c=2", 1);
    snprintf(values, sizeof values, "%08000d,2", 1);
    expect_query(target, values);
}

static void ask_with_query(void)
{
    expect_query("/?a=x%20y&b+c=%00", "x y,NULL");
}

/* Many requests with a query are served on one connection.
 * Expected: The process does not grow. */
TEST(query_values_are_freed)
{
    connection = dial(serve_http(tell_query, NULL));
    expect_no_leak("a request whose handler reads the query", ask_with_query, 200);
}

static int count_threads(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    expect(folder, "the server has ended");
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

/* examples/hello.c is started on port 0, with its output in a file, and gets a browser's requests.
 * Expected: It prints its address at once, has a worker for each CPU, and greets each client. */
TEST(hello_answers_a_browser)
{
    struct server hello = server_start("\"$TEST_BUILD\"/stage5/hello 127.0.0.1:0");
    int fd = dial(hello.port);
    send_text(
        fd, "GET /?name=Ada+Lovelace HTTP/1.1\r\nHost: localhost:8080\r\nConnection: keep-alive\r\n"
            "User-Agent: Mozilla/5.0 (X11; Linux x86_64)\r\nAccept: text/html,*/*;q=0.8\r\n"
            "Accept-Encoding: gzip, deflate\r\nUpgrade-Insecure-Requests: 1\r\n\r\n");
    expect_text("the page", expect_answer("a browser", fd, 200).content, "Hello, Ada Lovelace!\n");
    expect_text("the page", ask(fd, "GET /favicon.ico", 200).content, "Hello, World!\n");
    expect_text("the page", ask(fd, "GET /?name=%25s%25n", 200).content, "Hello, %s%n!\n");
    ask(fd, "HEAD /", 200);
    ask(dial(hello.port), "POST /", 405);

    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    int threads = count_threads(hello.pid);
    expect(threads >= CPU_COUNT(&cpus) || threads >= WEFT_WORKERS_MAX,
           "the server has %d threads for %d CPUs", threads, CPU_COUNT(&cpus));
    char line[100];
    snprintf(line, sizeof line, "listening on http://127.0.0.1:%d/", hello.port);
    assert_contains(server_stop(&hello, SIGKILL).output, line);
}

/* examples/hello.c is started on a port that is taken, and with an address that has no port.
 * Expected: It says why on stderr, and exits with 1. */
TEST(hello_says_why_it_cannot_serve)
{
    char addresses[][32] = {"", "127.0.0.1"};
    int port;
    tcp_listen(&port);
    snprintf(addresses[0], sizeof addresses[0], "127.0.0.1:%d", port);
    for (int i = 0; i < COUNT(addresses); i++) {
        struct outcome hello =
            run_command("\"$TEST_BUILD\"/stage5/hello %s >/dev/null", addresses[i]);
        expect_equal("the exit status", hello.status, 1);
        expect(hello.output[0], "with the address %s, it printed nothing on stderr", addresses[i]);
    }
}
