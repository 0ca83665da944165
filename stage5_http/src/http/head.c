/* Lines must end in CRLF. RFC 9112 lets a server take a bare LF too, but a proxy in front of it may
 * not, and two parsers that disagree on where a message ends let a client smuggle in another. */
#include "head.h"

#include "url.h"

#include <weft/internal/errors.h>
#include <weft/internal/zero.h>

/* Applies the limits to a line that has `length` bytes so far, not counting its end. */
static int check_limits(const struct http_scan *scan, const struct http_limits *limits,
                        size_t length)
{
    if (!scan->fields_start)
        return scan->line_start + length > limits->line ? 414 : 0;
    if (length == 0)
        return 0;
    size_t bytes = scan->line_start - scan->fields_start + length + 2;
    return bytes > limits->field_bytes || scan->fields == limits->fields ? 431 : 0;
}

int http_scan_head(struct http_scan *scan, const struct http_limits *limits, const char *data,
                   size_t size)
{
    /* A client that speaks something else, such as TLS, may never send a line's end. */
    if (size > 0 && *data != '\r' && !url_allows(*data))
        return 400;

    while (scan->size < size && !scan->complete) {
        const char *lf = memchr(data + scan->size, '\n', size - scan->size);
        size_t end = lf ? (size_t)(lf - data) : size;
        bool has_cr = end > scan->line_start && data[end - 1] == '\r';
        size_t length = end - scan->line_start - has_cr;
        scan->size = lf ? end + 1 : end;

        int fault = check_limits(scan, limits, length);
        if (fault || !lf)
            return fault;
        if (!has_cr && !limits->bare_lf)
            return 400;

        if (scan->fields_start && length == 0)
            scan->complete = true;
        else if (scan->fields_start)
            scan->fields++;
        else if (length > 0) /* empty lines before the first one are passed over */
            scan->fields_start = scan->size;
        scan->line_start = scan->size;
    }
    return 0;
}

/* The functions below take a piece off the front of a line at *text. Its CR stops them all. */

/* `expected` has at most five bytes. That many are left in any line, if one counts the two CRLFs
 * and the NUL that end a head. */
static inline bool take(char **text, const char *expected)
{
    if (memcmp(*text, expected, strlen(expected)) != 0)
        return false;
    *text += strlen(expected);
    return true;
}

/* Takes `length` bytes and the separator that must follow, and makes a string of the former. */
static inline char *take_string(char **text, size_t length, const char *separator)
{
    char *string = *text;
    *text += length;
    if (!take(text, separator))
        return NULL;
    string[length] = '\0';
    return string;
}

static int take_digit(char **text)
{
    return **text >= '0' && **text <= '9' ? *(*text)++ - '0' : -1;
}

static int take_version(char **text, struct http_head *head)
{
    int major = take(text, "HTTP/") ? take_digit(text) : -1;
    int minor = major >= 0 && take(text, ".") ? take_digit(text) : -1;
    if (minor < 0)
        return 400;
    head->version = minor == 0 ? 10 : 11;
    return major == 1 ? 0 : 505;
}

static int take_request_line(char **text, struct http_head *head)
{
    head->method = take_string(text, http_token_length(*text), " ");
    if (!head->method || !*head->method)
        return 400;

    size_t length = 0;
    while (url_allows((*text)[length]))
        length++;
    head->target = take_string(text, length, " ");
    if (!head->target || !*head->target)
        return 400;

    int fault = take_version(text, head);
    return fault || take(text, "\r\n") ? fault : 400;
}

static int take_status_line(char **text, struct http_head *head)
{
    int fault = take_version(text, head);
    if (fault || !take(text, " "))
        return fault ? fault : 400;
    for (int i = 0; i < 3; i++) {
        int digit = take_digit(text);
        if (digit < 0)
            return 400;
        head->status = head->status * 10 + digit;
    }
    if (**text != '\r' && !take(text, " "))
        return 400;
    head->reason = take_string(text, http_value_length(*text), "\r\n");
    return head->reason && head->status >= 100 ? 0 : 400;
}

/* What the fields that frame a message have said so far. */
struct framing {
    bool coded;       /* there is a Transfer-Encoding */
    bool chunked;     /* and the last coding in it is "chunked" */
    bool other_coded; /* and there is another, which we cannot undo */
    bool close, keep_alive;
    bool odd_expectation;
    int hosts;
};

/* "identity" is an old name for no coding, which only a response may use. */
static int note_codings(struct framing *framing, const char *list, bool in_response)
{
    framing->coded = true;
    for (struct span coding; http_list_next(&list, &coding);) {
        if (framing->chunked)
            return 400;
        framing->chunked = span_is(coding, "chunked");
        framing->other_coded |= !framing->chunked && !(in_response && span_is(coding, "identity"));
    }
    return 0;
}

static int note_field(struct http_head *head, struct framing *framing, struct span name,
                      const char *value)
{
    if (span_is(name, "Host")) {
        head->host = value;
        framing->hosts++;
    } else if (span_is(name, "Content-Length")) {
        int64_t earlier = head->content_length;
        if (!http_parse_number(span_of(value), &head->content_length) ||
            (earlier >= 0 && earlier != head->content_length))
            return 400;
    } else if (span_is(name, "Transfer-Encoding")) {
        return note_codings(framing, value, head->status != 0);
    } else if (span_is(name, "Connection")) {
        framing->close |= http_list_has(value, "close");
        framing->keep_alive |= http_list_has(value, "keep-alive");
    } else if (span_is(name, "Expect") && head->version == 11 && *value) {
        head->expects_continue = span_is(span_of(value), "100-continue");
        framing->odd_expectation |= !head->expects_continue;
    }
    return 0;
}

/* Parses the field lines from `text` to the empty line at `end`. */
static int parse_fields(struct http_head *head, struct framing *framing, char *text,
                        const char *end)
{
    while (text < end) {
        struct span name = {text, http_token_length(text)};
        if (name.size == 0 || !take_string(&text, name.size, ":"))
            return 400;
        while (http_is_space(*text))
            text++;
        size_t length = http_value_length(text);
        char *value = take_string(&text, length, "\r\n");
        if (!value)
            return 400;
        while (length > 0 && http_is_space(value[length - 1]))
            value[--length] = '\0';

        head->fields[head->field_count++] = (struct weft_http_field){name.data, value};
        int fault = note_field(head, framing, name, value);
        if (fault)
            return fault;
    }
    head->keep_alive = !framing->close && (head->version == 11 || framing->keep_alive);
    return 0;
}

/* Decides how long a request's body is (RFC 9112 6.3). */
static int frame_request(struct http_head *head, const struct framing *framing)
{
    if (!framing->coded) {
        head->body_length = head->content_length >= 0 ? head->content_length : 0;
        return 0;
    }
    if (!framing->chunked || head->content_length >= 0 || head->version == 10)
        return 400;
    head->body_length = HTTP_CHUNKED;
    return framing->other_coded ? 501 : 0;
}

/* A response may also end with the connection. HTTP/1.0 has no chunks, so if they come all the
 * same, nothing after them is trusted (RFC 9112 6.1). */
static int frame_response(struct http_head *head, const struct framing *framing)
{
    bool sized = head->content_length >= 0;
    if (framing->other_coded || (framing->coded && sized))
        return 400;
    head->body_length = framing->chunked ? HTTP_CHUNKED
                        : sized          ? head->content_length
                                         : HTTP_UNTIL_CLOSE;
    head->keep_alive &= sized || (framing->chunked && head->version == 11);
    return 0;
}

static char *begin_head(struct http_head *head, char *text, struct weft_http_field *fields)
{
    zero(head, sizeof *head);
    head->fields = fields;
    head->content_length = -1;
    while (text[0] == '\r' && text[1] == '\n')
        text += 2;
    return text;
}

HOT_PATH int http_parse_request(struct http_head *head, char *text, size_t size,
                                struct weft_http_field *fields)
{
    struct framing framing = {0};
    char *next = begin_head(head, text, fields);
    int fault = take_request_line(&next, head);
    if (!fault)
        fault = parse_fields(head, &framing, next, text + size - 2);
    if (!fault)
        fault = frame_request(head, &framing);
    if (fault)
        return fault;

    struct span host;
    int port;
    if (framing.hosts > 1 || (framing.hosts == 0 && head->version == 11) ||
        (head->host && !url_split_authority(span_of(head->host), &host, &port)))
        return 400;
    return framing.odd_expectation ? 417 : 0;
}

int http_parse_response(struct http_head *head, char *text, size_t size,
                        struct weft_http_field *fields, const char *method)
{
    struct framing framing = {0};
    char *next = begin_head(head, text, fields);
    int fault = take_status_line(&next, head);
    if (!fault)
        fault = parse_fields(head, &framing, next, text + size - 2);
    if (fault)
        return fault;

    if (head->status < 200 || head->status == 204 || head->status == 304 ||
        strcmp(method, "HEAD") == 0 || (head->status < 300 && strcmp(method, "CONNECT") == 0))
        return 0;
    return frame_response(head, &framing);
}
