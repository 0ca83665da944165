#include <peers.h>
#include <signal.h>

#define OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

static struct actor actor;
static weft_http_client *client;
static const char *url;

static void begin(const char *const *replies)
{
    actor_start(&actor, replies);
    client = weft_http_client_create(&(struct weft_http_client_options){.max_body = 10});
    url = url_of("http", actor.address, "/a%20b?c#d");
}

static void end(int requests, int connections)
{
    ck_assert_int_eq(actor.requests, requests);
    ck_assert_int_eq(weft_tcp_server_stats(actor.server).accepted, connections);
    weft_http_client_destroy(client);
    weft_tcp_server_destroy(actor.server);
}

static void assert_fetch_fails(const char *from, const struct weft_http_fetch_options *options,
                               int error)
{
    weft_http_response *response = weft_http_fetch(client, from, options);
    assert_fails(response && weft_http_response_body(response, NULL) ? 0 : -1, error);
    weft_http_response_close(response);
}

FIBER_TEST(client_reads_every_framing_on_one_connection, 1)
{
    begin((const char *[]){OK, "HTTP/1.1 103 Early Hints\r\n\r\n" OK,
                           "HTTP/1.1 200 OK\r\nTransfer-Encoding: "
                           "chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\nA: b\r\n\r\n",
                           "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n",
                           "HTTP/1.0 404 No\r\n\r\ngone" HANG_UP});
    for (int i = 0; i < 3; i++)
        assert_fetches(client, url, NULL, 200, "ok");
    assert_contains(actor.last_head, "GET /a%20b?c HTTP/1.1\r\nHost: 127.0.0.1:");
    assert_fetches(client, url, &(struct weft_http_fetch_options){.method = "HEAD"}, 200, "");
    assert_fetches(client, url, NULL, 404, "gone");
    end(5, 1);
}

FIBER_TEST(client_survives_the_close_of_an_idle_connection, 1)
{
    begin((const char *[]){OK HANG_UP, OK});
    assert_fetches(client, url, NULL, 200, "ok");
    while (weft_tcp_server_stats(actor.server).open > 0)
        weft_sleep(WEFT_MS);
    assert_fetches(client, url, &(struct weft_http_fetch_options){.method = "POST"}, 200, "ok");
    end(2, 2);
}

FIBER_TEST(client_repeats_only_what_is_idempotent, 1)
{
    begin((const char *[]){OK, HANG_UP, OK, HANG_UP});
    assert_fetches(client, url, NULL, 200, "ok");
    assert_fetches(client, url, NULL, 200, "ok");
    assert_fetch_fails(url, &(struct weft_http_fetch_options){.method = "POST"}, ENODATA);
    end(4, 2);
}

FIBER_TEST(client_never_takes_stray_bytes_for_an_answer, 1)
{
    begin((const char *[]){OK "HTTP/1.1 500 Stray\r\nContent-Length: 0\r\n\r\n", OK});
    assert_fetches(client, url, NULL, 200, "ok");
    assert_fetches(client, url, NULL, 200, "ok");
    end(2, 2);
}

FIBER_TEST(client_reports_bad_responses, 1)
{
    begin((const char *[]){"SSH-2.0\r\n\r\n", "HTTP/1.1 101 Unasked\r\n\r\n",
                           "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nabc" HANG_UP,
                           "HTTP/1.1 200 OK\r\n\r\neleven bytes" HANG_UP});
    assert_fetch_fails(url, NULL, EPROTO);
    assert_fetch_fails(url, NULL, EPROTO);
    assert_fetch_fails(url, NULL, ENODATA);
    assert_fetch_fails(url, NULL, EMSGSIZE);
    end(4, 4);
}

FIBER_TEST(client_refuses_bad_requests, 1)
{
    begin(NULL);
    assert_fetch_fails(url_of("https", actor.address, "/"), NULL, EPROTONOSUPPORT);
    assert_fetch_fails(url_of("http", actor.address, "/a\r\nb"), NULL, EINVAL);
    assert_fetch_fails("/no/host", NULL, EINVAL);
    assert_fetch_fails(url, &(struct weft_http_fetch_options){.method = "A B"}, EINVAL);
    struct weft_http_field bad[] = {{"A", "b\r\nC: d"}, {"A:", "b"}, {"content-length", "1"}};
    for (int i = 0; i < COUNT(bad); i++)
        assert_fetch_fails(
            url, &(struct weft_http_fetch_options){.fields = &bad[i], .field_count = 1}, EINVAL);
    end(0, 0);
}

static ssize_t broken_source(void *arg, void *buffer, size_t size)
{
    (void)arg, (void)buffer, (void)size;
    errno = EDOM;
    return -1;
}

FIBER_TEST(client_stops_at_a_deadline_or_a_broken_source, 1)
{
    begin((const char *[]){"", ""});
    weft_scope scope = weft_timeout(20 * WEFT_MS);
    assert_fetch_fails(url, NULL, ETIMEDOUT);
    weft_scope_end(scope);
    assert_fetch_fails(
        url, &(struct weft_http_fetch_options){.method = "PUT", .source = broken_source}, EDOM);
    weft_http_client_destroy(client);
    weft_tcp_server_destroy(actor.server);
}

FIBER_TEST(client_reads_while_it_sends, 2)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/", stream_back, NULL);
    struct site site = site_start(router);
    client = weft_http_client_create(NULL);
    assert_long_echo(client, url_of("http", site.address, "/"), true);
    assert_long_echo(client, url_of("http", site.address, ""), false);
    weft_http_client_destroy(client);
    weft_http_server_destroy(site.server);
}

TEST(client_example_fetches_from_the_shop_example)
{
    struct server shop = server_start("$TEST_BUILD/stage5/app --listen 127.0.0.1:0 --workers 2");
    struct outcome outcome =
        run_command("u=http://127.0.0.1:%d; $TEST_BUILD/stage5/fetch $u/items/7?count=3 "
                    "$u/primes/100 $u/offers/7?delay=700 $u/items/x",
                    shop.port);
    assert_contains(outcome.output, "{\"id\":7,\"count\":3,\"total\":321}");
    assert_contains(outcome.output, "\"primes\":25}");
    assert_contains(outcome.output, "\"stock\":null}");
    assert_contains(outcome.output, "id must be 0 to");
    ck_assert_int_eq(outcome.status, 1);
    ck_assert_int_eq(server_stop(&shop, SIGTERM).status, 0);
}
