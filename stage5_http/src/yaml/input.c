/* The YAML reader's input: cleaning it once, moving through it, and saying where it is wrong. */
#include "../base/utf8.h"
#include "yaml_private.h"
#include <errno.h>

/* Places are asked for in the order of the text, so counting goes on from the last one. Only an
 * error can ask for an earlier place. */
struct weft_yaml_place yaml_place_of(struct yaml_parser *parser, const char *where)
{
    if (!parser->counted || where < parser->counted) {
        parser->counted = parser->text;
        parser->place = (struct weft_yaml_place){1, 1};
    }
    for (; parser->counted < where; parser->counted++) {
        if (*parser->counted == '\n')
            parser->place = (struct weft_yaml_place){parser->place.line + 1, 1};
        else if ((*parser->counted & 0xc0) != 0x80)
            parser->place.column++;
    }
    return parser->place;
}

/* A no-break space where a space belongs cannot be seen, and shows as some other error, often on
 * the next line. Text that was copied from a web page has them. */
static void add_hint(struct yaml_parser *parser)
{
    struct weft_yaml_error *error = parser->error;
    for (const char *at = parser->text; (at = strstr(at, "\xc2\xa0")); at++) {
        if (at > parser->text && !yaml_is_one_of(at[-1], "\n :-"))
            continue;
        struct weft_yaml_place place = yaml_place_of(parser, at);
        size_t used = strlen(error->message);
        if (place.line <= error->place.line)
            snprintf(error->message + used, sizeof error->message - used,
                     " (there is a no-break space at %d:%d)", place.line, place.column);
        return;
    }
}

void yaml_fail_at(struct yaml_parser *parser, struct weft_yaml_place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(parser->error->message, sizeof parser->error->message, format, args);
    va_end(args);
    parser->error->place = place;
    add_hint(parser);
    errno = EINVAL;
    longjmp(parser->failed, 1);
}

void yaml_out_of_memory(struct yaml_parser *parser)
{
    *parser->error = (struct weft_yaml_error){.message = "out of memory"};
    errno = ENOMEM;
    longjmp(parser->failed, 1);
}

weft_yaml_node *yaml_new_node(struct yaml_parser *parser, enum weft_yaml_kind kind,
                              const char *where)
{
    weft_yaml_node *node = arena_alloc(parser->memory, sizeof *node);
    if (!node)
        yaml_out_of_memory(parser);
    *node = (weft_yaml_node){.kind = kind, .place = yaml_place_of(parser, where)};
    if (kind < WEFT_YAML_LIST)
        node->text = "";
    return node;
}

bool yaml_is_printable(uint32_t code)
{
    if (code < 0xa0)
        return (code >= ' ' && code < 0x7f) || code == '\t' || code == '\n' || code == 0x85;
    return code != 0xfeff && code != 0xfffe && code != 0xffff;
}

/* Copies the input to `clean`, which has room for two more bytes, without its byte order mark
 * and with LF for every line end. After this, no other code has to think about bytes. */
void yaml_clean(struct yaml_parser *parser, char *clean, const char *bytes, size_t size)
{
    parser->text = clean;
    *clean = '\0';
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        yaml_fail(parser, clean, "the text is UTF-16 or UTF-32; save it as UTF-8");

    char *end = clean;
    for (size_t i = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; i < size; i++) {
        if (bytes[i] != '\r')
            *end++ = bytes[i];
        else if (i + 1 == size || bytes[i + 1] != '\n')
            *end++ = '\n';
    }
    /* A last line of nothing but spaces counts as a line in a block scalar, ended or not. */
    const char *last = end;
    while (last > clean && last[-1] == ' ')
        last--;
    if (last < end && last > clean && last[-1] == '\n')
        *end++ = '\n';
    *end = '\0';

    for (const char *at = clean; at < end;) {
        uint32_t code;
        int length = utf8_next(at, &code);
        if (length == 0)
            yaml_fail(parser, at, "the text is not UTF-8; save it as UTF-8");
        if (code == 0)
            yaml_fail(parser, at, "a NUL byte; save the text as UTF-8");
        if (!yaml_is_printable(code))
            yaml_fail(parser, at,
                      "the character U+%04X is not allowed; write it as \\u%04X in double quotes",
                      code, code);
        at += length;
    }
}

void yaml_skip_blanks(struct yaml_parser *parser)
{
    parser->at += strspn(parser->at, " \t");
}

/* Moves to the content of the line that begins at `start`. */
void yaml_enter_line(struct yaml_parser *parser, const char *start)
{
    int indent = (int)strspn(start, " ");
    parser->at = start + indent;
    yaml_skip_blanks(parser);
    parser->line = (struct yaml_line){start, parser->at, indent};
}

/* Moves past blanks, comments and line ends. */
void yaml_skip_space(struct yaml_parser *parser)
{
    for (;;) {
        yaml_skip_blanks(parser);
        if (*parser->at == '#' &&
            (parser->at == parser->line.start || yaml_is_blank(parser->at[-1])))
            parser->at = strchrnul(parser->at, '\n');
        if (*parser->at != '\n')
            return;
        yaml_enter_line(parser, parser->at + 1);
    }
}

/* `marker` is "---" or "...". */
bool yaml_at_marker(const struct yaml_parser *parser, const char *marker)
{
    return parser->at == parser->line.start && strncmp(parser->at, marker, 3) == 0 &&
           yaml_is_space(parser->at[3]);
}

bool yaml_at_document_end(const struct yaml_parser *parser)
{
    return *parser->at == '\0' || yaml_at_marker(parser, "---") || yaml_at_marker(parser, "...");
}
