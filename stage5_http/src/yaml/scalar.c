/* Scalars: chapters 7.3 and 8.1 of YAML 1.2.
 *
 * Each function copies a scalar's text to parser->out. That never takes more than twice the bytes
 * that it had in the input, its NUL included, so nothing here checks for room.
 */
#include "yaml_private.h"
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

static weft_yaml_node *begin_scalar(struct yaml_parser *parser)
{
    weft_yaml_node *node = yaml_new_node(parser, WEFT_YAML_STRING, parser->at);
    node->text = parser->out;
    return node;
}

static weft_yaml_node *end_scalar(struct yaml_parser *parser, weft_yaml_node *node)
{
    node->size = parser->out - node->text;
    *parser->out++ = '\0';
    return node;
}

static void put_bytes(struct yaml_parser *parser, const char *from, const char *to)
{
    parser->out = mempcpy(parser->out, from, to - from);
}

static void put_newlines(struct yaml_parser *parser, int count)
{
    memset(parser->out, '\n', count);
    parser->out += count;
}

/* Folding: one line break becomes a space, and of several, the first is dropped. */
static void put_folded(struct yaml_parser *parser, int breaks)
{
    if (breaks == 1)
        *parser->out++ = ' ';
    else
        put_newlines(parser, breaks - 1);
}

/* Moves to the content of the next line that has any, and returns how many lines that is. */
static int skip_breaks(struct yaml_parser *parser)
{
    int breaks = 0;
    for (; *parser->at == '\n'; breaks++)
        yaml_enter_line(parser, parser->at + 1);
    return breaks;
}

static bool ends_plain(const char *at, bool in_flow)
{
    return yaml_is_space(*at) || yaml_is_indicator(at, ':', in_flow) ||
           (in_flow && yaml_is_one_of(*at, ",[]{}"));
}

weft_yaml_node *yaml_plain(struct yaml_parser *parser, int parent, bool in_flow)
{
    weft_yaml_node *node = begin_scalar(parser);
    for (;;) {
        while (!ends_plain(parser->at, in_flow))
            *parser->out++ = *parser->at++;

        /* The space after a word belongs to the scalar only if another word follows. */
        const char *word_end = parser->at;
        struct yaml_line line = parser->line;
        yaml_skip_blanks(parser);
        int breaks = skip_breaks(parser);
        if (ends_plain(parser->at, in_flow) || *parser->at == '#' ||
            (breaks > 0 && (parser->line.indent <= parent || yaml_at_document_end(parser)))) {
            parser->at = word_end;
            parser->line = line;
            break;
        }
        if (breaks > 0)
            put_folded(parser, breaks);
        else
            put_bytes(parser, word_end, parser->at);
    }
    end_scalar(parser, node);
    node->kind = yaml_kind_of(node->text);
    return node;
}

static void put_utf8(struct yaml_parser *parser, uint32_t code)
{
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *parser->out++ = (char)(lead[more] | code >> 6 * more);
    while (more-- > 0)
        *parser->out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
}

/* Reads a backslash, a letter and `count` hex digits. Returns their value, or -1. */
static int64_t read_hex(struct yaml_parser *parser, int count)
{
    char digits[9] = "";
    for (int i = 0; i < count; i++) {
        digits[i] = parser->at[2 + i];
        if (!isxdigit((unsigned char)digits[i]))
            return -1;
    }
    parser->at += 2 + count;
    return strtoll(digits, NULL, 16);
}

static void read_escape(struct yaml_parser *parser)
{
    static const char letters[] = "0abt\tnvfre \"/\\N_LP";
    static const uint16_t codes[] = {0,    '\a', '\b', '\t', '\t', '\n', '\v', '\f',   '\r',
                                     0x1b, ' ',  '"',  '/',  '\\', 0x85, 0xa0, 0x2028, 0x2029};
    const char *start = parser->at;
    char letter = start[1];
    if (yaml_is_one_of(letter, letters)) {
        put_utf8(parser, codes[strchr(letters, letter) - letters]);
        parser->at += 2;
        return;
    }
    if (!yaml_is_one_of(letter, "xuU"))
        yaml_fail(parser, start, "unknown escape; for a backslash, write two");

    int digits = letter == 'U' ? 8 : 4;
    int64_t code = read_hex(parser, letter == 'x' ? 2 : digits);
    /* JSON writes a character beyond U+FFFF as two surrogates. */
    if (code >= 0xd800 && code < 0xdc00 && strncmp(parser->at, "\\u", 2) == 0) {
        int64_t low = read_hex(parser, 4) - 0xdc00;
        code = low >= 0 && low < 0x400 ? 0x10000 + (code - 0xd800) * 0x400 + low : -1;
    }
    if (code < 0 || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        yaml_fail(parser, start, "this escape is not the number of a character");
    put_utf8(parser, code);
}

weft_yaml_node *yaml_quoted(struct yaml_parser *parser, int parent)
{
    weft_yaml_node *node = begin_scalar(parser);
    char quote = *parser->at++;
    for (;;) {
        const char *blanks = parser->at;
        yaml_skip_blanks(parser);
        if (!yaml_is_break(*parser->at))
            put_bytes(parser, blanks, parser->at);

        bool escape = quote == '"' && *parser->at == '\\';
        if (yaml_is_break(parser->at[escape])) {
            parser->at += escape;
            int breaks = skip_breaks(parser);
            if (yaml_at_document_end(parser))
                yaml_fail_at(parser, node->place, "this quote is never closed");
            if (parser->line.indent <= parent)
                yaml_fail_at(parser, node->place,
                             "this quote is not closed, or its next line is not indented");
            if (!escape || breaks > 1)
                put_folded(parser, breaks);
        } else if (escape) {
            read_escape(parser);
        } else if (*parser->at != quote) {
            *parser->out++ = *parser->at++;
        } else if (quote == '\'' && parser->at[1] == quote) {
            *parser->out++ = quote;
            parser->at += 2;
        } else {
            parser->at++;
            return end_scalar(parser, node);
        }
    }
}

struct block_header {
    bool folded;
    char chomp; /* '-' strips the last line breaks, '+' keeps them all, and 0 keeps one */
    int indent; /* of the content; INT_MAX until it is known */
};

static void read_header(struct yaml_parser *parser, int parent, struct block_header *header)
{
    *header = (struct block_header){.folded = *parser->at++ == '>', .indent = INT_MAX};
    for (;; parser->at++) {
        if (!header->chomp && yaml_is_one_of(*parser->at, "+-"))
            header->chomp = *parser->at;
        else if (header->indent == INT_MAX && yaml_is_one_of(*parser->at, "123456789"))
            header->indent = parent + *parser->at - '0';
        else
            break;
    }
    /* YAML parsers disagree by one column on the indentation that this gives. */
    if (parent < 0 && header->indent != INT_MAX)
        yaml_fail(parser, parser->at - 1,
                  "an indentation indicator outside a list or map is not supported");
    yaml_skip_blanks(parser);
    if (*parser->at == '#' && yaml_is_blank(parser->at[-1]))
        parser->at = strchrnul(parser->at, '\n');
    if (!yaml_is_break(*parser->at))
        yaml_fail(parser, parser->at, "the text of a block scalar starts on the next line");
}

/* Moves to the next line with content of a block scalar, counting the line breaks on the way.
 * Returns false if the scalar has ended. */
static bool next_block_line(struct yaml_parser *parser, int parent, int *indent, int *breaks)
{
    int longest_empty = 0;
    for (*breaks = 0; *parser->at == '\n';) {
        ++*breaks;
        yaml_enter_line(parser, parser->at + 1);
        int spaces = parser->line.indent;
        char after = parser->line.start[spaces];
        if (after == '\n' && spaces <= *indent) {
            longest_empty = spaces > longest_empty ? spaces : longest_empty;
            continue;
        }
        if (after == '\0' || yaml_at_document_end(parser))
            return false;
        if (*indent == INT_MAX && spaces > parent) {
            *indent = spaces;
            if (longest_empty > spaces)
                yaml_fail(parser, parser->at,
                          "an empty line above has more spaces than this first line");
        }
        if (spaces < *indent && after == '\t')
            yaml_fail(parser, parser->line.start + spaces, "a tab cannot indent; use spaces");
        return spaces >= *indent;
    }
    return false;
}

weft_yaml_node *yaml_block_scalar(struct yaml_parser *parser, int parent)
{
    weft_yaml_node *node = begin_scalar(parser);
    struct block_header header;
    read_header(parser, parent, &header);

    int breaks;
    bool first = true, last_folds = false;
    while (next_block_line(parser, parent, &header.indent, &breaks)) {
        const char *content = parser->line.start + header.indent;
        bool folds = header.folded && !yaml_is_blank(*content);
        if (folds && last_folds)
            put_folded(parser, breaks);
        else
            put_newlines(parser, breaks - first); /* the header's break is not content */
        parser->at = strchrnul(content, '\n');
        put_bytes(parser, content, parser->at);
        first = false;
        last_folds = folds;
    }
    if (breaks > 0 && header.chomp != '-')
        put_newlines(parser, (header.chomp == '+' ? breaks : 1) - first);
    return end_scalar(parser, node);
}
