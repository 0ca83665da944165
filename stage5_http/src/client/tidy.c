/* Responses are read more generously than requests. A server can refuse a sloppy client, and must,
 * because a proxy in front may have read the request in another way. A client has to work with the
 * servers that exist. So it rewrites a response's head in the strict form, and then parses that. */
#include "exchange.h"

static bool frames_the_body(struct span name)
{
    return span_is(name, "Content-Length") || span_is(name, "Transfer-Encoding");
}

size_t tidy_head(struct span head, char *out)
{
    char *end = out;
    struct span name = {0}; /* of the last field */
    for (const char *at = head.data, *lf; (lf = memchr(at, '\n', head.data + head.size - at));
         at = lf + 1) {
        struct span line = {at, lf - at - (lf > at && lf[-1] == '\r')};
        bool mended = true;
        if (name.size > 0 && http_is_space(*at)) { /* a folded line continues the last field */
            line = span_trim(line);
            end = stpcpy(end - 2, " ");
        } else {
            name = (struct span){at, http_token_length(at)};
            size_t gap = strspn(at + name.size, " \t");
            if (at[name.size + gap] != ':')
                name.size = gap = 0;
            mended = gap > 0;
            end = mempcpy(end, at, name.size);
            line = (struct span){at + name.size + gap, line.size - name.size - gap};
        }
        if (mended && frames_the_body(name)) /* parsers disagree on what it would mean */
            return 0;
        end = stpcpy(mempcpy(end, line.data, line.size), "\r\n");
    }
    return end - out;
}
