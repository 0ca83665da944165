/* Turning a record into one line of text: patterns, escapes, and the Common Log Format. */
#include "../base/utf8.h"
#include "log_private.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CUT_MARK "..."

struct line {
    char *text;
    size_t length;
    size_t limit; /* beyond it there is room for CUT_MARK and what ends the line */
    bool cut;
};

/* Adds all of the bytes or none, so that a cut never splits a character or an escape. */
static void put(struct line *line, const char *bytes, size_t count)
{
    if (line->cut)
        return;
    line->cut = line->length + count > line->limit;
    if (line->cut) {
        bytes = CUT_MARK;
        count = strlen(CUT_MARK);
    }
    memcpy(line->text + line->length, bytes, count);
    line->length += count;
}

static void put_hex(struct line *line, char byte)
{
    char escape[5];
    put(line, escape, snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)byte));
}

/* Escapes what could end a line or control a terminal, and bytes that are not UTF-8. */
static void put_escaped(struct line *line, const char *text)
{
    while (*text && !line->cut) {
        uint32_t code;
        int length = utf8_next(text, &code);
        bool control = code < ' ' || (code >= 0x7f && code < 0xa0);
        if (length > 0 && !control && code != 0x2028 && code != 0x2029) {
            put(line, text, length);
            text += length;
            continue;
        }
        if (*text == '\n')
            put(line, "\\n", 2);
        else if (*text == '\r')
            put(line, "\\r", 2);
        else if (*text == '\t')
            put(line, "\\t", 2);
        else
            put_hex(line, *text);
        text++;
    }
}

enum { TIME_FORMAT_MAX = 63, FIELD_SIZE = 256 };

/* Local time: as RFC 3339 has it, or in the strftime format of `length` bytes. */
static const char *time_text(char *text, struct timespec time, const char *format, size_t length)
{
    struct tm local;
    localtime_r(&time.tv_sec, &local);
    char own[TIME_FORMAT_MAX + 1];
    long offset = labs(local.tm_gmtoff) / 60;
    if (length > 0)
        snprintf(own, sizeof own, "%.*s", (int)length, format);
    else
        snprintf(own, sizeof own, "%%FT%%T.%03ld%c%02ld:%02ld", time.tv_nsec / 1000000,
                 local.tm_gmtoff < 0 ? '-' : '+', offset / 60, offset % 60);
    text[strftime(text, FIELD_SIZE, own, &local)] = '\0';
    return text;
}

static const char *number_text(char *text, uint64_t number)
{
    snprintf(text, FIELD_SIZE, "%" PRIu64, number);
    return text;
}

enum field { BRACE, TIME, OWN_TIME, LEVEL, LOGGER, WORKER, FIBER, NAME, SOURCE, LINE, TEXT, BAD };

static const char *const field_names[BAD] = {"{{",       "{time}",   "{time:",   "{level}",
                                             "{logger}", "{worker}", "{fiber}",  "{fiber_name}",
                                             "{file}",   "{line}",   "{message}"};

/* Names the field that begins at a '{', and gives its length. */
static enum field read_field(const char *pattern, size_t *length)
{
    for (enum field field = BRACE; field < BAD; field++) {
        *length = strlen(field_names[field]);
        if (strncmp(pattern, field_names[field], *length) != 0)
            continue;
        if (field != OWN_TIME)
            return field;
        size_t format = strcspn(pattern + *length, "}");
        *length += format + 1;
        return pattern[*length - 1] == '}' && format <= TIME_FORMAT_MAX ? field : BAD;
    }
    return BAD;
}

const char *log_bad_field(const char *pattern)
{
    for (size_t length = 0; (pattern = strchr(pattern, '{')); pattern += length)
        if (read_field(pattern, &length) == BAD)
            break;
    return pattern;
}

/* The text of the field at the start of `pattern`, made in `room` if need be. Gives its length in
 * the pattern too. */
static const char *field_text(const char *pattern, size_t *length,
                              const struct weft_log_record *from, char room[FIELD_SIZE])
{
    static const char *const levels[] = {"", "TRACE", "DEBUG", "INFO", "WARN", "ERROR"};
    size_t skip = strlen(field_names[OWN_TIME]);
    switch (read_field(pattern, length)) {
    case TIME:
        return time_text(room, from->time, NULL, 0);
    case OWN_TIME:
        return time_text(room, from->time, pattern + skip, *length - skip - 1);
    case LEVEL:
        return levels[from->level];
    case LOGGER:
        return from->logger;
    case WORKER:
        return from->worker >= 0 ? number_text(room, from->worker) : "-";
    case FIBER:
        return from->fiber != 0 ? number_text(room, from->fiber) : "-";
    case NAME:
        return *from->fiber_name ? from->fiber_name : "-";
    case SOURCE:
        return from->file;
    case LINE:
        return number_text(room, from->line);
    case TEXT:
        return from->message;
    default:
        return "{";
    }
}

size_t log_format(char *text, const char *pattern, const struct weft_log_record *record)
{
    struct line line = {.text = text, .limit = WEFT_LOG_LINE_MAX - strlen(CUT_MARK "\n")};
    char room[FIELD_SIZE];
    for (size_t length = 1; *pattern; pattern += length, length = 1) {
        if (*pattern == '{')
            put_escaped(&line, field_text(pattern, &length, record, room));
        else
            put(&line, pattern, 1);
    }
    text[line.length++] = '\n';
    text[line.length] = '\0';
    return line.length;
}

/* One field of the access log. Nothing in it can pass for the space or quote that ends it, and it
 * is cut alone, so the fields after it survive. */
static const char *access_field(char *text, size_t size, const char *value)
{
    struct line line = {.text = text, .limit = size - sizeof CUT_MARK};
    for (value = value && *value ? value : "-"; *value && !line.cut; value++) {
        unsigned char byte = *value;
        if (byte > ' ' && byte < 0x7f && byte != '"' && byte != '\\')
            put(&line, value, 1);
        else
            put_hex(&line, *value);
    }
    text[line.length] = '\0';
    return text;
}

void log_format_access(char text[WEFT_LOG_LINE_MAX], const struct weft_log_request *request)
{
    /* strftime's %b would follow the locale. */
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    time_t received = request->received ? request->received : time(NULL);
    struct tm local = {0};
    localtime_r(&received, &local);
    char rest[32], bytes[24] = "-";
    strftime(rest, sizeof rest, "%Y:%T %z", &local);
    if (request->body_bytes > 0)
        snprintf(bytes, sizeof bytes, "%" PRIu64, request->body_bytes);

    char client[128], user[128], method[64], protocol[32], target[3584];
    snprintf(text, WEFT_LOG_LINE_MAX, "%s - %s [%02d/%.3s/%s] \"%s %s %s\" %d %s",
             access_field(client, sizeof client, request->client),
             access_field(user, sizeof user, request->user), local.tm_mday,
             months + (size_t)local.tm_mon * 3, rest,
             access_field(method, sizeof method, request->method),
             access_field(target, sizeof target, request->target),
             access_field(protocol, sizeof protocol, request->protocol), request->status, bytes);
}
