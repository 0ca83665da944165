/* Routes, middleware, and what a handler can read and write. */
#include <talk.h>

static int say(weft_http_request *request, void *text)
{
    return weft_http_text(request, 200, "%s", (char *)text);
}

static const char *shown(const char *value)
{
    return value ? value : errno == EILSEQ ? "(NUL)" : "-";
}

static int show_params(weft_http_request *request, void *label)
{
    const char *id = shown(weft_http_param(request, "id"));
    const char *rest = shown(weft_http_param(request, "rest"));
    return weft_http_text(request, 200, "%s %s %s", (char *)label, id, rest);
}

FIBER_TEST(the_most_exact_route_wins, 1)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "GET /u/*rest", show_params, "rest");
    weft_http_route(router, "GET /u/:id", show_params, "id");
    weft_http_route(router, "GET /u/:id/files/*rest", show_params, "files");
    weft_http_route(router, "GET /u/me", show_params, "me");
    weft_http_route(router, "DELETE /u/:id", show_params, "delete");
    weft_http_route(router, "/any", show_params, "any");
    weft_http_route(router, "PUT /any", show_params, "put");
    weft_http_server *server = talk_serve(router, NULL);

    static const char *const cases[][2] = {
        {"GET /u/me", "me - -"},
        {"GET /u/men?x", "id men -"},
        {"GET /u/a%2Fb%20%25", "id a/b % -"},
        {"GET /u/", "rest - "},
        {"GET /u/me/", "rest - me/"},
        {"GET /u/me/files/a/..%2f%25", "files me a/..%2F%"},
        {"GET http://other/x/../u//7", "id 7 -"},
        {"DELETE /u/me", "delete me -"},
        {"BREW /any", "any - -"},
        {"PUT /any", "put - -"},
        {"HEAD /u/me", ""},
    };
    for (int i = 0; i < COUNT(cases); i++)
        assert_response(talk_ask(cases[i][0], ""), 200, cases[i][1]);
    assert_response(talk_ask("GET /u", ""), 404, NULL);
    assert_response(talk_ask("GET /any/more", ""), 404, NULL);
    assert_response(talk_ask("GET /ANY", ""), 404, NULL);
    const char *refusal = talk_ask("POST /u/me", "");
    assert_response(refusal, 405, NULL);
    assert_contains(refusal, "Allow: GET, HEAD, DELETE\r\n");
    weft_http_server_destroy(server);
}

FIBER_TEST(a_bad_route_spoils_its_router, 1)
{
    static const char *const bad[] = {"", "GET", "GET a", "G(T /", "/a//b", "/*rest/a", "/:"};
    weft_http_router *router = weft_http_router_create();
    ck_assert_int_eq(weft_http_route(router, "GET /:a", say, ""), 0);
    assert_fails(weft_http_route(router, "GET /:b", say, ""), EEXIST);
    for (int i = 0; i < COUNT(bad); i++)
        assert_fails(weft_http_route(router, bad[i], say, ""), EINVAL);
    assert_fails(weft_http_use(router, "/:a", say, ""), EINVAL);
    assert_contains(weft_http_router_error(router), "GET /:b");
    ck_assert_ptr_null(weft_http_server_create(router, NULL));
    ck_assert_int_eq(errno, EEXIST);
}

static int try_twice(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_http_set_header(request, "Seen", "yes");
    return weft_http_next(request) == 0 ? 0 : weft_http_next(request);
}

static int guard(weft_http_request *request, void *arg)
{
    (void)arg;
    const char *user = weft_http_header(request, "user");
    if (!user)
        return weft_http_error(request, 401);
    errno = EIO;
    if (!*user || weft_http_set_value(request, "user", (void *)user) < 0)
        return -1;
    return weft_http_next(request);
}

static int greet_user(weft_http_request *request, void *stranger)
{
    void *user = weft_http_value(request, "user");
    return say(request, user ? user : stranger);
}

FIBER_TEST(middleware_cannot_be_got_round, 1)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_use(router, "/", try_twice, NULL);
    weft_http_use(router, "/admin", guard, NULL);
    weft_http_route(router, "GET /*", greet_user, "stranger");
    weft_http_server *server = talk_serve(router, NULL);

    static const char *const guarded[] = {"GET /admin", "PUT /admin/a", "GET //admin",
                                          "GET /%61dmin", "GET /a/../admin/"};
    for (int i = 0; i < COUNT(guarded); i++)
        assert_response(talk_ask(guarded[i], ""), 401, NULL);
    assert_response(talk_ask("GET /admin", "User: ada\r\n"), 200, "ada");
    assert_response(talk_ask("GET /admin", "User:\r\n"), 500, NULL);
    assert_response(talk_ask("GET /administer", ""), 200, "stranger");
    assert_contains(talk_ask("PUT /a", ""), "Seen: yes\r\n");
    weft_http_server_destroy(server);
}

/* Defines a test with a server whose every request goes to `handler`. */
#define HANDLER_TEST(name, handler)                                                                \
    static void with_handler_##name(void);                                                         \
    FIBER_TEST(name, 2)                                                                            \
    {                                                                                              \
        weft_http_router *router = weft_http_router_create();                                      \
        weft_http_route(router, "/*", handler, NULL);                                              \
        weft_http_server *server = talk_serve(router, NULL);                                       \
        with_handler_##name();                                                                     \
        weft_http_server_destroy(server);                                                          \
    }                                                                                              \
    static void with_handler_##name(void)

static int show_values(weft_http_request *request, void *arg)
{
    (void)arg;
    const char *first = shown(weft_http_query(request, "a b"));
    const char *second = shown(weft_http_query_at(request, "a b", 1));
    const char *form = shown(weft_http_form(request, "f"));
    const char *cookie = shown(weft_http_cookie(request, "c"));
    weft_http_set_cookie(request, "c", "a; b%", "HttpOnly");
    return weft_http_text(request, 200, "%s|%s|%s|%s", first, second, form, cookie);
}

HANDLER_TEST(values_are_decoded, show_values)
{
    assert_response(talk_ask("GET /", ""), 200, "-|-|-|-");
    assert_response(talk_ask("GET /?a+b=1+%26%&&x&a%20b", ""), 200, "1 &%||-|-");
    assert_response(talk_ask("GET /?a+b=%00", "Cookie: cc=1\r\ncookie: x=1; c=\"a+%3B\"\r\n"), 200,
                    "(NUL)|-|-|a+;");
    const char *response = talk("POST / HTTP/1.0\r\nContent-Length: 9\r\nContent-Type: "
                                "application/x-www-form-urlencoded; charset=x\r\n\r\ng=1&f=a+b");
    assert_response(response, 200, "-|-|a b|-");
    assert_contains(response, "Set-Cookie: c=a%3B%20b%25; HttpOnly\r\n");
}

static int try_to_split(weft_http_request *request, void *arg)
{
    (void)arg;
    assert_fails(weft_http_set_header(request, "A", "b\r\nEvil: 1"), EINVAL);
    assert_fails(weft_http_add_header(request, "A: b\nEvil", "1"), EINVAL);
    assert_fails(weft_http_set_header(request, "content-length", "0"), EINVAL);
    assert_fails(weft_http_set_cookie(request, "a", "b", "\nEvil: 1"), EINVAL);
    assert_fails(weft_http_redirect(request, 302, "/\nEvil: 1"), EINVAL);
    assert_fails(weft_http_respond(request, 200, "a/b\nEvil: 1", "", 0), EINVAL);
    assert_fails(weft_http_write(request, "early", 5), EINVAL);
    weft_http_add_header(request, "a", "dropped");
    weft_http_set_header(request, "A", "1");
    weft_http_add_header(request, "A", "2");
    weft_http_begin(request, 299, NULL, 2);
    assert_fails(weft_http_write(request, "abc", 3), EMSGSIZE);
    assert_fails(weft_http_set_header(request, "Late", "1"), EALREADY);
    assert_fails(weft_http_error(request, 500), EALREADY);
    return weft_http_write(request, "ab", 2);
}

HANDLER_TEST(a_handler_cannot_split_its_response, try_to_split)
{
    ck_assert_str_eq(talk_ask("GET /", ""),
                     "HTTP/1.1 299 \r\nA: 1\r\nA: 2\r\nContent-Length: 2\r\n\r\nab");
}

static int misbehave(weft_http_request *request, void *arg)
{
    (void)arg;
    const char *path = weft_http_path(request);
    weft_http_set_header(request, "Cache-Control", "max-age=999");
    if (strcmp(path, "/short") == 0 || strcmp(path, "/cut") == 0) {
        weft_http_begin(request, 200, NULL, path[1] == 's' ? 9 : WEFT_HTTP_UNKNOWN_LENGTH);
        weft_http_write(request, "part", 4);
    }
    errno = EIO;
    return path[1] == 's' ? 0 : -1;
}

HANDLER_TEST(a_handler_that_fails_gives_500_and_the_connection_goes_on, misbehave)
{
    weft_stream *client = talk_open("GET /fail HTTP/1.1\r\nHost: h\r\n\r\n"
                                    "GET /silent HTTP/1.1\r\nHost: h\r\n\r\n");
    for (int i = 0; i < 2; i++) {
        const char *response = talk_until(client, "Error\n");
        assert_response(response, 500, NULL);
        ck_assert_ptr_null(strstr(response, "Cache-Control"));
    }
    weft_stream_close(client);
}

HANDLER_TEST(a_broken_response_does_not_look_whole, misbehave)
{
    assert_response(talk_until_closed(talk_open("GET /short HTTP/1.1\r\nHost: h\r\n\r\n")), 200,
                    "part");
    assert_response(talk_ask("GET /cut", ""), 200, "4\r\npart\r\n");
    weft_stream *old = talk_open("GET /cut HTTP/1.0\r\n\r\n");
    ssize_t got;
    while ((got = weft_stream_fill(old)) > 0)
        continue;
    assert_fails(got, ECONNRESET);
    weft_stream_close(old);
}

static int relay(weft_http_request *request, void *arg)
{
    (void)arg;
    char part[64];
    ssize_t got;
    weft_http_begin(request, 200, NULL, WEFT_HTTP_UNKNOWN_LENGTH);
    while ((got = weft_http_read(request, part, sizeof part)) > 0)
        weft_http_write(request, part, got);
    return (int)got;
}

HANDLER_TEST(bodies_stream_both_ways, relay)
{
    weft_stream *client = talk_open("PUT / HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\n"
                                    "Content-Length: 2\r\n\r\n");
    assert_response(talk_until(client, "\r\n\r\n"), 100, "");
    talk_send(client, "a");
    assert_response(talk_until(client, "1\r\na\r\n"), 200, "1\r\na\r\n");
    talk_send(client, "b");
    ck_assert_str_eq(talk_until(client, "0\r\n\r\n"), "1\r\nb\r\n0\r\n\r\n");
    talk_send(client, "PUT / HTTP/1.0\r\nContent-Length: 1\r\n\r\nc");
    assert_response(talk_until_closed(client), 200, "c");
}

static int answer_with_status(weft_http_request *request, void *arg)
{
    (void)arg;
    int status = (int)strtol(weft_http_path(request) + 1, NULL, 10);
    return weft_http_text(request, status, "%0300d", 7);
}

HANDLER_TEST(content_is_dropped_where_http_allows_none, answer_with_status)
{
    char text[301];
    snprintf(text, sizeof text, "%0300d", 7);
    assert_response(talk_ask("GET /200", ""), 200, text);
    assert_contains(talk_ask("HEAD /200", ""), "Content-Length: 300\r\n");
    assert_response(talk_ask("HEAD /200", ""), 200, "");
    assert_response(talk_ask("GET /304", ""), 304, "");
    assert_response(talk_ask("GET /204", ""), 204, "");
    ck_assert_ptr_null(strstr(talk_ask("GET /204", ""), "Content-Length"));
}

static int send_events(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_http_begin_events(request);
    assert_fails(weft_http_send_event(request, &(struct weft_http_event){.id = "1\ndata"}), EINVAL);
    weft_http_send_event(request, &(struct weft_http_event){"a\r\n\nid: 9", "t", "1", WEFT_SECOND});
    return weft_http_send_event(request, &(struct weft_http_event){0});
}

HANDLER_TEST(the_data_of_an_event_stays_data, send_events)
{
    assert_response(talk("GET / HTTP/1.0\r\n\r\n"), 200,
                    "event: t\nid: 1\nretry: 1000\ndata: a\ndata: \ndata: id: 9\n\n:\n\n");
}

static int switch_protocol(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_stream *stream = weft_http_upgrade(request, "lines");
    char line[16];
    if (!stream)
        return weft_http_error(request, 426);
    weft_stream_read_line(stream, line, sizeof line);
    return weft_stream_printf(stream, "got %s", line);
}

HANDLER_TEST(an_upgrade_keeps_the_bytes_that_came_with_it, switch_protocol)
{
    assert_response(talk_ask("GET /", "Upgrade: lines\r\n"), 426, NULL);
    assert_response(talk_ask("GET /", "Upgrade: lines\r\nConnection: upgrade\r\n\r\nearly"), 101,
                    "got early\r\n");
}
