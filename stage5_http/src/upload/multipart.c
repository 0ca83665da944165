#include "multipart.h"

#include <stdio.h>

static char *skip_spaces(char *text)
{
    return text + strspn(text, " \t");
}

/* Decodes, in place, the value that follows an opening quote. Returns what follows the closing
 * quote, or NULL. Browsers and curl write a quote as %22, and leave backslashes alone, even a last
 * one. Other clients write \". */
static char *unquote(char *text)
{
    char *out = text;
    for (; *text && *text != '"'; text++) {
        bool backslash = text[0] == '\\' && text[1] == '"' && text[2] && text[2] != ';';
        bool percent = strncmp(text, "%22", 3) == 0;
        *out++ = (char)(backslash || percent ? '"' : *text);
        text += percent ? 2 : backslash;
    }
    if (!*text)
        return NULL;
    *out = '\0';
    return text + 1;
}

/* Reads `kind; key=value; key="value"` in place, and stores the value of each of the two `keys`
 * that it finds. False if it is another kind, is malformed, or has one of those keys twice. */
static bool parse_parameters(char *text, const char *kind, const char *keys[2], char *values[2])
{
    if (!span_is(span_trim((struct span){text, strcspn(text, ";")}), kind))
        return false;
    strsep(&text, ";");
    while (text && *(text = skip_spaces(text))) {
        struct span key = {text, http_token_length(text)};
        if (text[key.size] != '=')
            return false;
        char *value = text + key.size + 1;
        bool quoted = *value == '"';
        char *end = quoted ? unquote(++value) : value + strcspn(value, "; \t");
        text = end ? skip_spaces(end) : NULL;
        if (!text || (*text && *text++ != ';'))
            return false;
        *end = '\0';
        for (int i = 0; i < 2; i++) {
            if (!keys[i] || !span_is(key, keys[i]))
                continue;
            if (values[i])
                return false;
            values[i] = value;
        }
    }
    return true;
}

bool multipart_init(struct multipart *parser, const char *content_type)
{
    char *values[2] = {0};
    snprintf(parser->head, sizeof parser->head, "%s", content_type);
    if (!parse_parameters(parser->head, "multipart/form-data", (const char *[2]){"boundary"},
                          values) ||
        !values[0] || !*values[0] || strlen(values[0]) > MULTIPART_BOUNDARY_MAX)
        return false;
    stpcpy(stpcpy(parser->delimiter, "\r\n--"), values[0]);
    /* The first delimiter may lack its CRLF, so we supply one. */
    parser->state = BEFORE_CONTENT;
    parser->start = 0;
    parser->end = stpcpy(parser->input, "\r\n") - parser->input;
    return true;
}

char *multipart_room(struct multipart *parser, size_t *size)
{
    parser->end -= parser->start;
    memmove(parser->input, parser->input + parser->start, parser->end);
    parser->start = 0;
    *size = sizeof parser->input - parser->end;
    return parser->input + parser->end;
}

/* A name such as "../../x" must not lead a careless handler out of its folder. */
static const char *without_folders(const char *path)
{
    for (const char *slash; (slash = strpbrk(path, "/\\"));)
        path = slash + 1;
    return strcmp(path, ".") == 0 || strcmp(path, "..") == 0 ? "" : path;
}

/* `line` is the rest of the delimiter's line, and then the fields. Each line ends in CRLF. */
static bool parse_head(char *line, struct weft_upload_part *part)
{
    char *values[2] = {0};
    part->type = "text/plain";
    line = skip_spaces(line);
    if (strncmp(line, "\r\n", 2) != 0)
        return false;
    for (line += 2; *line;) {
        struct span name = {line, http_token_length(line)};
        if (name.size == 0 || line[name.size] != ':')
            return false;
        char *value = skip_spaces(line + name.size + 1), *end = value + http_value_length(value);
        if (strncmp(end, "\r\n", 2) != 0)
            return false;
        line = end + 2;
        value[span_trim((struct span){value, end - value}).size] = '\0';
        if (span_is(name, "Content-Type"))
            part->type = value;
        if (span_is(name, "Content-Disposition") &&
            !parse_parameters(value, "form-data", (const char *[]){"name", "filename"}, values))
            return false;
    }
    part->name = values[0];
    part->filename = values[1] ? without_folders(values[1]) : NULL;
    return part->name != NULL;
}

static enum multipart_event next_head(struct multipart *parser, const char *data, size_t size)
{
    if (size >= 2 && memcmp(data, "--", 2) == 0)
        return MULTIPART_END;
    size_t most = sizeof parser->head;
    const char *end = memmem(data, size < most ? size : most, "\r\n\r\n", 4);
    if (!end)
        return size < most ? MULTIPART_NEED_BYTES : MULTIPART_HEAD_TOO_LARGE;
    size = end + 2 - data;
    memcpy(parser->head, data, size);
    parser->head[size] = '\0';
    if (memchr(data, '\0', size) || !parse_head(parser->head, &parser->part))
        return MULTIPART_MALFORMED;
    parser->start += size;
    parser->state = BEFORE_CONTENT;
    return MULTIPART_PART;
}

enum multipart_event multipart_next(struct multipart *parser, size_t most, struct span *content)
{
    const char *data = parser->input + parser->start;
    size_t size = parser->end - parser->start, delimiter_size = strlen(parser->delimiter);
    if (parser->state == AFTER_DELIMITER)
        return next_head(parser, data, size);
    if (size < delimiter_size)
        return MULTIPART_NEED_BYTES;
    if (memcmp(data, parser->delimiter, delimiter_size) == 0) {
        parser->start += delimiter_size;
        parser->state = AFTER_DELIMITER;
        return MULTIPART_CONTENT_END;
    }
    /* The CRLF that ends a head is skipped only now, since it may also begin a delimiter. */
    if (parser->state == BEFORE_CONTENT) {
        parser->start += 2;
        parser->state = IN_CONTENT;
        return multipart_next(parser, most, content);
    }
    /* The last bytes are held back: they may be the start of a delimiter. */
    size_t safe = size - (delimiter_size - 1);
    safe = safe < most ? safe : most;
    const char *found = memmem(data, safe + delimiter_size - 1, parser->delimiter, delimiter_size);
    *content = (struct span){data, found ? (size_t)(found - data) : safe};
    parser->start += content->size;
    return MULTIPART_CONTENT;
}
