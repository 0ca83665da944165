/* What the files of the YAML reader share.
 *
 *   node.c     the core schema's types, and reading the tree
 *   input.c    bytes to clean text, and moving through it
 *   scalar.c   plain, quoted and block scalars
 *   parse.c    lists, maps and the document
 *   load.c     from a text or a file to a document
 *   json.c     writing the tree as JSON
 *
 * The first error ends the parse with a longjmp, so no function passes an error up. Nothing is lost
 * on the way, because all memory comes from the document's arena.
 */
#pragma once

#include "../base/arena.h"
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <weft/yaml.h>

struct weft_yaml_node {
    enum weft_yaml_kind kind;
    uint32_t size; /* the bytes of a scalar, or the items of a collection */
    struct weft_yaml_place place;
    union {
        const char *text;
        weft_yaml_node *first;
    };
    weft_yaml_node *key, *next;
};

struct weft_yaml {
    struct arena memory;
    weft_yaml_node *root;
};

struct yaml_line {
    const char *start;
    const char *content; /* the first character that is not a space or a tab */
    int indent;          /* the spaces at the start; a tab never indents */
};

struct yaml_parser {
    const char *text; /* valid UTF-8 with LF line ends, and no NUL but the last */
    const char *at;
    struct yaml_line line; /* the one that `at` is in */
    int depth;

    const char *counted; /* lines and columns are counted up to here, which is at `place` */
    struct weft_yaml_place place;

    struct arena *memory;
    char *out; /* where the next scalar's text goes; there is room for all of them */
    struct weft_yaml_error *error;
    jmp_buf failed;
};

static inline bool yaml_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool yaml_is_break(char c)
{
    return c == '\n' || c == '\0';
}

static inline bool yaml_is_space(char c)
{
    return yaml_is_blank(c) || yaml_is_break(c);
}

static inline bool yaml_is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

/* Whether `at` holds the indicator `c`, and not the same character as part of a plain scalar. */
static inline bool yaml_is_indicator(const char *at, char c, bool in_flow)
{
    return *at == c && (yaml_is_space(at[1]) || (in_flow && yaml_is_one_of(at[1], ",[]{}")));
}

struct weft_yaml_place yaml_place_of(struct yaml_parser *parser, const char *where);
_Noreturn void yaml_fail_at(struct yaml_parser *parser, struct weft_yaml_place place,
                            const char *format, ...) __attribute__((format(printf, 3, 4)));
#define yaml_fail(parser, where, ...)                                                              \
    yaml_fail_at(parser, yaml_place_of(parser, where), __VA_ARGS__)
_Noreturn void yaml_out_of_memory(struct yaml_parser *parser);
bool yaml_is_printable(uint32_t code);
void yaml_clean(struct yaml_parser *parser, char *clean, const char *bytes, size_t size);
weft_yaml_node *yaml_new_node(struct yaml_parser *parser, enum weft_yaml_kind kind,
                              const char *where);
void yaml_enter_line(struct yaml_parser *parser, const char *start);
void yaml_skip_blanks(struct yaml_parser *parser);
void yaml_skip_space(struct yaml_parser *parser);
bool yaml_at_marker(const struct yaml_parser *parser, const char *marker);
bool yaml_at_document_end(const struct yaml_parser *parser);

/* `parent` is the indentation of the block collection around the scalar, or -1. */
weft_yaml_node *yaml_plain(struct yaml_parser *parser, int parent, bool in_flow);
weft_yaml_node *yaml_quoted(struct yaml_parser *parser, int parent);
weft_yaml_node *yaml_block_scalar(struct yaml_parser *parser, int parent);
weft_yaml_node *yaml_document(struct yaml_parser *parser);

/* weft_yaml_parse and weft_yaml_load, with the document in an arena of the caller's. */
weft_yaml_node *yaml_parse(struct arena *memory, const char *text, size_t size,
                           struct weft_yaml_error *error);
weft_yaml_node *yaml_load(struct arena *memory, const char *path, struct weft_yaml_error *error);

/* What the core schema makes of a plain scalar. The other two return 0, EINVAL or ERANGE. */
enum weft_yaml_kind yaml_kind_of(const char *text);
int yaml_to_int(const char *text, int64_t *value);
int yaml_to_float(const char *text, double *value);

/* Writes valid UTF-8 as a string in double quotes that means the same in JSON and in YAML. */
void yaml_write_quoted(FILE *out, const char *text, size_t length);

/* Closes a stream from open_memstream. If any write failed, frees its text and returns NULL. */
char *yaml_close_text(FILE *out, char **text);
