/* Typed settings that come from defaults, a YAML file and flags, and change while a server runs.
 *
 * A program declares a struct and a table that describes its fields. Each load fills a new copy of
 * the struct, and only if all of it is good is that copy put in force, which means that it becomes
 * the current one. A copy never changes after that, and lasts until its last reader releases it.
 * Every call works on fibers and on plain threads.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <weft/api.h>
#include <weft/yaml.h>

WEFT_API_BEGIN

#define WEFT_CONFIG_ITEMS_MAX 4096 /* in one list or map */
#define WEFT_CONFIG_FLAGS_MAX 1024
#define WEFT_CONFIG_DEPTH_MAX 16 /* tables inside each other */

/* Each with the C type of its field. */
enum weft_setting_type {
    WEFT_CONFIG_BOOL,     /* bool */
    WEFT_CONFIG_INT,      /* int64_t */
    WEFT_CONFIG_FLOAT,    /* double */
    WEFT_CONFIG_SIZE,     /* int64_t, in bytes: 512, 64KiB, 1.5GB */
    WEFT_CONFIG_DURATION, /* weft_time: 250ms, 30s, forever */
    WEFT_CONFIG_STRING,   /* const char *, never NULL */
    WEFT_CONFIG_CHOICE,   /* int or an enum: the index of one of `choices` */
    WEFT_CONFIG_GROUP,    /* a struct, described by `members` */
    /* struct weft_log_settings, which each load prepares and installs with the rest. There can be
     * one, in the top table. */
    WEFT_CONFIG_LOG,
};

enum weft_setting_shape { WEFT_CONFIG_ONE, WEFT_CONFIG_LIST, WEFT_CONFIG_MAP };

/* The type of a list's or a map's field. A map's item is a struct that starts with its key, a
 * const char *. The value comes next, or for a group, the members. */
#define WEFT_ITEMS(type)                                                                           \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count;                                                                              \
    }

/* One row of a table. Tables end with {0}, and must last as long as the settings do. */
struct weft_setting {
    /* The macros below fill these. */
    const char *name;
    enum weft_setting_shape shape;
    enum weft_setting_type type; /* of each value, in a list or map */
    size_t offset;
    size_t size; /* of each item, in a list or map */

    const char *about;
    const char *initial;        /* the default, in YAML; without one, zero or empty */
    const char *min, *max;      /* for numbers, sizes and durations, written like values */
    const char *const *choices; /* ends with NULL */
    const struct weft_setting *members;
    bool required; /* must not be zero or empty */
    bool secret;   /* can be left out in print */

    /* Gets the address of the value, or of each item. Returns NULL, or what is wrong with it. */
    const char *(*check)(const void *value);

    /* The last two cannot be used for the members of a list's or map's items. */
    bool restart; /* a load that would change it fails, unless it is the first */
    /* Gets the addresses of the field, after a load other than the first has changed it. */
    void (*changed)(const void *old_value, const void *new_value, void *arg);
};

/* A row for `field` of the struct `owner`. The rest is its type and any other members:
 *     WEFT_SETTING(struct settings, timeout, WEFT_CONFIG_DURATION, .initial = "30s") */
#define WEFT_SETTING(owner, field, ...) WEFT_ROW(WEFT_CONFIG_ONE, owner, field, field, __VA_ARGS__)
#define WEFT_SETTING_LIST(owner, field, ...)                                                       \
    WEFT_ROW(WEFT_CONFIG_LIST, owner, field, field.items[0], __VA_ARGS__)
#define WEFT_SETTING_MAP(owner, field, ...)                                                        \
    WEFT_ROW(WEFT_CONFIG_MAP, owner, field, field.items[0], __VA_ARGS__)
#ifndef __cplusplus
#define WEFT_ROW(shape_, owner, field, item, ...)                                                  \
    {                                                                                              \
        .name = #field, .shape = (shape_), .offset = offsetof(owner, field),                       \
        .size = sizeof(((owner *)0)->item), .type = __VA_ARGS__                                    \
    }
#else
/* C++ takes initializers only in the order of the members, so there each becomes an assignment. */
#define WEFT_ROW(shape_, owner, field, item, ...)                                                  \
    [] {                                                                                           \
        weft_setting row_ = {};                                                                    \
        row_.name = #field, row_.shape = (shape_), row_.offset = offsetof(owner, field);           \
        row_.size = sizeof(((owner *)0)->item);                                                    \
        WEFT_ASSIGN(.type = __VA_ARGS__, , , , , , , , , , , , );                                  \
        return row_;                                                                               \
    }()
#define WEFT_ASSIGN(a, b, c, d, e, f, g, h, i, j, k, l, ...)                                       \
    (void)(row_ a), (void)(row_ b), (void)(row_ c), (void)(row_ d), (void)(row_ e),                \
        (void)(row_ f), (void)(row_ g), (void)(row_ h), (void)(row_ i), (void)(row_ j),            \
        (void)(row_ k), (void)(row_ l)
#endif

/* Callbacks run on the fiber or thread that loads, with no lock held, so they may wait. `old` is
 * NULL on the first load. Fields that the table leaves out start as zero and are the program's. */
struct weft_config_options {
    const struct weft_setting *table;
    size_t size; /* of the struct */

    /* Does the work that can fail, such as opening a folder or resolving a name, and keeps the
     * results in `next`. Returns 0, or the result of weft_config_refuse. */
    int (*prepare)(void *next, const void *old, void *arg);
    /* Runs once `next` is in force, before the `changed` callbacks. */
    void (*installed)(const void *next, const void *old, void *arg);
    /* Undoes `prepare`, even one that failed half way. The last release calls it. */
    void (*finish)(void *settings, void *arg);
    void *arg;
};

struct weft_config_error {
    char message[512]; /* one line: "FILE:LINE:COLUMN: cause", "FILE: cause" or "FLAG: cause" */
};

typedef struct weft_config weft_config;

/* A mistake in the table, such as a field of the wrong size or a bad default, is misuse.
 * Errors: ENOMEM. */
WEFT_SIZED weft_config *weft_config_create(const struct weft_config_options *options);

/* Settings that were acquired stay valid until they are released. NULL is ignored. */
void weft_config_destroy(weft_config *config);

/* Overrides the file, in every later load. `flag` is the name that error messages use, such as
 * "--timeout". `path` is like "limits.timeout" or, with a map's key, "proxies[/api].upstreams".
 * `value` is bare text, or YAML for a group or a whole map. Calls for a list add one item each, in
 * place of the file's items. On failure, this and the calls below fill `error`, unless it is NULL.
 * Errors: EINVAL, ENOMEM, EBUSY (a load is under way). */
int weft_config_set(weft_config *config, const char *flag, const char *path, const char *value,
                    struct weft_config_error *error);

/* Reads the defaults, then `file` (unless NULL), then the flags, prepares the result and puts it
 * in force. If any step fails, nothing has changed.
 * Errors: EINVAL (bad or refused settings), EBUSY, and those of weft_yaml_load. */
int weft_config_load(weft_config *config, const char *file, struct weft_config_error *error);

/* Loads again from the file of the last good load, and logs the outcome to the logger "config". It
 * is what to call on SIGHUP. It refuses a file that has become empty since that load, because an
 * editor may be in the middle of saving it.
 * Errors: those of weft_config_load. */
int weft_config_reload(weft_config *config);

/* Reads and checks settings as a load would, but opens nothing, does not call `prepare`, and does
 * not put them in force. Release the result. Errors: those of weft_config_load. */
const void *weft_config_preview(weft_config *config, const char *file,
                                struct weft_config_error *error);

/* For `prepare`: fails the load. `field` is the address of the setting at fault, or NULL, and the
 * message then begins with the place where that was set. Returns -1. */
int weft_config_refuse(void *next, const void *field, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The settings in force, or NULL before the first load. Release them when done; NULL is ignored. */
const void *weft_config_acquire(weft_config *config);
void weft_config_release(const void *settings);

/* Whether acquired settings are still in force. It writes no shared memory, so a busy worker can
 * keep its settings and ask this for each request. */
bool weft_config_is_current(const weft_config *config, const void *settings);

struct weft_config_print_options {
    bool comments;     /* each setting's `about`, above it */
    bool hide_secrets; /* for a status page; such text does not read back */
};

/* Settings as YAML that reads back to the same settings, for the caller to free. `options` may be
 * NULL. Errors: ENOMEM. */
WEFT_SIZED char *weft_config_print(const void *settings,
                                   const struct weft_config_print_options *options);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

weft_config *weft_config_create_sized(const struct weft_config_options *options, size_t size);
WEFT_SIZED weft_config *weft_config_create(const struct weft_config_options *options)
{
    return weft_config_create_sized(options, sizeof *options);
}

char *weft_config_print_sized(const void *settings, const struct weft_config_print_options *options,
                              size_t size);
WEFT_SIZED char *weft_config_print(const void *settings,
                                   const struct weft_config_print_options *options)
{
    return weft_config_print_sized(settings, options, sizeof *options);
}

WEFT_API_END
