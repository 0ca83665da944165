/* RFC 3986, as far as HTTP uses it. */
#include "url.h"

static bool is_alphanumeric(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

static bool is_unreserved(char c)
{
    return is_alphanumeric(c) || c == '-' || c == '.' || c == '_' || c == '~';
}

/* Takes what comes before either of two characters, or before one that no URL holds. */
static struct span take_until(const char **text, char one, char other)
{
    const char *start = *text, *end = start;
    while (url_allows(*end) && *end != one && *end != other)
        end++;
    *text = end;
    return (struct span){start, end - start};
}

bool url_split(struct url *url, const char *text)
{
    url->scheme = url->authority = (struct span){text, 0};
    if (*text != '/') {
        while (is_alphanumeric(*text) || *text == '+' || *text == '-' || *text == '.')
            text++;
        url->scheme.size = text - url->scheme.data;
        if (url->scheme.size == 0 || strncmp(text, "://", 3) != 0)
            return false;
        url->authority = (struct span){text + 3, strcspn(text + 3, "/?#")};
        text += 3 + url->authority.size;
        struct span host;
        int port;
        if (!url_split_authority(url->authority, &host, &port) || host.size == 0)
            return false;
    }
    url->path = take_until(&text, '?', '#');
    url->query = (struct span){0};
    if (*text == '?') {
        text++;
        url->query = take_until(&text, '#', '#');
    }
    take_until(&text, '\0', '\0');
    return *text == '\0';
}

bool url_split_authority(struct span authority, struct span *host, int *port)
{
    /* clang-format off */
    static const bool in_host[256] = {
        ['0' ... '9'] = 1, ['A' ... 'Z'] = 1, ['a' ... 'z'] = 1,
        ['-'] = 1, ['.'] = 1, ['_'] = 1, ['~'] = 1, ['%'] = 1, ['!'] = 1, ['$'] = 1, ['&'] = 1,
        ['\''] = 1, ['('] = 1, [')'] = 1, ['*'] = 1, ['+'] = 1, [','] = 1, [';'] = 1, ['='] = 1,
    };
    /* clang-format on */
    const char *next = authority.data, *end = next + authority.size;
    bool bracketed = next < end && *next == '[';
    next += bracketed;
    while (next < end && (in_host[(unsigned char)*next] || (bracketed && *next == ':')))
        next++;
    if (bracketed && (next == end || *next++ != ']' || next - authority.data == 2))
        return false;
    *host = (struct span){authority.data, next - authority.data};

    *port = -1;
    if (next < end && *next++ != ':')
        return false;
    if (next == end)
        return true;
    int64_t number;
    if (!http_parse_number((struct span){next, end - next}, &number) || number > UINT16_MAX)
        return false;
    *port = (int)number;
    return true;
}

/* The byte for which an escape at text[at] stands, or -1 if there is none there. */
static int escape_at(struct span text, size_t at)
{
    if (text.data[at] != '%' || text.size - at < 3)
        return -1;
    int high = http_hex_value(text.data[at + 1]), low = http_hex_value(text.data[at + 2]);
    return high < 0 || low < 0 ? -1 : high * 16 + low;
}

/* Drops the segment that ends at `end` if it is "." or "..", and for ".." the one before it too.
 * Returns the path's new end. */
static char *drop_dots(const char *path, char *end)
{
    if (end[-1] != '.')
        return end;
    if (end[-2] == '/')
        return end - 1;
    if (end[-2] != '.' || end[-3] != '/')
        return end;
    end -= 2;
    if (end - path > 1)
        for (end--; end[-1] != '/'; end--)
            continue;
    return end;
}

/* Dots are dropped after decoding, or "%2e%2e" would get through. */
bool url_clean_path(struct span path, char *out)
{
    char *end = out;
    *end++ = '/';
    for (size_t i = 0; i < path.size; i++) {
        if (path.data[i] == '/') {
            end = drop_dots(out, end);
            if (end[-1] != '/')
                *end++ = '/';
        } else if (path.data[i] != '%') {
            *end++ = path.data[i];
        } else {
            int byte = escape_at(path, i);
            if (byte <= 0)
                return false;
            if (byte == '/' || byte == '%')
                end = mempcpy(end, byte == '/' ? "%2F" : "%25", 3);
            else
                *end++ = (char)byte;
            i += 2;
        }
    }
    *drop_dots(out, end) = '\0';
    return true;
}

bool url_is_clean_path(const char *text)
{
    if (*text != '/')
        return false;
    for (text++; *text; text++)
        if (*text == '%' || *text == '?' || *text == '#' ||
            (text[-1] == '/' && (*text == '/' || *text == '.')))
            return false;
    return true;
}

size_t url_decode(struct span text, bool plus_is_space, char *out)
{
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) {
        int byte = escape_at(text, i);
        if (byte >= 0)
            i += 2;
        else
            byte = plus_is_space && text.data[i] == '+' ? ' ' : (unsigned char)text.data[i];
        out[length++] = (char)byte;
    }
    out[length] = '\0';
    return length;
}

size_t url_encode(struct span text, const char *keep, char *out)
{
    static const char digits[] = "0123456789ABCDEF";
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = text.data[i];
        if (is_unreserved(text.data[i]) || (byte && strchr(keep, byte))) {
            out[length++] = text.data[i];
        } else {
            out[length++] = '%';
            out[length++] = digits[byte / 16];
            out[length++] = digits[byte % 16];
        }
    }
    out[length] = '\0';
    return length;
}

/* Cuts `whole` at the first `separator`: returns what is before it, and leaves what is after. */
static struct span cut(struct span *whole, char separator)
{
    const char *found = memchr(whole->data, separator, whole->size);
    struct span before = {whole->data, found ? (size_t)(found - whole->data) : whole->size};
    size_t used = before.size + (found != NULL);
    *whole = (struct span){whole->data + used, whole->size - used};
    return before;
}

bool url_next_pair(struct span *list, char separator, struct span *name, struct span *value)
{
    while (list->size > 0) {
        *value = cut(list, separator);
        if (value->size > 0) {
            *name = cut(value, '=');
            return true;
        }
    }
    return false;
}

void url_drop_segments(struct span path, char *out)
{
    char *end = out;
    *end++ = '/';
    for (bool more = true; more;) {
        more = path.size > 0 && memchr(path.data, '/', path.size);
        struct span segment = cut(&path, '/');
        /* drop_dots knows only plain dots, so those two segments are written decoded. */
        char decoded[sizeof "%2e%2e"];
        if (segment.size < sizeof decoded) {
            url_decode(segment, false, decoded);
            if (strcmp(decoded, ".") == 0 || strcmp(decoded, "..") == 0)
                segment = span_of(decoded);
        }
        end = drop_dots(out, mempcpy(end, segment.data, segment.size));
        if (more && end[-1] != '/')
            *end++ = '/';
    }
    *end = '\0';
}
