/* A reader for the part of YAML 1.2 that settings are written in. Any other feature gets an error
 * that names it; docs/yaml.md has the list. A document never changes, so threads may share it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <weft/api.h>

WEFT_API_BEGIN

#define WEFT_YAML_SIZE_MAX (4 << 20) /* bytes */
#define WEFT_YAML_DEPTH_MAX 64       /* lists and maps inside each other */

typedef struct weft_yaml weft_yaml;
typedef struct weft_yaml_node weft_yaml_node; /* lasts as long as its document */

/* Both count from 1, and a column counts characters. Both are 0 where no place applies. */
struct weft_yaml_place {
    int line, column;
};

struct weft_yaml_error {
    struct weft_yaml_place place;
    char message[200];
};

/* Reads a document from UTF-8 text, or from a file. On failure they fill `error`, unless it is
 * NULL. Errors: EINVAL (bad or refused YAML), EFBIG, ENOMEM, and those of open(2) and read(2). */
weft_yaml *weft_yaml_parse(const char *text, size_t size, struct weft_yaml_error *error);
weft_yaml *weft_yaml_load(const char *path, struct weft_yaml_error *error);

/* NULL is ignored. */
void weft_yaml_free(weft_yaml *document);

/* The top node. That of an empty document is a null. */
const weft_yaml_node *weft_yaml_root(const weft_yaml *document);

enum weft_yaml_kind {
    WEFT_YAML_NULL,
    WEFT_YAML_BOOL,
    WEFT_YAML_INT,
    WEFT_YAML_FLOAT,
    WEFT_YAML_STRING,
    WEFT_YAML_LIST,
    WEFT_YAML_MAP,
};

enum weft_yaml_kind weft_yaml_kind(const weft_yaml_node *node);
struct weft_yaml_place weft_yaml_where(const weft_yaml_node *node);

/* The text of a scalar (any node but a list or a map), or NULL for a list or map. It ends in a NUL,
 * but "\0" can put one inside, so `length` (unless NULL) gets the true length. */
const char *weft_yaml_text(const weft_yaml_node *node, size_t *length);

/* A scalar's value. An int is also a float. Errors: EINVAL (another kind), ERANGE. */
int weft_yaml_bool(const weft_yaml_node *node, bool *value);
int weft_yaml_int(const weft_yaml_node *node, int64_t *value);
int weft_yaml_float(const weft_yaml_node *node, double *value);

/* The items of a list or the values of a map, in the document's order. NULL ends them. */
size_t weft_yaml_count(const weft_yaml_node *node);
const weft_yaml_node *weft_yaml_first(const weft_yaml_node *node);
const weft_yaml_node *weft_yaml_next(const weft_yaml_node *item);

/* The key of a map's value, or NULL for any other node. Keys are strings, as they were written. */
const weft_yaml_node *weft_yaml_key(const weft_yaml_node *item);

/* Searches a map from its start. NULL if `map` is NULL, is not a map, or lacks the key. */
const weft_yaml_node *weft_yaml_find(const weft_yaml_node *map, const char *key);

/* A node as one line of JSON, for the caller to free. Decimal numbers keep all their digits.
 * Errors: ERANGE (.inf, .nan, or an octal or hex number that is not an int64_t), ENOMEM. */
char *weft_yaml_to_json(const weft_yaml_node *node, struct weft_yaml_error *error);

WEFT_API_END
