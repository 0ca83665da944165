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
 */
#pragma once

#include "../base/arena.h"
#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <weft/config.h>
#include <weft/internal/list.h>
#include <weft/log.h>

#define NOWHERE ((struct weft_yaml_place){0, 0})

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
    bool refuse_empty_file;
    int error_number;
    struct weft_config_error error;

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

/* config_value.c, for values that are not groups. */
union config_value {
    bool truth;
    int choice;
    int64_t number;
    double real;
    const char *text;
};

size_t config_value_size(enum weft_setting_type type);
size_t config_value_offset(const struct weft_setting *setting); /* within an item */
void config_write_value(FILE *out, const struct weft_setting *setting, const void *value);
void config_write_string(FILE *out, const char *text);
bool config_values_equal(const struct weft_setting *setting, const void *a, const void *b);

/* On failure it writes what was expected instead. A string points to `text` itself. */
bool config_parse_value(const struct weft_setting *setting, const char *text,
                        union config_value *value, char *expected, size_t size);

/* The rest return false or NULL after recording the first error in the copy. */

/* config_error.c */
bool config_fail(struct config_copy *copy, struct weft_yaml_place place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool config_refuse(struct config_copy *copy, const void *field, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void *config_allocate(struct config_copy *copy, size_t size);
bool config_note_origin(struct config_copy *copy, const void *field, size_t size,
                        struct weft_yaml_place place);
const struct weft_setting *config_find_member(struct config_copy *copy,
                                              const struct weft_setting *table, const char *key,
                                              size_t length, struct weft_yaml_place place);

/* config_check.c */
bool config_check_table(struct config_copy *scratch);
bool config_check_values(struct config_copy *copy);
bool config_check_restart(struct config_copy *next, const struct config_copy *old);
void config_announce_changes(const struct config_copy *next, const struct config_copy *old);

/* config_bind.c */
bool config_bind_defaults(struct config_copy *copy, const struct weft_setting *table, char *group);
bool config_bind_file(struct config_copy *copy, const char *file);
bool config_bind_flag(struct config_copy *copy, const char *flag, const char *path,
                      const char *text);
