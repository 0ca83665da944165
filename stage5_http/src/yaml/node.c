/* The types of the core schema (chapter 10.3 of YAML 1.2), and reading a parsed document. */
#include "yaml_private.h"
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <weft/internal/errors.h>

#define DIGITS "0123456789"

/* The schema knows three spellings of each word: null, Null and NULL. */
static bool spells(const char *text, const char *lower, const char *title, const char *upper)
{
    return strcmp(text, lower) == 0 || strcmp(text, title) == 0 || strcmp(text, upper) == 0;
}

static bool is_made_of(const char *text, const char *set)
{
    return *text && text[strspn(text, set)] == '\0';
}

static const char *skip_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

static bool is_decimal_float(const char *text)
{
    size_t whole = strspn(text, DIGITS), fraction = 0;
    text += whole;
    if (*text == '.') {
        fraction = strspn(text + 1, DIGITS);
        text += 1 + fraction;
    }
    if (whole + fraction == 0)
        return false;
    return !*text || (yaml_is_one_of(*text, "eE") && is_made_of(skip_sign(text + 1), DIGITS));
}

enum weft_yaml_kind yaml_kind_of(const char *text)
{
    if (!*text || strcmp(text, "~") == 0 || spells(text, "null", "Null", "NULL"))
        return WEFT_YAML_NULL;
    if (spells(text, "true", "True", "TRUE") || spells(text, "false", "False", "FALSE"))
        return WEFT_YAML_BOOL;
    if (is_made_of(skip_sign(text), DIGITS) ||
        (strncmp(text, "0o", 2) == 0 && is_made_of(text + 2, "01234567")) ||
        (strncmp(text, "0x", 2) == 0 && is_made_of(text + 2, DIGITS "abcdefABCDEF")))
        return WEFT_YAML_INT;
    if (is_decimal_float(skip_sign(text)) || spells(skip_sign(text), ".inf", ".Inf", ".INF") ||
        spells(text, ".nan", ".NaN", ".NAN"))
        return WEFT_YAML_FLOAT;
    return WEFT_YAML_STRING;
}

int yaml_to_int(const char *text, int64_t *value)
{
    if (yaml_kind_of(text) != WEFT_YAML_INT)
        return EINVAL;
    errno = 0;
    if (text[1] == 'o')
        *value = strtoll(text + 2, NULL, 8);
    else
        *value = strtoll(text, NULL, text[1] == 'x' ? 16 : 10);
    return errno;
}

int yaml_to_float(const char *text, double *value)
{
    enum weft_yaml_kind kind = yaml_kind_of(text);
    if (kind != WEFT_YAML_INT && kind != WEFT_YAML_FLOAT)
        return EINVAL;
    if (text[1] == 'o') {
        int64_t whole = 0;
        int error = yaml_to_int(text, &whole);
        *value = (double)whole;
        return error;
    }
    if (strpbrk(text, "nN")) {
        double infinity = *text == '-' ? -INFINITY : INFINITY;
        *value = strpbrk(text, "iI") ? infinity : NAN;
        return 0;
    }
    /* The program's locale may want a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    *value = strtod_l(text, NULL, plain);
    freelocale(plain);
    return isinf(*value) ? ERANGE : 0;
}

const weft_yaml_node *weft_yaml_root(const weft_yaml *document)
{
    return document->root;
}

enum weft_yaml_kind weft_yaml_kind(const weft_yaml_node *node)
{
    return node->kind;
}

struct weft_yaml_place weft_yaml_where(const weft_yaml_node *node)
{
    return node->place;
}

const char *weft_yaml_text(const weft_yaml_node *node, size_t *length)
{
    bool is_scalar = node->kind < WEFT_YAML_LIST;
    if (length)
        *length = is_scalar ? node->size : 0;
    return is_scalar ? node->text : NULL;
}

int weft_yaml_bool(const weft_yaml_node *node, bool *value)
{
    if (node->kind != WEFT_YAML_BOOL)
        return errno_result(EINVAL);
    *value = yaml_is_one_of(*node->text, "tT");
    return 0;
}

int weft_yaml_int(const weft_yaml_node *node, int64_t *value)
{
    return errno_result(node->kind == WEFT_YAML_INT ? yaml_to_int(node->text, value) : EINVAL);
}

int weft_yaml_float(const weft_yaml_node *node, double *value)
{
    bool is_number = node->kind == WEFT_YAML_INT || node->kind == WEFT_YAML_FLOAT;
    return errno_result(is_number ? yaml_to_float(node->text, value) : EINVAL);
}

size_t weft_yaml_count(const weft_yaml_node *node)
{
    return node->kind >= WEFT_YAML_LIST ? node->size : 0;
}

const weft_yaml_node *weft_yaml_first(const weft_yaml_node *node)
{
    return node->kind >= WEFT_YAML_LIST ? node->first : NULL;
}

const weft_yaml_node *weft_yaml_next(const weft_yaml_node *item)
{
    return item->next;
}

const weft_yaml_node *weft_yaml_key(const weft_yaml_node *item)
{
    return item->key;
}

const weft_yaml_node *weft_yaml_find(const weft_yaml_node *map, const char *key)
{
    if (!map || map->kind != WEFT_YAML_MAP)
        return NULL;
    size_t length = strlen(key);
    const weft_yaml_node *item = map->first;
    while (item && (item->key->size != length || memcmp(item->key->text, key, length) != 0))
        item = item->next;
    return item;
}
