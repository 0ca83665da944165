/* Writing a parsed document as JSON. */
#include "../base/utf8.h"
#include "yaml_private.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

void yaml_write_quoted(FILE *out, const char *text, size_t length)
{
    fputc('"', out);
    for (const char *end = text + length; text < end;) {
        uint32_t code;
        int size = utf8_next(text, &code);
        if (code == '"' || code == '\\')
            fprintf(out, "\\%c", *text);
        else if (code == '\n')
            fputs("\\n", out);
        else if (code == '\t')
            fputs("\\t", out);
        else if (!yaml_is_printable(code) || code == 0x85 || code == 0x2028 || code == 0x2029)
            fprintf(out, "\\u%04x", code);
        else
            fwrite(text, 1, size, out);
        text += size;
    }
    fputc('"', out);
}

char *yaml_close_text(FILE *out, char **text)
{
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed && *text)
        return *text;
    free(*text);
    errno = ENOMEM;
    return NULL;
}

/* Rewrites the text instead of converting it, so no digit is lost. JSON wants no '+', no leading
 * zeros, and a digit on each side of the point. */
static void write_decimal(FILE *out, const char *text)
{
    if (*text == '-')
        fputc('-', out);
    text += strspn(text, "+-0");
    if (!isdigit((unsigned char)*text))
        fputc('0', out);
    for (; *text; text++) {
        fputc(*text, out);
        if (*text == '.' && !isdigit((unsigned char)text[1]))
            fputc('0', out);
    }
}

/* These two return the first node that JSON cannot hold, or NULL. */
static const weft_yaml_node *write_scalar(FILE *out, const weft_yaml_node *node)
{
    int64_t value;
    if (node->kind == WEFT_YAML_NULL)
        fputs("null", out);
    else if (node->kind == WEFT_YAML_BOOL)
        fputs(yaml_is_one_of(*node->text, "tT") ? "true" : "false", out);
    else if (node->kind == WEFT_YAML_STRING)
        yaml_write_quoted(out, node->text, node->size);
    else if (!strpbrk(node->text, "oxnN"))
        write_decimal(out, node->text);
    else if (yaml_to_int(node->text, &value) == 0)
        fprintf(out, "%" PRId64, value);
    else
        return node;
    return NULL;
}

static const weft_yaml_node *write_node(FILE *out, const weft_yaml_node *node)
{
    if (node->kind < WEFT_YAML_LIST)
        return write_scalar(out, node);
    fputc(node->kind == WEFT_YAML_LIST ? '[' : '{', out);
    for (const weft_yaml_node *item = node->first; item; item = item->next) {
        if (item->key) {
            write_node(out, item->key);
            fputs(": ", out);
        }
        const weft_yaml_node *unfit = write_node(out, item);
        if (unfit)
            return unfit;
        if (item->next)
            fputs(", ", out);
    }
    fputc(node->kind == WEFT_YAML_LIST ? ']' : '}', out);
    return NULL;
}

char *weft_yaml_to_json(const weft_yaml_node *node, struct weft_yaml_error *error)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    const weft_yaml_node *unfit = out ? write_node(out, node) : NULL;
    char *json = out ? yaml_close_text(out, &text) : NULL;
    if (json && !unfit)
        return json;
    free(json);
    if (error && !unfit)
        *error = (struct weft_yaml_error){.message = "out of memory"};
    else if (error && unfit->kind == WEFT_YAML_INT)
        *error = (struct weft_yaml_error){unfit->place, "this number does not fit in 64 bits"};
    else if (error)
        *error = (struct weft_yaml_error){unfit->place, "JSON has no .inf or .nan"};
    errno = unfit ? ERANGE : ENOMEM;
    return NULL;
}
