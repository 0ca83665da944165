/* Static files: which one a target names, conditions, ranges, and staying inside the root. */
#include "../src/http/media_type.h"

#include <talk.h>

#define FILES_TEST(name)                                                                           \
    static void with_files_##name(void);                                                           \
    FIBER_TEST(name, 1)                                                                            \
    {                                                                                              \
        weft_http_server *server = serve_files();                                                  \
        with_files_##name();                                                                       \
        weft_http_server_destroy(server);                                                          \
    }                                                                                              \
    static void with_files_##name(void)

#define MODIFIED "Tue, 04 Jul 2023 12:00:00 GMT"
#define EARLIER "Tue, 04 Jul 2023 11:59:59 GMT"

static weft_http_server *serve_files(void)
{
    struct outcome made = run_command(
        "cd '%s' && mkdir -p www/docs www-not && printf secret >www-not/s && cd www && "
        "printf 0123456789 >a.TXT && touch -d '" MODIFIED "' a.TXT && printf odd >'é 100%%?' && "
        "printf index >docs/index.html && : >empty && mkfifo fifo && seq 9999 >long && "
        "truncate -s 5G huge && printf end >>huge && "
        "mkdir .git .well-known .well-known2 && for f in .env .git/config docs/.x .well-known/a "
        ".well-known/.x .well-known2/a; do printf dot >$f; done && "
        "ln -s ../www-not/s link && ln -s \"$PWD/../www-not\" out",
        test_dir());
    ck_assert_msg(made.status == 0, "%s", made.output);
    char root[512];
    snprintf(root, sizeof root, "%s/www", test_dir());
    weft_http_router *router = weft_http_router_create();
    weft_http_route_files(router, "/s", root);
    weft_http_route_site(router, "/", root);
    return talk_serve(router, NULL);
}

FILES_TEST(a_target_names_a_file)
{
    const char *response = talk_ask("GET /s/a.TXT?v=2", "");
    assert_response(response, 200, "0123456789");
    assert_contains(response, "Content-Type: text/plain");
    assert_contains(response, "Last-Modified: " MODIFIED);
    assert_contains(response, "ETag: \"64a409c0.0-a\"\r\n");
    assert_response(talk_ask("HEAD /s/a.TXT", ""), 200, "");
    assert_response(talk_ask("GET /s/%C3%A9%20100%25%3F", ""), 200, "odd");
    assert_response(talk_ask("GET /s/empty", ""), 200, "");
    assert_response(talk_ask("GET /s/long", ""), 200, run_command("seq 9999").output);
    assert_response(talk_ask("GET /s/docs/", ""), 200, "index");
    assert_contains(talk_ask("GET //s/docs?p=2", ""), "Location: /s/docs/?p=2\r\n");
    assert_response(talk_ask("PUT /s/a.TXT", ""), 405, NULL);
}

FILES_TEST(only_plain_files_inside_the_root_are_sent)
{
    static const char *const requests[] = {
        "GET /s/../www-not/s",
        "GET /s/%2e%2e/www-not/s",
        "GET /s/..%2fwww-not%2fs",
        "GET /s/link",
        "GET /s/out/s",
        "GET /s/fifo",
        "GET /s/",
        "GET /s/a.TXT/",
        "GET /s/missing",
    };
    for (int i = 0; i < COUNT(requests); i++)
        assert_response(talk_ask(requests[i], ""), 404, NULL);
}

FILES_TEST(a_site_hides_dot_files_except_well_known)
{
    static const char *const hidden[] = {
        "GET /.env",           "GET /%2eenv",         "GET /docs/../.env",
        "GET /.git",           "GET /.git/config",    "GET /docs/.x",
        "GET /.well-known/.x", "GET /.well-known2/a", "GET /.well-known/%2E%2E/.env",
        "GET /docs%2f.x",
    };
    for (int i = 0; i < COUNT(hidden); i++)
        assert_response(talk_ask(hidden[i], ""), 404, NULL);
    assert_response(talk_ask("GET /.well-known/a", ""), 200, "dot");
    assert_response(talk_ask("GET /a.TXT", ""), 200, "0123456789");
    assert_contains(talk_ask("GET //docs", ""), "Location: /docs/\r\n");
    assert_response(talk_ask("GET /s/.env", ""), 200, "dot");
}

TEST(a_file_name_gives_the_media_type)
{
    static const char *const cases[][2] = {
        {"a.htm", "text/html; charset=utf-8"},
        {"a.min.JS", "text/javascript; charset=utf-8"},
        {"a.ttf", "font/ttf"},
        {"a.opus", "audio/ogg"},
        {"a.mov", "video/quicktime"},
        {"a.vtt", "text/vtt; charset=utf-8"},
        {"a.atom", "application/atom+xml"},
        {"a.webmanifest", "application/manifest+json"},
        {"a.m3u8", "application/vnd.apple.mpegurl"},
        {"a.ics", "text/calendar; charset=utf-8"},
        {"a.xhtml", "application/xhtml+xml"},
        {"a.c", "text/plain; charset=utf-8"},
    };
    for (int i = 0; i < COUNT(cases); i++)
        ck_assert_str_eq(media_type_of(cases[i][0]), cases[i][1]);
    static const char *const unknown[] = {"html",     "a.", "a.ht",          "a.html,htm",
                                          "a.html/b", "",   "a.webmanifest2"};
    for (int i = 0; i < COUNT(unknown); i++)
        ck_assert_str_eq(media_type_of(unknown[i]), "application/octet-stream");
}

FILES_TEST(conditions_are_weighed_in_order)
{
    static const struct {
        const char *before_tag, *after_tag; /* the second is NULL if there is no tag */
        int status;
    } cases[] = {
        {"If-None-Match: \"x,y\", W/", "", 304},
        {"If-None-Match: *", NULL, 304},
        {"If-None-Match: \"x\"\r\nIf-Modified-Since: " MODIFIED, NULL, 200},
        {"If-Modified-Since: " MODIFIED, NULL, 304},
        {"If-Modified-Since: " EARLIER, NULL, 200},
        {"If-Modified-Since: soon", NULL, 200},
        {"If-Match: ", "\r\nIf-Unmodified-Since: " EARLIER, 200},
        {"If-Match: W/", "", 412},
        {"If-Unmodified-Since: " EARLIER "\r\nIf-None-Match: *", NULL, 412},
        {"Range: bytes=1-\r\nIf-Range: ", "", 206},
        {"Range: bytes=1-\r\nIf-Range: W/", "", 200},
        {"Range: bytes=1-\r\nIf-Range: " MODIFIED, NULL, 206},
        {"Range: bytes=1-\r\nIf-Range: " EARLIER, NULL, 200},
    };
    char tag[64], fields[256];
    const char *field = strstr(talk_ask("GET /s/a.TXT", ""), "ETag: ");
    ck_assert(field && sscanf(field, "ETag: %63s", tag) == 1);
    for (int i = 0; i < COUNT(cases); i++) {
        const char *after = cases[i].after_tag;
        snprintf(fields, sizeof fields, "%s%s%s\r\n", cases[i].before_tag, after ? tag : "",
                 after ? after : "");
        assert_response(talk_ask("GET /s/a.TXT", fields), cases[i].status, NULL);
    }
}

FILES_TEST(one_range_is_honoured)
{
    assert_response(talk_ask("GET /s/a.TXT", "Range: bytes=2-4\r\n"), 206, "234");
    assert_response(talk_ask("GET /s/a.TXT", "Range: bytes=8-99999999999999999999\r\n"), 206, "89");
    assert_response(talk_ask("GET /s/a.TXT", "Range: bytes=-99\r\n"), 206, "0123456789");
    assert_response(talk_ask("GET /s/a.TXT", "Range: bytes=0-1,3-4\r\n"), 200, "0123456789");
    assert_response(talk_ask("GET /s/a.TXT", "Range: bytes=4-2\r\n"), 200, "0123456789");
    assert_response(talk_ask("GET /s/a.TXT", "Range: bytes=-0\r\n"), 416, NULL);
    assert_contains(talk_ask("GET /s/a.TXT", "Range: bytes=10-\r\n"), "Content-Range: bytes */10");
    const char *tail = talk_ask("GET /s/huge", "Range: bytes=-3\r\n");
    assert_response(tail, 206, "end");
    assert_contains(tail, "Content-Range: bytes 5368709120-5368709122/5368709123\r\n");
}
