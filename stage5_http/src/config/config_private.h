/* What the files of the configuration module share.
 *
 * A file calls only those above it in this list, and the YAML and log modules call none of them.
 *
 *   config_log.c     the table of the log's settings
 *   config_value.c   one value, from text and back
 *   config_error.c   saying what is wrong, and where
 *   config_bind.c    filling a struct from defaults, YAML and flags
 *   config_check.c   checking a table, a struct, and what changed between two
 *   config_print.c   a struct as YAML
 *   config.c         loading, and the settings in force
 *
 * The first error in reading a copy ends the work with a longjmp to config.c, so no function passes
 * an error up. Nothing is lost on the way, because all memory comes from the copy's arena.
 */
#pragma once

#include "../yaml/yaml_private.h"
#include <stdalign.h>
#include <stdatomic.h>
#include <weft/config.h>
#include <weft/internal/list.h>
#include <weft/log.h>

static const struct weft_yaml_place nowhere = {0, 0};

struct config_flag {
    const char *name, *path, *value;
};

/* Where some bytes of a copy were set. */
struct config_origin {
    struct config_origin *next;
    uintptr_t start;
    size_t size;
    struct weft_yaml_place place;
    const char *flag;
    bool is_flagged_list; /* the field of a list or map whose items a flag has set */
};

/* One copy of the program's struct, with all that it points to. */
struct config_copy {
    atomic_int users;
    struct weft_config_options options;
    struct arena memory;
    const char *file;   /* or NULL */
    bool file_is_empty; /* it has at most comments */
    bool prepared;      /* so `finish` must be called */

    /* These matter only while it is being loaded. */
    const char *flag;              /* the one being applied, or NULL */
    int defaults;                  /* above 0 while defaults are applied, which leave no origins */
    struct config_origin *origins; /* where its fields were set, the latest first */
    int error_number;
    struct weft_config_error error;
    jmp_buf failed;

    alignas(max_align_t) char values[];
};

static inline struct config_copy *config_copy_of(const void *settings)
{
    return container_of(settings, struct config_copy, values);
}

/* The field of a list or map, whatever its items are. */
struct config_items {
    char *items;
    size_t count;
};

static inline struct config_items config_items_at(const void *field)
{
    struct config_items all;
    memcpy(&all, field, sizeof all);
    return all;
}

extern const struct weft_setting config_log_table[];

/* NULL unless the setting's values are groups. */
static inline const struct weft_setting *config_members(const struct weft_setting *setting)
{
    return setting->type == WEFT_CONFIG_LOG ? config_log_table : setting->members;
}

/* Where the value is in an item. In a map it follows the key, and no type needs padding there. */
static inline size_t config_value_offset(const struct weft_setting *setting)
{
    return setting->shape == WEFT_CONFIG_MAP && !config_members(setting) ? sizeof(char *) : 0;
}

/* config_value.c, for values that are not groups. */
union config_value {
    bool truth;
    int choice;
    int64_t number;
    double real;
    const char *text;
};

size_t config_value_size(enum weft_setting_type type);
void config_write_value(FILE *out, const struct weft_setting *setting, const void *value);
void config_write_string(FILE *out, const char *text);
bool config_values_equal(const struct weft_setting *setting, const void *a, const void *b);

/* On failure it writes what was expected instead. A string points to `text` itself. */
bool config_parse_value(const struct weft_setting *setting, const char *text,
                        union config_value *value, char *expected, size_t size);

/* config_error.c. config_refuse is weft_config_refuse, and then the longjmp. */
_Noreturn void config_fail(struct config_copy *copy, struct weft_yaml_place place,
                           const char *format, ...) __attribute__((format(printf, 3, 4)));
#define config_refuse(copy, ...)                                                                   \
    (weft_config_refuse((copy)->values, __VA_ARGS__), longjmp((copy)->failed, 1))
void *config_allocate(struct config_copy *copy, size_t size);
void config_note_origin(struct config_copy *copy, const void *field, size_t size,
                        struct weft_yaml_place place);
const struct weft_setting *config_find_member(struct config_copy *copy,
                                              const struct weft_setting *table, const char *key,
                                              size_t length, struct weft_yaml_place place);

/* config_check.c. If `next` is in force, config_compare calls the `changed` callbacks. Before that,
 * it refuses a change that needs a restart. */
void config_check_table(struct config_copy *scratch, const struct weft_setting *table, size_t size,
                        int depth, bool in_item);
void config_check_values(struct config_copy *copy, const struct weft_setting *table,
                         const char *group);
void config_compare(struct config_copy *next, const struct weft_setting *table, const char *group,
                    const char *old_group, bool in_force);

/* config_bind.c */
void config_bind_defaults(struct config_copy *copy, const struct weft_setting *table, char *group);
void config_bind_file(struct config_copy *copy, const char *file);
void config_bind_flag(struct config_copy *copy, const struct config_flag *flag);
