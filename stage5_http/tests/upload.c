/* multipart/form-data: the parser, and what a handler and its client see. */
#include <parts.h>
#include <talk.h>
#include <weft/upload.h>

#define TYPE "multipart/form-data; boundary=bound"
#define HEAD(parameters) "--bound\r\nContent-Disposition: form-data; " parameters "\r\n\r\n"
#define PART(parameters, content) HEAD(parameters) content "\r\n"
#define END "--bound--\r\n"

static void assert_parts(const char *type, const char *body, const char *expected)
{
    for (size_t step = 1; step < 100000; step *= 3) {
        char *found = describe_parts(type, body, strlen(body), step, step < 9 ? 9 / step : step);
        ck_assert_str_eq(found, expected);
        free(found);
    }
}

TEST(multipart_gives_the_same_parts_however_it_is_split)
{
    static const char *const cases[][2] = {
        {END, "<end>"},
        {PART("name=a", "1") PART("name=\"b; c\"", "") END,
         "[a,-,text/plain]1[b; c,-,text/plain]<end>"},
        {HEAD("name=a") PART("name=b", "2") END, "[a,-,text/plain][b,-,text/plain]2<end>"},
        {PART("name=a", "\r\n--boun\r\n--bounc x--bound\n--bound\r\n") END,
         "[a,-,text/plain]\r\n--boun\r\n--bounc x--bound\n--bound\r\n<end>"},
        {"before\r\n--bound \t\r\ncontent-type:  a/b \r\nX: y\r\n"
         "CONTENT-DISPOSITION:Form-Data ;FileName=f ; other=1;NAME=n;\r\n\r\n1\r\n--bound--after",
         "before[n,f,a/b]1<end>"},
        {PART("name=a", "1") "--bound", "[a,-,text/plain]1<more>"},
        {PART("filename=a", "") END, "<bad>"},
        {PART("name=a; name=b", "") END, "<bad>"},
        {PART("name=\"a", "") END, "<bad>"},
        {PART("name=\"a\"b", "") END, "<bad>"},
        {PART("name=\"a\nb\"", "") END, "<bad>"},
        {PART("name=a\r\n folded", "") END, "<bad>"},
        {"--bound\r\n\r\n\r\n" END, "<bad>"},
        {"--boundary\r\nContent-Disposition: form-data; name=a\r\n\r\n\r\n" END, "<bad>"},
    };
    for (int i = 0; i < COUNT(cases); i++)
        assert_parts(TYPE, cases[i][0], cases[i][1]);

    char long_head[WEFT_UPLOAD_HEAD_MAX + 100];
    snprintf(long_head, sizeof long_head, HEAD("name=%0*d"), WEFT_UPLOAD_HEAD_MAX, 0);
    assert_parts(TYPE, long_head, "<too large>");
}

TEST(multipart_file_names_lose_their_folders_and_escapes)
{
    static const char *const names[][2] = {
        {"é 1%.txt", "é 1%.txt"}, {"../../etc/x", "x"},     {"C:\\dir\\x", "x"}, {"a/..", ""},
        {"a%22b%22", "a\"b\""},   {"a\\\"b\\\"", "a\"b\""}, {"dir\\", ""},       {"", ""}};
    for (int i = 0; i < COUNT(names); i++) {
        char body[200], expected[100];
        snprintf(body, sizeof body, PART("filename=\"%s\"; name=f", "") END, names[i][0]);
        snprintf(expected, sizeof expected, "[f,%s,text/plain]<end>", names[i][1]);
        assert_parts(TYPE, body, expected);
    }
}

TEST(multipart_needs_its_type_and_a_boundary)
{
    assert_parts("Multipart/Form-Data;charset=x; Boundary=\"bound\"", END, "<end>");
    char long_boundary[200];
    snprintf(long_boundary, sizeof long_boundary, "multipart/form-data; boundary=%071d", 0);
    const char *const bad[] = {"", "multipart/form-data",
                               "multipart/form-data; boundary=", "multipart/mixed; boundary=bound",
                               long_boundary};
    for (int i = 0; i < COUNT(bad); i++)
        assert_parts(bad[i], END, "");
}

static int parts_seen;

/* Answers with the text of the last part that is not a file. */
static int read_form(weft_http_request *request, void *options)
{
    weft_upload *upload = weft_upload_open(request, options);
    const struct weft_upload_part *part;
    char text[6] = "";
    int result = -1;
    while (upload && (result = weft_upload_next(upload, &part)) > 0) {
        parts_seen++;
        if (!part->filename && weft_upload_read_text(upload, text, sizeof text) >= 0)
            ck_assert_int_eq(weft_upload_read(upload, &(char){0}, 1), 0);
    }
    return result < 0 ? -1 : weft_http_text(request, 200, "%s", text);
}

static const char *post(const char *type, const char *body)
{
    char request[1000];
    snprintf(request, sizeof request,
             "POST / HTTP/1.1\r\nHost: a\r\nContent-Type: %s\r\nContent-Length: %zu\r\n\r\n%s",
             type, strlen(body), body);
    return talk(request);
}

FIBER_TEST(upload_is_streamed_and_limited, 1)
{
    weft_http_router *router = weft_http_router_create();
    struct weft_upload_options limits = {.max_parts = 2, .max_part_bytes = 8};
    weft_http_route(router, "POST /", read_form, &limits);
    weft_http_server *server = talk_serve(router, NULL);

    weft_stream *stream = talk_open("POST / HTTP/1.1\r\nHost: a\r\nContent-Type: " TYPE
                                    "\r\nContent-Length: 1000\r\n\r\n" HEAD("name=a"));
    weft_stream_flush(stream);
    while (parts_seen == 0) /* long before the body is whole */
        weft_sleep(WEFT_MS);
    weft_stream_close(stream);

    assert_response(post(TYPE, PART("name=f; filename=f", "12345678") PART("name=a", "12345") END),
                    200, "12345");
    assert_response(post(TYPE, PART("name=f; filename=f", "123456789") END), 413, NULL);
    assert_response(post(TYPE, PART("name=a", "123456") END), 413, NULL);
    assert_response(post(TYPE, PART("name=a", "") PART("name=b", "") PART("name=c", "") END), 413,
                    NULL);
    assert_response(post(TYPE, PART("name=a", "1")), 400, NULL);
    assert_response(post(TYPE, PART("nom=a", "1") END), 400, NULL);
    assert_response(post("text/plain", PART("name=a", "1") END), 400, NULL);
    weft_http_server_destroy(server);
}
