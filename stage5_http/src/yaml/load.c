/* From a text or a file to a document. */
#include "yaml_private.h"
#include <errno.h>
#include <stdlib.h>

static void *fail_without_place(struct weft_yaml_error *error, int number)
{
    if (error) {
        *error = (struct weft_yaml_error){0};
        snprintf(error->message, sizeof error->message, "%s",
                 number == EFBIG ? "larger than the limit of 4 MiB" : strerror(number));
    }
    errno = number;
    return NULL;
}

static weft_yaml_node *clean_and_parse(struct yaml_parser *parser, char *clean, const char *text,
                                       size_t size)
{
    if (setjmp(parser->failed))
        return NULL;
    yaml_clean(parser, clean, text, size);
    return yaml_document(parser);
}

weft_yaml_node *yaml_parse(struct arena *memory, const char *text, size_t size,
                           struct weft_yaml_error *error)
{
    if (size > WEFT_YAML_SIZE_MAX)
        return fail_without_place(error, EFBIG);
    struct weft_yaml_error unread;
    struct yaml_parser parser = {.memory = memory,
                                 .out = arena_alloc(memory, 2 * (size + 1)),
                                 .error = error ? error : &unread};
    char *clean = parser.out ? malloc(size + 2) : NULL;
    if (!clean)
        return fail_without_place(error, ENOMEM);
    weft_yaml_node *root = clean_and_parse(&parser, clean, text, size);
    free(clean);
    return root;
}

weft_yaml_node *yaml_load(struct arena *memory, const char *path, struct weft_yaml_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_without_place(error, errno);
    /* A pipe has no size to ask for, and pages that are never touched cost nothing. */
    char *text = malloc(WEFT_YAML_SIZE_MAX + 1);
    size_t size = text ? fread(text, 1, WEFT_YAML_SIZE_MAX + 1, file) : 0;
    int number = !text || ferror(file) ? errno : 0;
    fclose(file);
    weft_yaml_node *root =
        number ? fail_without_place(error, number) : yaml_parse(memory, text, size, error);
    free(text);
    return root;
}

/* Makes the document that owns `memory`. If that fails, or `root` is NULL, it frees the memory. */
static weft_yaml *own(struct arena *memory, weft_yaml_node *root, struct weft_yaml_error *error)
{
    weft_yaml *document = root ? malloc(sizeof *document) : NULL;
    if (document)
        *document = (weft_yaml){*memory, root};
    else
        arena_free(memory);
    return document || !root ? document : fail_without_place(error, ENOMEM);
}

weft_yaml *weft_yaml_parse(const char *text, size_t size, struct weft_yaml_error *error)
{
    struct arena memory = {0};
    return own(&memory, yaml_parse(&memory, text, size, error), error);
}

weft_yaml *weft_yaml_load(const char *path, struct weft_yaml_error *error)
{
    struct arena memory = {0};
    return own(&memory, yaml_load(&memory, path, error), error);
}

void weft_yaml_free(weft_yaml *document)
{
    if (document)
        arena_free(&document->memory);
    free(document);
}
