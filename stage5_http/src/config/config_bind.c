/* Filling a copy of the settings in three layers: defaults, then the file, then flags.
 *
 * A layer changes only the members of a group that it mentions. A list or map is replaced whole,
 * except by a flag that names one key.
 */
#include "config_private.h"
#include <errno.h>

static bool bind_field(struct config_copy *copy, const struct weft_setting *setting, char *field,
                       const weft_yaml_node *node);

static bool bind_text(struct config_copy *copy, const struct weft_setting *setting, char *to,
                      const char *text, size_t length, struct weft_yaml_place place)
{
    union config_value value;
    char expected[160];
    if (strlen(text) != length)
        return config_fail(copy, place, "%s cannot hold a NUL", setting->name);
    if (!config_parse_value(setting, text, &value, expected, sizeof expected))
        return config_fail(copy, place, "%s must be %s, not \"%.60s\"", setting->name, expected,
                           setting->secret ? "..." : text);
    if (setting->type == WEFT_CONFIG_STRING) {
        char *kept = config_allocate(copy, length + 1);
        if (!kept)
            return false;
        value.text = memcpy(kept, text, length);
    }
    memcpy(to, &value, config_value_size(setting->type));
    return config_note_origin(copy, to, config_value_size(setting->type), place);
}

static bool bind_group(struct config_copy *copy, const char *name, const struct weft_setting *table,
                       char *group, const weft_yaml_node *node)
{
    if (weft_yaml_kind(node) != WEFT_YAML_MAP && weft_yaml_kind(node) != WEFT_YAML_NULL)
        return config_fail(copy, weft_yaml_where(node),
                           "%s must be a map, with keys such as \"%s:\"", name, table->name);
    for (node = weft_yaml_first(node); node; node = weft_yaml_next(node)) {
        size_t length;
        const char *key = weft_yaml_text(weft_yaml_key(node), &length);
        const struct weft_setting *member =
            config_find_member(copy, table, key, length, weft_yaml_where(weft_yaml_key(node)));
        if (!member || !bind_field(copy, member, group + member->offset, node))
            return false;
    }
    return true;
}

/* Binds a field that holds one value, or one item of a list or map. */
static bool bind_item(struct config_copy *copy, const struct weft_setting *setting, char *item,
                      const weft_yaml_node *node)
{
    struct weft_yaml_place place = weft_yaml_where(node);
    if (config_members(setting))
        return config_note_origin(copy, item, setting->size, place) &&
               bind_group(copy, setting->name, config_members(setting), item, node);
    size_t length;
    const char *text = weft_yaml_text(node, &length);
    if (weft_yaml_kind(node) == WEFT_YAML_NULL)
        return config_fail(copy, place, "an item of %s has no value", setting->name);
    if (!text)
        return config_fail(copy, place, "%s needs a single value here; quote it if it is text",
                           setting->name);
    return bind_text(copy, setting, item + config_value_offset(setting), text, length, place);
}

static bool bind_key(struct config_copy *copy, char *item, const char *key, size_t length,
                     struct weft_yaml_place place)
{
    static const struct weft_setting any_key = {.name = "a key", .type = WEFT_CONFIG_STRING};
    return bind_text(copy, &any_key, item, key, length, place);
}

/* Makes room for `more` items, with their defaults, after the first `keep`. Returns the first. */
static char *add_items(struct config_copy *copy, const struct weft_setting *setting, char *field,
                       size_t keep, size_t more, struct weft_yaml_place place)
{
    if (keep + more > WEFT_CONFIG_ITEMS_MAX) {
        config_fail(copy, place, "%s has more than %d items", setting->name, WEFT_CONFIG_ITEMS_MAX);
        return NULL;
    }
    struct config_items old = config_items_at(field);
    struct config_items grown = {config_allocate(copy, (keep + more) * setting->size), keep + more};
    if (!grown.items || !config_note_origin(copy, field, sizeof grown, place))
        return NULL;
    if (copy->flag && copy->defaults == 0)
        copy->origins->is_flagged_list = true;
    memcpy(field, &grown, sizeof grown);
    if (keep > 0) {
        memcpy(grown.items, old.items, keep * setting->size);
        for (struct config_origin *origin = copy->origins; origin; origin = origin->next)
            if (origin->start - (uintptr_t)old.items < keep * setting->size)
                origin->start += (uintptr_t)grown.items - (uintptr_t)old.items;
    }
    for (size_t i = keep; i < grown.count && config_members(setting); i++)
        if (!config_bind_defaults(copy, config_members(setting), grown.items + i * setting->size))
            return NULL;
    return grown.items + keep * setting->size;
}

static bool bind_field(struct config_copy *copy, const struct weft_setting *setting, char *field,
                       const weft_yaml_node *node)
{
    enum weft_yaml_kind kind = weft_yaml_kind(node);
    struct weft_yaml_place place = weft_yaml_where(node);
    if (kind == WEFT_YAML_NULL)
        return true;
    if (setting->shape == WEFT_CONFIG_ONE)
        return bind_item(copy, setting, field, node);
    if (setting->shape == WEFT_CONFIG_MAP && kind != WEFT_YAML_MAP)
        return config_fail(copy, place, "%s must be a map of \"key: value\" entries",
                           setting->name);

    /* One item may stand for a list of one. */
    bool alone = setting->shape == WEFT_CONFIG_LIST && kind != WEFT_YAML_LIST;
    char *item = add_items(copy, setting, field, 0, alone ? 1 : weft_yaml_count(node), place);
    if (!item || alone)
        return item && bind_item(copy, setting, item, node);
    for (node = weft_yaml_first(node); node; node = weft_yaml_next(node), item += setting->size) {
        const weft_yaml_node *key = weft_yaml_key(node);
        size_t length;
        const char *text = key ? weft_yaml_text(key, &length) : NULL;
        if ((text && !bind_key(copy, item, text, length, weft_yaml_where(key))) ||
            !bind_item(copy, setting, item, node))
            return false;
    }
    return true;
}

/* The three layers */

static bool fail_to_read(struct config_copy *copy, const struct weft_yaml_error *error)
{
    int number = errno;
    config_fail(copy, error->place, "%s", error->message);
    copy->error_number = number;
    return false;
}

typedef bool binder(struct config_copy *, const struct weft_setting *, char *,
                    const weft_yaml_node *);

static bool bind_yaml(struct config_copy *copy, binder *bind, const struct weft_setting *setting,
                      char *to, const char *text)
{
    struct weft_yaml_error error;
    weft_yaml *document = weft_yaml_parse(text, strlen(text), &error);
    bool bound =
        document ? bind(copy, setting, to, weft_yaml_root(document)) : fail_to_read(copy, &error);
    weft_yaml_free(document);
    return bound;
}

bool config_bind_defaults(struct config_copy *copy, const struct weft_setting *table, char *group)
{
    bool bound = true;
    copy->defaults++;
    for (const struct weft_setting *setting = table; setting->name && bound; setting++) {
        char *field = group + setting->offset;
        if (setting->shape == WEFT_CONFIG_ONE && setting->type == WEFT_CONFIG_STRING)
            *(const char **)field = "";
        if (setting->shape == WEFT_CONFIG_ONE && config_members(setting))
            bound = config_bind_defaults(copy, config_members(setting), field);
        if (bound && setting->initial)
            bound = bind_yaml(copy, bind_field, setting, field, setting->initial);
    }
    copy->defaults--;
    return bound;
}

bool config_bind_file(struct config_copy *copy, const char *file)
{
    char *name = config_allocate(copy, strlen(file) + 1);
    if (!name)
        return false;
    copy->file = memcpy(name, file, strlen(file) + 1);
    struct weft_yaml_error error;
    weft_yaml *document = weft_yaml_load(file, &error);
    copy->file_is_empty = document && weft_yaml_kind(weft_yaml_root(document)) == WEFT_YAML_NULL;
    bool bound = document ? bind_group(copy, "the file", copy->options.table, copy->values,
                                       weft_yaml_root(document))
                          : fail_to_read(copy, &error);
    weft_yaml_free(document);
    return bound;
}

/* The item of a map that has this key; a new one if there is none. */
static char *item_for_key(struct config_copy *copy, const struct weft_setting *setting, char *field,
                          const char *key, size_t length)
{
    struct config_items map = config_items_at(field);
    char *wanted = config_allocate(copy, length + 1);
    if (!wanted)
        return NULL;
    memcpy(wanted, key, length);
    for (size_t i = 0; i < map.count; i++)
        if (strcmp(*(const char **)(map.items + i * setting->size), wanted) == 0)
            return map.items + i * setting->size;
    char *item = add_items(copy, setting, field, map.count, 1, NOWHERE);
    return item && bind_key(copy, item, wanted, length, NOWHERE) ? item : NULL;
}

/* The first flag for a list drops the file's items, and later ones add to it. */
static char *item_for_flag(struct config_copy *copy, const struct weft_setting *setting, char *list)
{
    size_t keep = 0;
    for (const struct config_origin *origin = copy->origins; origin; origin = origin->next)
        if (origin->start == (uintptr_t)list && origin->is_flagged_list)
            keep = config_items_at(list).count;
    return add_items(copy, setting, list, keep, 1, NOWHERE);
}

static bool bind_path(struct config_copy *copy, const struct weft_setting *table, char *group,
                      const char *path, const char *text)
{
    size_t length = strcspn(path, ".[");
    const struct weft_setting *setting = config_find_member(copy, table, path, length, NOWHERE);
    if (!setting)
        return false;
    path += length;

    char *item = group + setting->offset;
    if (setting->shape == WEFT_CONFIG_MAP && !*path)
        return bind_yaml(copy, bind_field, setting, item, text);
    if (setting->shape == WEFT_CONFIG_MAP) {
        const char *end = *path == '[' ? strchr(path, ']') : NULL;
        if (!end)
            return config_fail(copy, NOWHERE, "write a key of %s as %s[KEY]", setting->name,
                               setting->name);
        item = item_for_key(copy, setting, item, path + 1, end - path - 1);
        path = end + 1;
    } else if (setting->shape == WEFT_CONFIG_LIST) {
        item = item_for_flag(copy, setting, item);
    }
    if (!item)
        return false;

    const struct weft_setting *members = config_members(setting);
    if (*path == '.' && members && setting->shape != WEFT_CONFIG_LIST)
        return bind_path(copy, members, item, path + 1, text);
    if (*path)
        return config_fail(copy, NOWHERE, "%s has no part \"%.60s\"", setting->name, path);
    if (members)
        return bind_yaml(copy, bind_item, setting, item, text);
    return bind_text(copy, setting, item + config_value_offset(setting), text, strlen(text),
                     NOWHERE);
}

bool config_bind_flag(struct config_copy *copy, const char *flag, const char *path,
                      const char *text)
{
    copy->flag = flag;
    bool bound = bind_path(copy, copy->options.table, copy->values, path, text);
    copy->flag = NULL;
    return bound;
}
