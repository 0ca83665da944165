/* The fourth task of the lab: the router, asked directly. */
#include "../src/http/request.h"

#include <harness.h>

static const char *chosen;

static int note_choice(weft_http_request *request, void *pattern)
{
    (void)request;
    chosen = pattern;
    return 0;
}

static int add(weft_http_router *router, const char *pattern)
{
    return weft_http_route(router, pattern, note_choice, (void *)pattern);
}

/* The pattern of the route that a request would get. */
static const char *choose(const weft_http_router *router, const char *method, const char *path)
{
    weft_http_request request = {.router = router, .head.method = method, .path = path};
    chosen = "no route";
    router_choose(&request);
    if (request.route)
        weft_http_next(&request);
    return chosen;
}

static void assert_match(const char *pattern, const char *path, bool expected)
{
    weft_http_router *router = weft_http_router_create();
    ck_assert_int_eq(add(router, pattern), 0);
    bool matched = choose(router, "GET", path) == pattern;
    ck_assert_msg(matched == expected, "the pattern %s should %smatch the path %s, but it %s",
                  pattern, expected ? "" : "not ", path, matched ? "did" : "did not");
    weft_http_router_destroy(router);
}

TEST_WITH_LIMIT(lab_route_matches_whole_segments, 3)
{
    assert_match("/", "/", true);
    assert_match("/", "/a", false);
    assert_match("/users/all", "/users/all", true);
    assert_match("/users/all", "/users/any", false);
    assert_match("/users", "/user", false);
    assert_match("/user", "/users", false);
    assert_match("/users", "/Users", false);
    assert_match("/users", "/users/", false);
    assert_match("/users", "/users/7", false);
    assert_match("/users/", "/users", false);
    assert_match("/a:b/c*", "/ax/cd", false);
}

TEST_WITH_LIMIT(lab_route_matches_names_and_rests, 3)
{
    assert_match("/users/:id", "/users/7", true);
    assert_match("/users/:id", "/users/", false);
    assert_match("/users/:id", "/users/7/posts", false);
    assert_match("/:a/x/:b", "/one/x/two", true);
    assert_match("/:a/x/:b", "/one/y/two", false);
    assert_match("/files/*rest", "/files/a/b/c", true);
    assert_match("/files/*rest", "/files/", true);
    assert_match("/files/*rest", "/files", false);
    assert_match("/*", "/", true);
}

TEST_WITH_LIMIT(lab_most_specific_route_wins_in_any_order, 3)
{
    /* Each route, and a request that must get it. */
    static const char *const routes[][3] = {
        {"/a/b", "PUT", "/a/b"},       {"GET /a/b", "GET", "/a/b"},  {"HEAD /a/b", "HEAD", "/a/b"},
        {"POST /a/b", "POST", "/a/b"}, {"/a/bc", "GET", "/a/bc"},    {"/a/:x", "GET", "/a/c"},
        {"/a/*", "GET", "/a/c/d"},     {"GET /:x/c", "GET", "/z/c"}, {"/:x/c/d", "GET", "/z/c/d"},
        {"/:x", "GET", "/a"},          {"GET /*", "GET", "/z/z"},    {"/b/b", "GET", "/b/b"},
    };
    unsigned seed = 1;
    for (int round = 0; round < 100; round++) {
        int order[COUNT(routes)] = {0};
        for (int i = 0; i < COUNT(routes); i++) {
            unsigned place = test_random(&seed, i + 1);
            order[i] = order[place];
            order[place] = i;
        }
        weft_http_router *router = weft_http_router_create();
        for (int i = 0; i < COUNT(routes); i++)
            add(router, routes[order[i]][0]);
        const char *problem = weft_http_router_error(router);
        ck_assert_msg(!problem, "the routes all differ, yet: %s", problem);
        for (int i = 0; i < COUNT(routes); i++) {
            const char *got = choose(router, routes[i][1], routes[i][2]);
            ck_assert_msg(got == routes[i][0], "%s %s should get \"%s\", but got \"%s\"",
                          routes[i][1], routes[i][2], routes[i][0], got);
        }
        weft_http_router_destroy(router);
    }
}

TEST_WITH_LIMIT(lab_routes_for_the_same_requests_clash, 3)
{
    static const char *const pairs[][2] = {
        {"/a", "/a"}, {"GET /a/:id", "GET /a/:name"}, {"/:x/*", "/:y/*rest"}};
    for (int i = 0; i < COUNT(pairs); i++) {
        weft_http_router *router = weft_http_router_create();
        add(router, pairs[i][0]);
        ck_assert_msg(add(router, pairs[i][1]) < 0 && errno == EEXIST,
                      "\"%s\" after \"%s\" should fail with EEXIST", pairs[i][1], pairs[i][0]);
        weft_http_router_destroy(router);
    }
}
