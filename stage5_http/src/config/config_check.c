/* Walks over a table: to check the table itself, a filled struct, and what differs between two. */
#include "config_private.h"
#include <weft/internal/errors.h>

/* A field that holds one value, seen as a list of one. */
static struct config_items items_of(const struct weft_setting *setting, const char *group)
{
    const char *field = group + setting->offset;
    return setting->shape == WEFT_CONFIG_ONE ? (struct config_items){(char *)field, 1}
                                             : config_items_at(field);
}

/* What is wrong with a row, or NULL. */
static const char *row_fault(const struct weft_setting *row, int depth, bool in_item)
{
    if ((row->type == WEFT_CONFIG_GROUP) != (row->members && row->members->name))
        return "must have members if it is a group, and only then";
    if ((row->type == WEFT_CONFIG_CHOICE) != (row->choices && row->choices[0]))
        return "must have choices if it is a choice, and only then";
    if (row->type == WEFT_CONFIG_LOG && (depth > 1 || row->shape != WEFT_CONFIG_ONE ||
                                         row->size != sizeof(struct weft_log_settings)))
        return "must be one struct weft_log_settings in the top table";
    if (in_item && (row->restart || row->changed))
        return "is inside a list or map, so `restart` and `changed` belong on that";
    if (depth > WEFT_CONFIG_DEPTH_MAX)
        return "is nested too deeply";
    if (config_members(row))
        return NULL;
    size_t needed = config_value_offset(row) + config_value_size(row->type);
    if (row->shape == WEFT_CONFIG_MAP ? row->size < needed : row->size != needed)
        return "has a field of the wrong size for its type";
    if (row->shape == WEFT_CONFIG_ONE && (row->min || row->max) && !row->initial) {
        /* With no default the value is zero. That is printed too, so it must be valid input. */
        union config_value zero;
        char expected[160];
        if (!row->required && !config_parse_value(row, "0", &zero, expected, sizeof expected))
            return "needs a default within its limits";
    }
    return NULL;
}

/* Tries the defaults of every table now, even of those that no item uses yet. */
void config_check_table(struct config_copy *scratch, const struct weft_setting *table, size_t size,
                        int depth, bool in_item)
{
    for (const struct weft_setting *row = table; row->name; row++) {
        const char *fault = row_fault(row, depth, in_item);
        if (fault)
            panic("the setting %s %s", row->name, fault);
        if (row->offset +
                (row->shape == WEFT_CONFIG_ONE ? row->size : sizeof(struct config_items)) >
            size)
            panic("the setting %s lies outside its struct", row->name);
        if (config_members(row))
            config_check_table(scratch, config_members(row), row->size, depth + 1,
                               in_item || row->shape != WEFT_CONFIG_ONE);
    }
    config_bind_defaults(scratch, table, config_allocate(scratch, size));
}

static bool is_empty(const struct weft_setting *setting, struct config_items all)
{
    static const int64_t zero;
    if (setting->shape != WEFT_CONFIG_ONE || config_members(setting))
        return all.count == 0;
    if (setting->type == WEFT_CONFIG_STRING)
        return **(const char **)all.items == '\0';
    return config_values_equal(setting, all.items, &zero);
}

void config_check_values(struct config_copy *copy, const struct weft_setting *table,
                         const char *group)
{
    for (const struct weft_setting *setting = table; setting->name; setting++) {
        struct config_items all = items_of(setting, group);
        if (setting->required && is_empty(setting, all))
            config_refuse(copy, group + setting->offset, "%s is required", setting->name);
        for (size_t i = 0; i < all.count; i++) {
            const char *item = all.items + i * setting->size;
            if (config_members(setting))
                config_check_values(copy, config_members(setting), item);
            const char *fault = setting->check ? setting->check(item) : NULL;
            if (fault)
                config_refuse(copy, item, "%s: %s", setting->name, fault);
        }
    }
}

/* Whether a setting is the same in two groups. The order of a map counts, as a program sees it. */
static bool is_same(const struct weft_setting *setting, const char *group_a, const char *group_b)
{
    struct config_items a = items_of(setting, group_a), b = items_of(setting, group_b);
    const struct weft_setting *members = config_members(setting);
    size_t offset = config_value_offset(setting);
    for (size_t i = 0; i < a.count && a.count == b.count; i++) {
        const char *item_a = a.items + i * setting->size, *item_b = b.items + i * setting->size;
        if (setting->shape == WEFT_CONFIG_MAP &&
            strcmp(*(const char *const *)item_a, *(const char *const *)item_b) != 0)
            return false;
        if (!members && !config_values_equal(setting, item_a + offset, item_b + offset))
            return false;
        for (const struct weft_setting *member = members; member && member->name; member++)
            if (!is_same(member, item_a, item_b))
                return false;
    }
    return a.count == b.count;
}

void config_compare(struct config_copy *next, const struct weft_setting *table, const char *group,
                    const char *old_group, bool in_force)
{
    for (const struct weft_setting *setting = table; setting->name; setting++) {
        const char *field = group + setting->offset, *old = old_group + setting->offset;
        if (!in_force && setting->restart && !is_same(setting, group, old_group))
            config_refuse(next, field, "%s cannot change without a restart", setting->name);
        if (in_force && setting->changed && !is_same(setting, group, old_group))
            setting->changed(old, field, next->options.arg);
        if (setting->shape == WEFT_CONFIG_ONE && setting->members)
            config_compare(next, setting->members, field, old, in_force);
    }
}
