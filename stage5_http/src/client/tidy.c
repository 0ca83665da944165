/* Responses are read more generously than requests. A server can refuse a sloppy client, and must,
 * because a proxy in front may have read the request in another way. A client has to work with the
 * servers that exist. So it rewrites a sloppy head in the strict form, and then parses that. */
#include "exchange.h"

#include <strings.h>

static bool frames_the_body(struct span name)
{
    return span_is(name, "Content-Length") || span_is(name, "Transfer-Encoding");
}

/* Copies the rest of a line, with a space for each control character, and ends the line. A CR or a
 * NUL stays, so the parser refuses it: another program may have taken it for the line's end. */
static char *finish_line(char *out, const char *from, const char *end)
{
    for (; from < end; from++)
        *out++ = (char)(http_in_value(*from) || *from == '\r' || *from == '\0' ? *from : ' ');
    return stpcpy(out, "\r\n");
}

/* Writes the version in capitals, and one space on each side of the status. */
static char *tidy_status_line(char *out, const char *at, const char *end)
{
    if (strncasecmp(at, "HTTP/", strlen("HTTP/")) != 0)
        return finish_line(out, at, end);
    out = stpcpy(out, "HTTP/");
    at += strlen("HTTP/");
    for (int number = 0; number < 2; number++) { /* the version, and then the status */
        size_t length = strspn(at, "0123456789.");
        struct span digits = {at, length};
        /* Some servers copy the version from an HTTP/2 response that they pass on as text. It says
         * nothing about this connection, so we assume the least. */
        if (number == 0 && (span_is(digits, "2") || span_is(digits, "2.0")))
            digits = span_of("1.0");
        out = stpcpy(mempcpy(out, digits.data, digits.size), " ");
        at += length + strspn(at + length, " \t");
    }
    return finish_line(out, at, end);
}

/* A proxy that joins equal fields makes "Content-Length: 2, 2". Returns the end of the first number
 * if all that follow are the same (RFC 9110 8.6), and otherwise the end of the line. */
static const char *drop_repeats(const char *value, const char *end)
{
    const char *comma = memchr(value, ',', end - value);
    if (!comma)
        return end;
    struct span first = span_trim((struct span){value, comma - value});
    for (const char *at = comma, *next; at < end; at = next) {
        next = memchr(at + 1, ',', end - at - 1) ?: end;
        struct span other = span_trim((struct span){at + 1, next - at - 1});
        if (other.size > 0 && span_compare(&first, &other) != 0)
            return end;
    }
    return comma;
}

size_t tidy_head(struct span head, char *out)
{
    char *end = out;
    struct span name = {0}; /* of the field in the line before, if it was kept */
    bool has_status = false;
    for (const char *at = head.data, *lf; (lf = memchr(at, '\n', head.data + head.size - at));
         at = lf + 1) {
        const char *line_end = lf - (lf > at && lf[-1] == '\r');
        bool mended = false;
        if (!has_status) {
            end = tidy_status_line(end, at, line_end);
            has_status = line_end > at;
        } else if (name.size > 0 && http_is_space(*at)) { /* a folded line continues that field */
            struct span more = span_trim((struct span){at, line_end - at});
            end = finish_line(stpcpy(end - 2, " "), more.data, more.data + more.size);
            mended = true;
        } else if (http_is_space(*at) || !memchr(at, ':', line_end - at)) {
            end = finish_line(end, at, line_end); /* the empty line, or one to be refused */
            name.size = 0;
        } else {
            name = (struct span){at, http_token_length(at)};
            const char *colon = at + name.size + strspn(at + name.size, " \t");
            mended = at[name.size] != ':' || at + http_value_length(at) < line_end;
            if (span_is(name, "Content-Length") && *colon == ':')
                line_end = drop_repeats(colon + 1, line_end);
            if (name.size > 0 && *colon == ':')
                end = finish_line(mempcpy(end, at, name.size), colon, line_end);
            else if (!frames_the_body(name)) /* a field with an impossible name is left out */
                name.size = 0;
        }
        if (mended && frames_the_body(name)) /* parsers disagree on what it would mean */
            return 0;
    }
    return end - out;
}
