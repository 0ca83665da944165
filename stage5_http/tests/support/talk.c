#include "talk.h"

#include <weft/log.h>

static weft_address served_at;
static char heard[1 << 17];

weft_http_server *talk_serve(weft_http_router *router, const struct weft_http_options *options)
{
    weft_logger_set_level(weft_logger_get("http"), WEFT_LOG_OFF); /* handlers fail on purpose */
    weft_http_server *server = weft_http_server_create(router, options);
    ck_assert_ptr_nonnull(server);
    ck_assert_int_eq(weft_http_server_listen(server, "127.0.0.1:0", &served_at), 0);
    return server;
}

weft_stream *talk_open(const char *text)
{
    weft_io io = weft_dial_at(&served_at);
    ck_assert_int_ge(io, 0);
    weft_stream *stream = weft_stream_open(io);
    talk_send(stream, text);
    return stream;
}

void talk_send(weft_stream *stream, const char *text)
{
    ck_assert_int_eq(weft_stream_write(stream, text, strlen(text)), 0);
    ck_assert_int_eq(weft_stream_flush(stream), 0);
}

static const char *without_dates(void)
{
    for (char *date, *end; (date = strstr(heard, "\nDate: ")) && (end = strchr(date + 1, '\n'));)
        memmove(date, end, strlen(end) + 1);
    return heard;
}

const char *talk_until(weft_stream *stream, const char *ending)
{
    size_t size = 0, length = ending ? strlen(ending) : 0;
    do {
        heard[size] = '\0';
        ssize_t got = weft_stream_read(stream, heard + size, 1);
        if (got == 0 && !ending)
            break;
        if (got != 1 || size + 2 == sizeof heard)
            ck_abort_msg("expected %s, but got %s after:\n%.2000s", ending ? ending : "a close",
                         got < 0 ? strerror(errno) : "no more", heard);
        heard[++size] = '\0';
    } while (!ending || size < length || strcmp(heard + size - length, ending) != 0);
    return without_dates();
}

const char *talk_until_closed(weft_stream *stream)
{
    const char *text = talk_until(stream, NULL);
    weft_stream_close(stream);
    return text;
}

const char *talk(const char *text)
{
    weft_stream *stream = talk_open(text);
    shutdown(weft_io_fd(weft_stream_io(stream)), SHUT_WR);
    return talk_until_closed(stream);
}

const char *talk_ask(const char *method_and_target, const char *fields)
{
    char text[1024];
    snprintf(text, sizeof text, "%s HTTP/1.1\r\nHost: h\r\n%s\r\n", method_and_target, fields);
    return talk(text);
}

void assert_response(const char *response, int status, const char *content)
{
    char start[32];
    snprintf(start, sizeof start, "HTTP/1.1 %d ", status);
    const char *end = strstr(response, "\r\n\r\n");
    ck_assert_msg(strncmp(response, start, strlen(start)) == 0 && end &&
                      (!content || strcmp(end + 4, content) == 0),
                  "expected %d with \"%s\", but got:\n%.2000s", status, content ? content : "...",
                  response);
}
