/* Filling a copy of the settings in three layers: defaults, then the file, then flags.
 *
 * A layer changes only the members of a group that it mentions. A list or map is replaced whole,
 * except by a flag that names one key.
 */
#include "config_private.h"
#include <errno.h>

static void bind_field(struct config_copy *copy, const struct weft_setting *setting, char *field,
                       const weft_yaml_node *node);

static char *keep_text(struct config_copy *copy, const char *text, size_t length)
{
    return memcpy(config_allocate(copy, length + 1), text, length);
}

static void bind_text(struct config_copy *copy, const struct weft_setting *setting, char *to,
                      const char *text, size_t length, struct weft_yaml_place place)
{
    union config_value value;
    char expected[160];
    if (strlen(text) != length)
        config_fail(copy, place, "%s cannot hold a NUL", setting->name);
    if (!config_parse_value(setting, text, &value, expected, sizeof expected))
        config_fail(copy, place, "%s must be %s, not \"%.60s\"", setting->name, expected,
                    setting->secret ? "..." : text);
    if (setting->type == WEFT_CONFIG_STRING)
        value.text = keep_text(copy, text, length);
    memcpy(to, &value, config_value_size(setting->type));
    config_note_origin(copy, to, config_value_size(setting->type), place);
}

static void bind_group(struct config_copy *copy, const char *name, const struct weft_setting *table,
                       char *group, const weft_yaml_node *node)
{
    if (node->kind != WEFT_YAML_MAP && node->kind != WEFT_YAML_NULL)
        config_fail(copy, node->place, "%s must be a map, with keys such as \"%s:\"", name,
                    table->name);
    for (node = weft_yaml_first(node); node; node = node->next) {
        const struct weft_setting *member =
            config_find_member(copy, table, node->key->text, node->key->size, node->key->place);
        bind_field(copy, member, group + member->offset, node);
    }
}

/* Binds a field that holds one value, or one item of a list or map. */
static void bind_item(struct config_copy *copy, const struct weft_setting *setting, char *item,
                      const weft_yaml_node *node)
{
    if (config_members(setting)) {
        config_note_origin(copy, item, setting->size, node->place);
        bind_group(copy, setting->name, config_members(setting), item, node);
        return;
    }
    if (node->kind == WEFT_YAML_NULL)
        config_fail(copy, node->place, "an item of %s has no value", setting->name);
    if (node->kind >= WEFT_YAML_LIST)
        config_fail(copy, node->place, "%s needs a single value here; quote it if it is text",
                    setting->name);
    bind_text(copy, setting, item + config_value_offset(setting), node->text, node->size,
              node->place);
}

static const struct weft_setting any_key = {.name = "a key", .type = WEFT_CONFIG_STRING};

/* Makes room for `more` items, with their defaults, after the first `keep`. Returns the first. */
static char *add_items(struct config_copy *copy, const struct weft_setting *setting, char *field,
                       size_t keep, size_t more, struct weft_yaml_place place)
{
    if (keep + more > WEFT_CONFIG_ITEMS_MAX)
        config_fail(copy, place, "%s has more than %d items", setting->name, WEFT_CONFIG_ITEMS_MAX);
    struct config_items old = config_items_at(field);
    struct config_items grown = {config_allocate(copy, (keep + more) * setting->size), keep + more};
    config_note_origin(copy, field, sizeof grown, place);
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
        config_bind_defaults(copy, config_members(setting), grown.items + i * setting->size);
    return grown.items + keep * setting->size;
}

static void bind_field(struct config_copy *copy, const struct weft_setting *setting, char *field,
                       const weft_yaml_node *node)
{
    if (node->kind == WEFT_YAML_NULL)
        return;
    if (setting->shape == WEFT_CONFIG_ONE) {
        bind_item(copy, setting, field, node);
    } else if (node->kind == (setting->shape == WEFT_CONFIG_MAP ? WEFT_YAML_MAP : WEFT_YAML_LIST)) {
        char *item = add_items(copy, setting, field, 0, node->size, node->place);
        for (node = node->first; node; node = node->next, item += setting->size) {
            if (node->key)
                bind_text(copy, &any_key, item, node->key->text, node->key->size, node->key->place);
            bind_item(copy, setting, item, node);
        }
    } else if (setting->shape == WEFT_CONFIG_LIST) { /* one item may stand for a list of one */
        bind_item(copy, setting, add_items(copy, setting, field, 0, 1, node->place), node);
    } else {
        config_fail(copy, node->place, "%s must be a map of \"key: value\" entries", setting->name);
    }
}

/* The three layers */

/* Reads a text, or the copy's file if `text` is NULL. The document lasts as long as the copy. */
static const weft_yaml_node *read_yaml(struct config_copy *copy, const char *text)
{
    struct weft_yaml_error error;
    const weft_yaml_node *root = text ? yaml_parse(&copy->memory, text, strlen(text), &error)
                                      : yaml_load(&copy->memory, copy->file, &error);
    if (root)
        return root;
    copy->error_number = errno;
    config_fail(copy, error.place, "%s", error.message);
}

void config_bind_defaults(struct config_copy *copy, const struct weft_setting *table, char *group)
{
    copy->defaults++;
    for (const struct weft_setting *setting = table; setting->name; setting++) {
        char *field = group + setting->offset;
        if (setting->shape == WEFT_CONFIG_ONE && setting->type == WEFT_CONFIG_STRING)
            *(const char **)field = "";
        if (setting->shape == WEFT_CONFIG_ONE && config_members(setting))
            config_bind_defaults(copy, config_members(setting), field);
        if (setting->initial)
            bind_field(copy, setting, field, read_yaml(copy, setting->initial));
    }
    copy->defaults--;
}

void config_bind_file(struct config_copy *copy, const char *file)
{
    copy->file = keep_text(copy, file, strlen(file));
    const weft_yaml_node *root = read_yaml(copy, NULL);
    copy->file_is_empty = root->kind == WEFT_YAML_NULL;
    bind_group(copy, "the file", copy->options.table, copy->values, root);
}

/* The item of a map that has this key; a new one if there is none. */
static char *item_for_key(struct config_copy *copy, const struct weft_setting *setting, char *field,
                          const char *key)
{
    struct config_items map = config_items_at(field);
    for (size_t i = 0; i < map.count; i++)
        if (strcmp(*(const char **)(map.items + i * setting->size), key) == 0)
            return map.items + i * setting->size;
    char *item = add_items(copy, setting, field, map.count, 1, nowhere);
    bind_text(copy, &any_key, item, key, strlen(key), nowhere);
    return item;
}

/* The first flag for a list drops the file's items, and later ones add to it. */
static char *item_for_flag(struct config_copy *copy, const struct weft_setting *setting, char *list)
{
    size_t keep = 0;
    for (const struct config_origin *origin = copy->origins; origin; origin = origin->next)
        if (origin->start == (uintptr_t)list && origin->is_flagged_list)
            keep = config_items_at(list).count;
    return add_items(copy, setting, list, keep, 1, nowhere);
}

static void bind_path(struct config_copy *copy, const struct weft_setting *table, char *group,
                      const char *path, const char *text)
{
    size_t length = strcspn(path, ".[");
    const struct weft_setting *setting = config_find_member(copy, table, path, length, nowhere);
    path += length;

    char *item = group + setting->offset;
    if (setting->shape == WEFT_CONFIG_MAP && !*path) {
        bind_field(copy, setting, item, read_yaml(copy, text));
        return;
    }
    if (setting->shape == WEFT_CONFIG_MAP) {
        const char *end = *path == '[' ? strchr(path, ']') : NULL;
        if (!end)
            config_fail(copy, nowhere, "write a key of %s as %s[KEY]", setting->name,
                        setting->name);
        item = item_for_key(copy, setting, item, keep_text(copy, path + 1, end - path - 1));
        path = end + 1;
    } else if (setting->shape == WEFT_CONFIG_LIST) {
        item = item_for_flag(copy, setting, item);
    }

    const struct weft_setting *members = config_members(setting);
    if (*path == '.' && members && setting->shape != WEFT_CONFIG_LIST)
        bind_path(copy, members, item, path + 1, text);
    else if (*path)
        config_fail(copy, nowhere, "%s has no part \"%.60s\"", setting->name, path);
    else if (members)
        bind_item(copy, setting, item, read_yaml(copy, text));
    else
        bind_text(copy, setting, item + config_value_offset(setting), text, strlen(text), nowhere);
}

void config_bind_flag(struct config_copy *copy, const struct config_flag *flag)
{
    copy->flag = flag->name;
    bind_path(copy, copy->options.table, copy->values, flag->path, flag->value);
    copy->flag = NULL;
}
